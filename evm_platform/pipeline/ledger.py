"""What a folder of results holds, and whose it is, so that no other patient's results take its place."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from evm_platform.base.errors import EvmError
from evm_platform.base.files import check_writable, staged_folder
from evm_platform.base.records import Record
from evm_platform.examination.identity import Patient

LEDGER = ".evm-files"

Command = Literal["retarget", "atlas query", "atlas evaluate", "compare"]
TELLTALE_KEYS: dict[str, Command] = {"sites": "retarget", "answers": "atlas query", "leave_out": "atlas evaluate"}

log = logging.getLogger("evm")


class Owner(Record):
    command: Command
    patient: Patient | None = None
    clips: tuple[str, ...] = ()
    """Hashes of the earlier examination, or of an atlas query's source, which stand for a patient who has no ID."""

    @classmethod
    def of(cls, command: Command, patient: Patient | None, clips: Iterable[str] = ()) -> "Owner":
        """It keeps no name, and of the birth date only enough to tell two apart."""
        if patient:
            check_digits = patient.birth_date and hashlib.sha256(patient.birth_date.encode()).hexdigest()[:2]
            patient = Patient(id=patient.id, issuer=patient.issuer, birth_date=check_digits, typed=patient.typed)
        return cls(command=command, patient=patient, clips=tuple(filter(None, clips)))

    def difference(self, new: "Owner") -> str | None:
        """Why the new results must not replace these."""
        if self.command != new.command:
            return f"the results of `evm {self.command}`"
        if self.patient and new.patient:
            conflict = self.patient.conflict(new.patient)
            return conflict and f"another patient's results ({conflict})"
        if set(self.clips) & set(new.clips) or self.gives_way_to(new):
            return None
        if self.patient:
            return f"the results of patient '{self.patient.id}'"
        if new.patient or (self.clips and new.clips):
            return "results from another examination, which may be another patient's"
        return None

    def gives_way_to(self, new: "Owner") -> bool:
        """People try one nameless picture after another against an atlas. Those may be one patient's, or not."""
        nameless_queries = all(each.command == "atlas query" and not each.patient for each in (self, new))
        return nameless_queries and not set(self.clips) & set(new.clips)


class Ledger(Record):
    owner: Owner | None = None
    files: tuple[str, ...] = ()

    @classmethod
    def of(cls, folder: Path) -> "Ledger":
        path = folder / LEDGER
        text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            # Version 0.1 listed only the files. In a copied folder, the list may be missing or damaged.
            listed = () if text.startswith("{") else text.splitlines()
            return cls(owner=_owner_by_content(folder), files=tuple(listed))

    def write(self, folder: Path) -> None:
        (folder / LEDGER).write_text(self.model_dump_json(), encoding="utf-8")


def check_results_folder(folder: Path, owner: Owner) -> None:
    """Refuse a folder that cannot be written, or that holds another patient's or another command's results."""
    check_writable(folder, folder=True)
    ledger = Ledger.of(folder)
    emptied = ledger.files and not any(entry.name in ledger.files for entry in folder.iterdir())
    if ledger.owner and not emptied and (held := ledger.owner.difference(owner)):
        raise EvmError(f"{folder} holds {held}. Name another folder to write, or remove that one first.")


def keep_displaced_results(folder: Path, owner: Owner) -> None:
    """If the folder's results give way to this owner's, copy them to NAME.replaced-N beside it."""
    ledger = Ledger.of(folder)
    files = [entry for entry in folder.glob("*") if entry.name in ledger.files and entry.is_file()]
    if not (files and ledger.owner and ledger.owner.gives_way_to(owner)):
        return
    copies = (Path(f"{folder.resolve()}.replaced-{number}") for number in count(1))
    copy = next(each for each in copies if not each.exists())
    with staged_folder(copy) as scratch:
        ledger.write(scratch)
        for file in files:
            shutil.copy2(file, scratch)
    log.warning("The results of another source that were in %s are kept in %s.", folder, copy)


def _owner_by_content(folder: Path) -> Owner | None:
    if (folder / "provenance.json").is_file():
        return Owner(command="compare")
    try:
        result = json.loads((folder / "result.json").read_bytes())
        (command,) = (command for key, command in TELLTALE_KEYS.items() if key in result)
        patient = Patient(id=result["patient_id"], typed=True) if result.get("patient_id") else None
        clips = result.get("baseline" if command == "retarget" else "examination", {}).get("clips", [])
        return Owner.of(command, patient, [clip["sha256"] for clip in clips])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
