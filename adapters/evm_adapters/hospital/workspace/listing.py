"""Finding patients: by name, ID or accession number, or because something of theirs needs a person."""

import unicodedata
from collections import defaultdict

from evm_adapters.hospital.workspace import Workspace

_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", ",": " "})
"""Those that Unicode does not take apart into a plain letter and an accent."""
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})


def find_patients(workspace: Workspace, search: str = "") -> list[int]:
    """Those that match every word. The patient of the examination that was added last comes first."""
    patients, words = workspace.patients.latest_first(), _plain(search).split()
    if not words:
        return patients
    texts: dict[int, str] = defaultdict(str)
    for patient, text in workspace.patients.search_terms():
        texts[patient] += f" {_plain(text)} {_plain(text.casefold().translate(_UMLAUTS))}"
    return [patient for patient in patients if all(word in texts[patient] for word in words)]


def needing_attention(workspace: Workspace) -> set[int]:
    """Patients with a problem, an open question, no ID, an examination without a date, or sites not looked for."""
    asked = {each.id for question in workspace.patients.questions() for each in (question.first, question.second)}
    unidentified = {each.id for each in workspace.patients.unidentified()}
    troubled = {each.patient for each in workspace.examinations.with_problems()}
    undated = workspace.examinations.patients_with_undated()
    return asked | unidentified | troubled | undated | workspace.runs.patients_to_look_at_again()


def _plain(text: str) -> str:
    if text.isascii():
        return text.lower().replace(",", " ")
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in letters if not unicodedata.combining(each)).translate(_LETTERS)
