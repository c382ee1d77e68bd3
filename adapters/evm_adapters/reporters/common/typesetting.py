"""PDF/A from a Typst template. Values reach it as JSON, so users' text is never read as markup."""

import json
import re
import tempfile
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typst

from evm_adapters.reporters.common.fonts import choose_fonts, debian_packages
from evm_platform.base.errors import EvmError

TURNING = "[\u202a-\u202e\u2066\u2067]"
"""Controls that would turn the direction of the text that follows them."""


def isolated(text: str) -> str:
    """Users' text, which runs in its own direction and leaves the order of its neighbours alone."""
    plain = re.sub("[\u2068\u2069]", "", text)
    if not any(unicodedata.bidirectional(each) in ("R", "AL", "AN") for each in plain):
        return plain
    return "\n".join(line and f"\u2068{line}\u2069" for line in plain.splitlines())


def typeset(template: Path, values: Mapping[str, Any], pictures: Mapping[str, bytes], path: Path) -> set[str]:
    """The template reads values.json, with `fonts`, `unprintable` and `font_packages` added, and pictures by name.

    A character that no font has is printed as its code point, and `unprintable` is then true. Those are returned.
    """
    text = _cleaned(json.dumps(values, ensure_ascii=False))
    choice = choose_fonts(text)
    families = [family.name for family in choice.families]
    # Beside the result, since the system's folder for scratch files is no place for a patient's data.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        for name, data in {"main.typ": template.read_bytes(), **pictures}.items():
            Path(scratch, name).write_bytes(data)
        every = {**values, "fonts": families, "font_packages": debian_packages(choice.lacking)}
        try:
            pdf = _compile(Path(scratch), every, choice.fonts, choice.lacking)
        except EvmError:
            # Typst can fail to find a font for a character that bears an accent of another script.
            accents = {each for each in text if unicodedata.category(each).startswith("M")}
            pdf = _compile(Path(scratch), every, choice.fonts, choice.lacking | accents)
    # Orthanc takes a last byte that ends no line for DICOM's padding, and drops it.
    path.write_bytes(pdf + b"\n")
    return choice.lacking


def _compile(folder: Path, values: Mapping[str, Any], fonts: typst.Fonts, unprintable: set[str]) -> bytes:
    shown = _printable(values, {ord(each): f"[U+{ord(each):04X}]" for each in unprintable})
    (folder / "values.json").write_text(json.dumps(shown | {"unprintable": bool(unprintable)}), encoding="utf-8")
    try:
        # PDF/A embeds every font, and refuses an empty box in place of a character.
        return typst.compile(folder / "main.typ", font_paths=fonts, pdf_standards="a-2b", pdf_tags=False)
    except typst.TypstError as error:
        raise EvmError(f"The PDF cannot be made: {error.message}") from error


def _cleaned(text: str) -> str:
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    return unicodedata.normalize("NFC", re.sub(f"{TURNING}|\ufeff", "", text))


def _printable(value: Any, replacements: dict[int, str]) -> Any:
    if isinstance(value, str):
        return _cleaned(value).translate(replacements)
    if isinstance(value, Mapping):
        return {key: _printable(each, replacements) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(each, replacements) for each in value]
    return value
