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


def looks_like_dicom(location: str) -> bool:
    """Old files have no preamble, and begin with one of the first elements of group 8."""
    return looks_like(location, "dcm dicom", rb".{128}DICM|\x08\0[\0\x05\x08\x16]\0(.\0\0\0|UL|CS|UI)")
