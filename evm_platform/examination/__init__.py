"""One patient's clips and stills, from the source that opens them to the pictures that the stages see."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import DEFAULT_FPS, ArrayClip, Clip, Examination
from evm_platform.examination.source import Source
from evm_platform.registry.host import Host
from evm_platform.registry.plugin import create

SourceLike = str | os.PathLike[str] | Examination | Iterable[np.ndarray]
"""A path, a URL, an open examination, or RGB frames, which count as consecutive."""


def open_examination(source: SourceLike, host: Host, fps: float | None = None) -> Examination:
    if isinstance(source, Examination):
        return source
    if not isinstance(source, str | os.PathLike):
        frames: Any = source if isinstance(source, Sequence | np.ndarray) else list(source)
        return Examination([ArrayClip(frames, fps or DEFAULT_FPS)] if len(frames) else [], stills_fps=fps)
    sources = _sources(host)

    def open_location(location: str) -> list[Clip]:
        for plugin in sources:
            if plugin.claims(location):
                return plugin.open(location, open_location)
        problems = "".join(f" {problem}" for problem in host.problems)
        if not os.path.exists(location):
            raise EvmError(f"{without_password(location)} does not exist. Check the path.{problems}")
        raise UnknownSourceError(f"{location} is not a video, a DICOM file, a still or a folder of those.{problems}")

    location = os.fspath(source)
    clips = open_location(location)
    return Examination(
        clips, os.path.abspath(location) if os.path.exists(location) else without_password(location), fps
    )


def without_password(url: str) -> str:
    """A URL as it may be shown and stored: with neither the login nor the query, which may hold a token."""
    return re.sub(r"(?<=://).*@", "", url).partition("?")[0] if "://" in url else url


class UnknownSourceError(EvmError):
    """No source claims a file. In a folder, it is a stray file."""


def _sources(host: Host) -> list[Source]:
    sources = []
    for registration in host.registrations("source"):
        try:
            sources.append(create(host, Source, registration.name))
        except EvmError as error:
            host.problems.append(str(error))
    return sorted(sources, key=lambda source: -source.priority)
