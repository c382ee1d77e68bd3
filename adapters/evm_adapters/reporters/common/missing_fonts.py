"""The note beside a PDF that lists the characters for which no font was found."""

from pathlib import Path

from evm_adapters.reporters.common.fonts import choose_fonts

NOTE = "missing-characters.txt"


def write_note(folder: Path, characters: set[str]) -> None:
    if characters:
        (folder / NOTE).write_text("".join(f"U+{ord(each):04X}\n" for each in sorted(characters)))


def has_new_font(folder: Path) -> bool:
    """Whether the folder's PDF lacks a character that could be printed now."""
    missed = missing_characters(folder)
    return bool(missed) and choose_fonts(missed).lacking != set(missed)


def missing_characters(folder: Path) -> str:
    try:
        lines = (folder / NOTE).read_text().split()
    except FileNotFoundError:
        return ""
    return "".join(chr(int(line.removeprefix("U+"), 16)) for line in lines)
