"""Keeps paths out of a study's output, since they may name patients."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from evm_platform.base.files import sha256_of

ROOTED = re.compile(r"""(?:^|[\s'"(=])(?:~|\.{1,2}|[A-Za-z]:|[a-z]+:/)?[/\\][^\s]""")
"""The start of an absolute path, an explicitly relative one, or a URL."""


def without_paths(value: Any) -> Any:
    """JSON in which each path, such as a plugin's parameter, has become a hash: of its file, or else of itself."""
    if isinstance(value, dict):
        return {key: without_paths(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_paths(each) for each in value]
    if not (isinstance(value, str) and _is_path(value)):
        return value
    if os.path.isfile(value):
        return f"sha256:{sha256_of(Path(value))}"
    return f"path:{hashlib.sha256(value.encode()).hexdigest()[:12]}"


def mentions_path(message: str) -> bool:
    return any(_is_path(word.strip("'\"(),.:")) for word in message.split()) or bool(ROOTED.search(message))


def _is_path(text: str) -> bool:
    """A bare word is a plugin's name, even if a folder has that name too."""
    return bool(ROOTED.search(text)) or (bool(re.search(r"[/\\.]", text)) and os.path.exists(text))
