"""The note beside a PDF that lists the characters for which no font was found."""

from contextlib import suppress
from pathlib import Path

from evm_adapters.reporters.common.fonts import choose_fonts, debian_packages

NOTE = "missing-characters.txt"


def write_note(folder: Path, characters: set[str]) -> None:
    if characters:
        (folder / NOTE).write_text("".join(f"U+{ord(each):04X}\n" for each in sorted(characters)))


def dismiss_note(folder: Path) -> None:
    with suppress(FileNotFoundError):
        (folder / NOTE).replace(folder / f"dismissed-{NOTE}")


def packages_to_install(folder: Path) -> list[str]:
    """For the characters that the folder's PDF lacks, and this machine still does."""
    missed = _read_note(folder)
    return debian_packages(choose_fonts(missed).lacking) if missed else []


def has_new_font(folder: Path) -> bool:
    """Whether the folder's PDF lacks a character that could be printed now."""
    missed = _read_note(folder)
    return bool(missed) and choose_fonts(missed).lacking != set(missed)


def _read_note(folder: Path) -> str:
    try:
        lines = (folder / NOTE).read_text().split()
    except FileNotFoundError:
        return ""
    return "".join(chr(int(line.removeprefix("U+"), 16)) for line in lines)
