"""The methods of a study, with each sweep spelt out."""

import math
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from evm_platform.base.errors import EvmError
from evm_platform.registry.host import Host
from evm_platform.registry.plugin import Plugin
from evm_platform.stages.method import Method, load_method
from evm_platform.study.design import Design, MethodEntry
from evm_platform.study.fingerprints import fingerprint
from evm_platform.study.measures import MEASURES
from evm_platform.study.paths import without_paths

MAX_VARIANTS = 100


class Description(NamedTuple):
    """What a method of a study is, in words that hold no path."""

    summary: str
    changes: str
    """What the study sets and sweeps, and in which method; empty if nothing."""
    stages: dict[str, str]
    """The plugins that decide where its markers are, by stage."""


@dataclass(frozen=True)
class Variant:
    """A method with one combination of its swept values."""

    swept: dict[str, Any]
    method: Method
    fingerprint: str
    description: Description

    @property
    def label(self) -> str:
        return " ".join(_in_words(self.swept))


Arms = dict[str, list[Variant]]
"""By the name that the output shows."""


def load_arms(design: Design, base: Path, host: Host) -> Arms:
    entries = [MethodEntry(method=each) if isinstance(each, str) else each for each in design.methods]
    if sum(math.prod(map(len, entry.sweep.values())) for entry in entries) > MAX_VARIANTS:
        raise EvmError(f"A study takes at most {MAX_VARIANTS} methods, counting each combination of a sweep.")
    if any(entry.sweep for entry in entries) and not MEASURES[design.primary].share:
        raise EvmError(
            f"A sweep cannot choose by {design.primary}: silence would win. Set `primary` to an F or a recall."
        )
    arms: Arms = {}
    for entry in entries:
        source = base / entry.method.replace("\\", "/") if entry.method.lower().endswith(".toml") else entry.method
        variants = []
        for values in product(*entry.sweep.values()):
            swept = dict(zip(entry.sweep, values, strict=True))
            method = load_method(host, source, entry.set | swept)
            variants.append(Variant(swept, method, fingerprint(method), _describe(entry, method)))
        name = entry.name or variants[0].method.name
        if arms.setdefault(name, variants) is not variants:
            raise EvmError(f"Two methods are named '{name}'. Give one a `name` of its own.")
    return arms


def _describe(entry: MethodEntry, method: Method) -> Description:
    changes = _in_words(entry.set) + _in_words(entry.sweep, " swept over ")
    recognition = method.recognition
    ranking = _names(method.recognition_kernel, recognition.learner, recognition.classifier)
    stages = {
        "judge": _names(method.quality.judge),
        "shortlist": f"{ranking}; by {recognition.by}",
        "locator": _names(method.locator),
        "tracker": _names(method.tracker),
    }
    return Description(method.summary, f"{method.name} with {', '.join(changes)}" if changes else "", stages)


def _names(*plugins: Plugin | None) -> str:
    """With the plugins inside them, but for those that are idle."""
    names = []
    for plugin in filter(None, plugins):
        parts = [part for path, part in plugin.parts() if isinstance(part, Plugin) and path not in plugin.idle()]
        names += [part.recipe()["name"] for part in parts]
    return ", ".join(names)


def _in_words(settings: dict[str, Any], sign: str = "=") -> list[str]:
    return [f"{key}{sign}{value}" for key, value in without_paths(settings).items()]
