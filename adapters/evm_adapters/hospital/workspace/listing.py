"""Finding patients: by name, ID or accession number, or because something of theirs needs a person."""

import unicodedata
from collections import defaultdict

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.runs import MORE_PICTURES, MORE_SITES

_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", ",": " "})
"""Those that Unicode does not take apart into a plain letter and an accent."""
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

_NEED_A_PERSON = """
    SELECT DISTINCT patient FROM examinations WHERE NOT dated OR not_applied != '[]'
    OR patient NOT IN (SELECT patient FROM identifiers)
    OR id IN (SELECT examination FROM jobs WHERE problem != '')
    OR id IN (SELECT examination FROM objects WHERE problem != '' AND position IS NOT 0)
    OR id IN (SELECT examination FROM runs WHERE outdated != '' AND outdated IN (?, ?))
        AND id NOT IN (SELECT examination FROM objects WHERE file ISNULL)
"""


def find_patients(workspace: Workspace, search: str = "") -> list[int]:
    """Those that match every word. The patient of the examination that was added last comes first."""
    rows = workspace.database.rows("SELECT patient FROM examinations GROUP BY patient ORDER BY max(id) DESC")
    patients, words = [patient for (patient,) in rows], _plain(search).split()
    if not words:
        return patients
    texts: dict[int, str] = defaultdict(str)
    for patient, text in workspace.database.rows(
        """SELECT patient, id || ' ' || name FROM identifiers
        UNION ALL SELECT id, 'unidentified' FROM patients WHERE id NOT IN (SELECT patient FROM identifiers)
        UNION ALL SELECT patient, coalesce(json_extract(identity, '$.study.accession'), '') FROM examinations"""
    ):
        texts[patient] += f" {_plain(text)} {_plain(text.casefold().translate(_UMLAUTS))}"
    return [patient for patient in patients if all(word in texts[patient] for word in words)]


def needing_attention(workspace: Workspace) -> set[int]:
    """Patients with a problem, an open question, no ID, an examination without a date, or sites not looked for."""
    asked = {each.id for question in workspace.patients.questions() for each in (question.first, question.second)}
    without_font = {workspace.examinations.get(each).patient for each in workspace.reports.missing_fonts()}
    troubled = {patient for (patient,) in workspace.database.rows(_NEED_A_PERSON, MORE_PICTURES, MORE_SITES)}
    return asked | without_font | troubled


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in letters if not unicodedata.combining(each)).translate(_LETTERS)
