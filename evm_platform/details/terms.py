"""The organs and diagnoses that are recognised under their usual spellings. Any other is kept as it was typed."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple


class Term(NamedTuple):
    name: str
    spellings: tuple[str, ...] = ()


class Diagnosis(NamedTuple):
    name: str
    short: str
    grade: int
    """From 0, no neoplasia, to 4, cancer."""
    spellings: tuple[str, ...] = ()


OESOPHAGUS = "oesophagus"
ORGANS = (
    Term(OESOPHAGUS),
    Term("gastro-oesophageal junction", ("GOJ", "GEJ", "OGJ", "EGJ", "oesophagogastric junction")),
    Term("cardia", ("gastric cardia",)),
    Term("stomach"),
    Term("duodenum"),
    Term("ileum"),
    Term("caecum", ("cecum",)),
    Term("colon"),
    Term("ascending colon"),
    Term("transverse colon"),
    Term("descending colon"),
    Term("sigmoid colon", ("sigmoid",)),
    Term("rectum"),
)
DIAGNOSES = (
    Diagnosis("normal", "N", 0),
    Diagnosis("no dysplasia", "ND", 0, ("negative for dysplasia", "non-dysplastic")),
    Diagnosis("gastric metaplasia", "GM", 0),
    Diagnosis("intestinal metaplasia", "IM", 0),
    Diagnosis("non-dysplastic Barrett's", "NDBO", 0, ("NDBE", "non-dysplastic Barrett's oesophagus")),
    Diagnosis("hyperplastic polyp", "HP", 0),
    Diagnosis("indefinite for dysplasia", "IND", 1, ("indefinite", "IFD")),
    Diagnosis("sessile serrated lesion", "SSL", 2),
    Diagnosis("tubular adenoma", "TA", 2),
    Diagnosis("tubulovillous adenoma", "TVA", 2),
    Diagnosis("low-grade dysplasia", "LGD", 2),
    Diagnosis("high-grade dysplasia", "HGD", 3),
    Diagnosis("intramucosal carcinoma", "IMC", 4),
    Diagnosis("adenocarcinoma", "AC", 4),
    Diagnosis("squamous cell carcinoma", "SCC", 4),
)
NOT_SPELLINGS = ("N", "ND", "HP", "AC")
"""Fine beside a key, but as typed they may as well mean "not done" or Helicobacter pylori."""
LESIONS = ("GM", "IM", "HP", "SSL", "TA", "TVA")
BARRETTS = ("Barrett's", "Barrett's oesophagus", "Barrett's mucosa")
FOUND_IN_LESIONS = ("ND", "IND", "LGD", "HGD", "IMC", "AC")
UNGRADED_SEVERITY = 2.5
LINK = re.compile(r"\s+with\s+|\s*[,;]\s*(?:with\s+)?", re.IGNORECASE)


@lru_cache
def organ_named(text: str) -> str | None:
    return next((organ.name for organ in ORGANS if _is_one_of(text, (organ.name, *organ.spellings))), None)


@lru_cache
def diagnosis_named(text: str) -> Diagnosis | None:
    """Only the whole text counts: "no high-grade dysplasia" holds the words of its opposite."""
    for each in DIAGNOSES:
        short = () if each.short in NOT_SPELLINGS else (each.short,)
        if _is_one_of(text, (each.name, *short, *each.spellings)):
            return each
    return None


def worst_in(text: str) -> Diagnosis | None:
    """Of a known diagnosis, or of a lesion with one finding in it, such as "tubular adenoma with HGD".

    Nothing else is graded. In a list such as "no dysplasia, adenocarcinoma", a word may deny those that follow.
    """
    parts = LINK.split(text)
    if len(parts) != 2:
        return diagnosis_named(text)
    lesion, finding = map(diagnosis_named, parts)
    if finding is None or finding.short not in FOUND_IN_LESIONS:
        return None
    if lesion and lesion.short in LESIONS:
        return max(finding, lesion, key=lambda each: each.grade)
    return finding if _is_one_of(parts[0], BARRETTS) else None


def severity(histology: str) -> float:
    """For choosing among one examination's specimens. Text that has no grade yields only to the two worst grades."""
    diagnosis = worst_in(histology)
    return diagnosis.grade if diagnosis else UNGRADED_SEVERITY


def _is_one_of(text: str, spellings: Iterable[str]) -> bool:
    return _bare(text) in map(_bare, spellings)


def _bare(text: str) -> str:
    """A question mark stays, since "HGD?" is no diagnosis."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"[\s'\u2019.]|(?<=\w)[\u2010-\u2015-](?=\w)", "", plain).replace("oe", "e")
