"""Stand-ins for a patient and a study, which only the holder of a secret key can repeat."""

import hmac
import json
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from pydicom.sr.codedict import codes as dictionary
from pydicom.sr.coding import Code as DictionaryCode

from evm_adapters.dicom.placeholders import PLACEHOLDER_PATIENT, PLACEHOLDER_STUDY_ID, derived_uid
from evm_platform.base.errors import EvmError
from evm_platform.examination.identity import Code, Patient, Study

SHORTEST_KEY = 32
DAYS_EARLIER = range(30, 3650)


@dataclass(frozen=True)
class Pseudonyms:
    key: bytes = field(repr=False)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """A missing file is created with a random key, readable by its owner only."""
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as new:
                print(secrets.token_hex(SHORTEST_KEY), file=new, flush=True)
                os.fsync(new.fileno())
                # Unlike a rename, a link never replaces a key that another export has just created.
                with suppress(FileExistsError):
                    os.link(new.name, path)
        key = path.read_bytes().strip()
        if len(key) < SHORTEST_KEY:
            raise EvmError(f"The key in {path} is under {SHORTEST_KEY} characters. Name a new file to get a new key.")
        return cls(key)

    def patient(self, patient: Patient) -> Patient:
        if patient.id == PLACEHOLDER_PATIENT.id:
            return PLACEHOLDER_PATIENT
        pseudonym = self._digest("patient", patient.id, patient.issuer)[:20].upper()
        return Patient(id=pseudonym, name=f"PSEUDONYM^{pseudonym}")

    def study(self, study: Study, patient: Patient) -> Study:
        return Study(
            uid=self.uid(study.uid),
            id=PLACEHOLDER_STUDY_ID if study.id == PLACEHOLDER_STUDY_ID else "",
            date=self._shifted(study.date, patient),
            region=_standard_region(study),
        )

    def uid(self, original: str) -> str:
        return derived_uid(self._digest("uid", original))

    def _shifted(self, date: str, patient: Patient) -> str:
        """All of a patient's dates move together, which keeps the order and the intervals of examinations."""
        days = DAYS_EARLIER[int(self._digest("dates", patient.id, patient.issuer), 16) % len(DAYS_EARLIER)]
        try:
            return f"{datetime.strptime(date, '%Y%m%d') - timedelta(days):%Y%m%d}"
        except (ValueError, OverflowError):
            return ""

    def _digest(self, *parts: str) -> str:
        return hmac.digest(self.key, json.dumps(parts).encode(), "sha256").hex()


def _standard_region(study: Study) -> Code | None:
    """The region in the words of CID 4040 or 4031, since the source's own wording is free text."""
    stated = study.region and DictionaryCode(study.region.value, study.region.scheme, "")
    for region in *dictionary.cid4040.concepts.values(), *dictionary.cid4031.concepts.values():
        if (stated and region == stated) or (not stated and region.meaning.upper() == study.body_part):
            return Code(value=region.value, scheme=region.scheme_designator, meaning=region.meaning)
    return None
