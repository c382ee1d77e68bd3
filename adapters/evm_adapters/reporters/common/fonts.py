"""Chooses the fonts of the PDF and the video: DejaVu Sans, which matplotlib brings, and then this machine's own."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import typst

MAIN_FAMILY = "DejaVu Sans"
REGULAR, BOLD = 400, 700
PLACEHOLDERS = r"\.?Last ?Resort"
"""Such a font claims every character, and draws a box for each."""
HAN_STYLES = {"JP": "[\u3040-\u30ff\uff66-\uff9f]", "KR": "[\uac00-\ud7af]", "SC": ""}
"""Han characters are drawn a little differently in each country. Kana or Hangul beside them tell which."""
NOT_DRAWN = "[\n\u200b-\u200f\u2060\u2068\u2069\ufe00-\ufe0f\U000e0100-\U000e01ef]"
"""Line breaks, joiners, marks of direction and variation selectors need no glyph."""
FIRST_EMOJI, LAST_EMOJI = "\U0001f300", "\U0001faff"


@dataclass(frozen=True)
class Family:
    name: str
    faces: list[typst.FontInfo]
    """The regular ones, and then the bold."""

    def covered(self, characters: set[str]) -> set[str]:
        """Those that every face has, since any text may be set in bold."""
        codes = np.array([ord(each) for each in characters], int)
        for face in self.faces:
            if codes.size:
                codes = codes[np.isin(codes, _code_points(face.path, face.index))]
        return set(map(chr, codes))


@dataclass(frozen=True)
class Choice:
    fonts: typst.Fonts
    families: list[Family]
    """A character is set in the first that has it."""
    lacking: set[str]


def choose_fonts(text: str) -> Choice:
    """This machine's fonts are searched only for what matplotlib's lack, so most documents are alike everywhere."""
    bundled = _choose_among(_fonts(of_this_machine=False), text)
    return _choose_among(_fonts(of_this_machine=True), text) if bundled.lacking else bundled


def single_font_file(text: str) -> str:
    """For a line that can have only one font: of those chosen, the one that has most of its characters."""
    # OpenCV draws nothing at all with a font of coloured pictures.
    outlined = [family for family in choose_fonts(text).families if "Emoji" not in family.name]
    best = max(outlined, key=lambda family: len(family.covered(set(text))))
    return str(best.faces[0].path)


def debian_packages(characters: Iterable[str]) -> list[str]:
    """Those with the fonts for these characters. A private or unassigned one has none."""
    return sorted({_debian_package(each) for each in characters if not unicodedata.category(each).startswith("C")})


def _debian_package(character: str) -> str:
    if FIRST_EMOJI <= character <= LAST_EMOJI:
        return "fonts-noto-color-emoji"
    return "fonts-noto-cjk" if unicodedata.east_asian_width(character) in ("W", "F", "H") else "fonts-noto-core"


def _choose_among(fonts: typst.Fonts, text: str) -> Choice:
    han_style = next(style for style, letters in HAN_STYLES.items() if re.search(letters, text))
    main, *others = sorted(_families(fonts), key=lambda family: _rank(family.name, han_style))
    needed = {each for each in re.sub(NOT_DRAWN, "", text) if not each.isascii()}
    chosen, lacking = [main], needed - main.covered(needed)
    for family in others:
        if found := family.covered(lacking):
            chosen.append(family)
            lacking -= found
    return Choice(fonts, chosen, lacking)


def _rank(name: str, han_style: str) -> tuple[bool, bool, bool, bool, str]:
    """The large CJK fonts are opened only when the other Noto Sans fonts will not do."""
    return name != MAIN_FAMILY, not name.startswith("Noto Sans"), "CJK" in name, not name.endswith(han_style), name


def _families(fonts: typst.Fonts) -> list[Family]:
    faces = defaultdict(list)
    for face in sorted(fonts.fonts(), key=lambda face: (face.weight, abs(face.stretch - 1))):
        if face.style == "normal" and face.weight in (REGULAR, BOLD) and not re.match(PLACEHOLDERS, face.family):
            faces[face.family].append(face)
    return [Family(name, each) for name, each in faces.items()]


@cache
def _fonts(*, of_this_machine: bool) -> typst.Fonts:
    """Typst's own fonts are left out: they lie in no file, which OpenCV and the list of characters need."""
    import matplotlib  # It takes a fifth of a second, which commands that only list should not pay.

    bundled = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return typst.Fonts(include_system_fonts=of_this_machine, include_embedded_fonts=False, font_paths=[bundled])


@cache
def _code_points(path: str, index: int) -> np.ndarray:
    from fontTools.ttLib import TTFont

    with TTFont(path, fontNumber=index, lazy=True) as font:
        # With the glyphs' names given, their outlines are not read.
        font.setGlyphOrder([f"glyph{number}" for number in range(font["maxp"].numGlyphs)])
        return np.array(list(font.getBestCmap() or ()), np.int32)
