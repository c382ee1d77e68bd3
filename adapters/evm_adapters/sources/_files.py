"""Tells what a file holds from its name and first bytes."""

import os
import re
from pathlib import Path

HEAD_BYTES = 512


def looks_like(location: str, suffixes: str, signature: bytes) -> bool:
    """Whether a regular file has one of the suffixes, or else begins as the regular expression says."""
    if not os.path.isfile(location):
        return False
    if Path(location).suffix[1:].lower() in suffixes.split():
        return True
    with open(location, "rb") as file:
        return re.match(signature, file.read(HEAD_BYTES), re.DOTALL) is not None
