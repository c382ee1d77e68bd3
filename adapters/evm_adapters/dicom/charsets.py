"""Names as they were typed, or not at all: a report must never carry a garbled one."""

import re
from contextlib import suppress
from warnings import catch_warnings

from pydicom import Dataset, charset

UNDECODED = re.compile("[\x1b\x80-\x9f\ufffd]")
"""What is left of bytes that a character set does not have."""
LATIN_1 = "latin_1"


def complete_pydicom() -> None:
    """pydicom 3.0 lacks Latin-9, and leaves the escape sequence of GB 2312 in the text."""
    charset.python_encoding.update(dict.fromkeys(("ISO_IR 203", "ISO 2022 IR 203"), "iso8859_15"))
    charset.CODES_TO_ENCODINGS[b"\x1b-b"] = "iso8859_15"
    charset.ENCODINGS_TO_CODES["iso8859_15"] = b"\x1b-b"
    charset.handled_encodings = tuple(each for each in charset.handled_encodings if each != "iso_ir_58")  # type: ignore[assignment]


def as_typed(text: str, header: Dataset) -> str | None:
    """`text` is a value of the header as pydicom has decoded it. None if its character set cannot be known."""
    if text.isascii():
        return None if UNDECODED.search(text) else text
    with catch_warnings(action="ignore"):
        encodings = charset.convert_encodings(header.get("SpecificCharacterSet"))
    undeclared = encodings == [charset.default_encoding]
    # Devices write UTF-8 and declare nothing, or Latin-1. Other text is practically never valid UTF-8.
    if undeclared or encodings == [LATIN_1]:
        with suppress(UnicodeError):
            return text.encode(LATIN_1).decode("utf-8")
    return None if undeclared or UNDECODED.search(text) else text
