"""Patients, the identifiers under which the hospital knows them, and the doubt whether two are one."""

from dataclasses import dataclass

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.store.database import Database
from evm_platform.base.errors import EvmError
from evm_platform.examination.identity import Patient

_COLUMNS = ", ".join(Patient.model_fields)
# Two stated issuers tell two people apart. So do two birth dates, unless one issuer gave both the ID.
_QUESTIONS = """
    SELECT DISTINCT one.patient, other.patient, one.id FROM identifiers one
    JOIN identifiers other ON other.id = one.id AND other.patient > one.patient
    WHERE NOT (one.former OR other.former)
    AND (one.patient, other.patient) NOT IN (SELECT first, second FROM strangers) AND (
        one.issuer = other.issuer OR '' IN (one.issuer, other.issuer)
        AND (one.birth_date = other.birth_date OR '' IN (one.birth_date, other.birth_date)))
    ORDER BY 1, 2
"""


@dataclass(frozen=True)
class StoredPatient:
    id: int
    identifiers: list[Patient]
    """The main one first. An unidentified patient has none."""

    @property
    def main(self) -> Patient | None:
        return next(iter(self.identifiers), None)

    def may_be(self, patient: Patient) -> bool:
        return any(patient.may_be(each) for each in self.identifiers)


@dataclass(frozen=True)
class Question:
    """Are these two one person? Until someone says so, neither's sites are looked for in the other."""

    first: StoredPatient
    second: StoredPatient
    patient_id: str

    @property
    def reason(self) -> str:
        """It holds no name or birth date."""
        one, other = (
            next(each for each in patient.identifiers if each.id == self.patient_id)
            for patient in (self.first, self.second)
        )
        if not one.may_be(other):
            return "They have one ID and two birth dates."
        if one.typed or other.typed:
            return "They have one ID, which was typed for one of them."
        if one.issuer != other.issuer:
            return f"They have one ID, but only one of them says that {one.issuer or other.issuer} issued it."
        return "They have one ID, and one of them has no birth date."


@dataclass(frozen=True)
class Patients:
    database: Database
    audit: Audit

    def get(self, patient: int) -> StoredPatient:
        if not self.database.row("SELECT 1 FROM patients WHERE id = ?", patient):
            raise EvmError(f"The workspace has no patient {patient}. `evm node patients` lists them.")
        rows = self.database.rows(
            f"SELECT {_COLUMNS} FROM identifiers WHERE patient = ? AND NOT former ORDER BY chosen DESC, typed, rowid",
            patient,
        )
        return StoredPatient(patient, [Patient(**row) for row in rows])

    def with_id(self, patient_id: str) -> list[StoredPatient]:
        """Those too whose ID this was before a correction."""
        rows = self.database.rows("SELECT DISTINCT patient FROM identifiers WHERE id = ? ORDER BY 1", patient_id)
        return [self.get(number) for (number,) in rows]

    def unidentified(self) -> list[StoredPatient]:
        """The newest first."""
        rows = self.database.rows("SELECT id FROM patients EXCEPT SELECT patient FROM identifiers ORDER BY 1 DESC")
        return [StoredPatient(number, []) for (number,) in rows]

    def recognise(self, patient: Patient | None) -> int | None:
        """The one record that surely is this patient's. A typed ID is never sure: a person must choose."""
        if patient is None or patient.typed:
            return None
        fitting = {
            record.id: identifier
            for record in self.with_id(patient.id)
            for identifier in record.identifiers
            if not identifier.typed and not identifier.conflict(patient)
        }
        exact = [number for number, identifier in fitting.items() if identifier.birth_date == patient.birth_date]
        sure = exact or list(fitting)
        return sure[0] if len(sure) == 1 else None

    def enter(self, patient: Patient | None, chosen: int | None = None) -> int:
        """The record for a new examination: the one that a person chose, the one that is recognised, or a new one."""
        if chosen is not None:
            record = self.get(chosen)
            if not (record.may_be(patient) if patient else not record.identifiers):
                raise EvmError("The chosen patient is not the one that the examination names. Check both.")
        if (number := chosen or self.recognise(patient)) is None:
            return self.create(patient)
        if patient:
            self.add_identifier(number, patient)
        return number

    def create(self, patient: Patient | None) -> int:
        number = self.database.insert("patients", id=None)
        if patient:
            self.add_identifier(number, patient)
        return number

    def add_identifier(self, number: int, patient: Patient) -> None:
        """One that the record has already is completed. What a device states takes the place of what was typed."""
        if not patient.typed:
            self.database.change(
                "DELETE FROM identifiers WHERE patient = ? AND id = ? AND typed AND NOT chosen", number, patient.id
            )
        elif self.get(number).may_be(patient):
            return
        if not self.database.change(
            """UPDATE identifiers SET birth_date = max(birth_date, ?4), name = iif(name = '', ?5, name)
            WHERE patient = ?1 AND id = ?2 AND issuer = ?3 AND (birth_date = ?4 OR '' IN (birth_date, ?4))
            AND typed = ?6 AND NOT former RETURNING 1""",
            *(number, patient.id, patient.issuer, patient.birth_date, patient.name, patient.typed),
        ):
            self.database.insert("identifiers", patient=number, **patient.model_dump())

    def correct(self, number: int, typed: Patient) -> None:
        """Make these the patient's main details. Whatever was left empty stays, and a device's other IDs stay too."""
        identifiers = self.get(number).identifiers
        same = next((each for each in identifiers if each.may_be(typed)), None)
        right = (
            same.model_copy(update=typed.model_dump(include={"name", "birth_date"}, exclude_defaults=True))
            if same
            else typed
        )
        self.database.change("UPDATE identifiers SET chosen = FALSE WHERE patient = ?", number)
        for old in identifiers:
            if old.typed or old == same:
                self.retire(number, old)
        self.database.insert("identifiers", patient=number, chosen=True, **right.model_dump())

    def take_identifiers(self, kept: int, merged: int) -> None:
        """What was only typed may be a slip, so beside another identifier it only serves to find the patient."""
        main, identifiers = self.get(kept).main, self.get(merged).identifiers
        if main and main.typed and main.id not in {each.id for each in identifiers}:
            # A person has said that this is who stays, so it does not yield to what a device stated.
            self.database.change(
                "UPDATE identifiers SET chosen = TRUE WHERE patient = ? AND id = ? AND NOT former", kept, main.id
            )
        for identifier in identifiers:
            if not (identifier.typed and self.get(kept).identifiers):
                self.add_identifier(kept, identifier)
        self.database.change("UPDATE identifiers SET patient = ?, former = TRUE WHERE patient = ?", kept, merged)

    def retire(self, number: int, identifier: Patient) -> None:
        self.database.change(
            "UPDATE identifiers SET former = TRUE WHERE (patient, id, issuer, birth_date) = (?, ?, ?, ?)",
            *(number, identifier.id, identifier.issuer, identifier.birth_date),
        )

    def drop_identifier(self, number: int, identifier: Patient) -> None:
        self.database.change(
            "DELETE FROM identifiers WHERE (patient, id, issuer, birth_date) = (?, ?, ?, ?)",
            *(number, identifier.id, identifier.issuer, identifier.birth_date),
        )

    def all(self) -> list[int]:
        return [patient for (patient,) in self.database.rows("SELECT id FROM patients")]

    def latest_first(self) -> list[int]:
        """The patient of the examination that was added last comes first."""
        rows = self.database.rows("SELECT patient FROM examinations GROUP BY patient ORDER BY max(id) DESC")
        return [patient for (patient,) in rows]

    def search_terms(self) -> list[tuple[int, str]]:
        """Each name, ID and accession number, former ones too, with its patient."""
        rows = self.database.rows(
            """SELECT patient, id || ' ' || name FROM identifiers
            UNION ALL SELECT id, 'unidentified' FROM patients WHERE id NOT IN (SELECT patient FROM identifiers)
            UNION ALL SELECT patient, coalesce(json_extract(identity, '$.study.accession'), '') FROM examinations"""
        )
        return [(patient, text) for patient, text in rows]

    def note_due(self, patient: int, due: str | None) -> None:
        self.database.change("UPDATE patients SET due = ?1 WHERE id = ?2 AND due IS NOT ?1", due, patient)

    def due(self) -> dict[int, str]:
        """Each one's earliest date of surveillance, the earliest first. Those who still need one come last."""
        rows = self.database.rows("SELECT id, due FROM patients WHERE due NOTNULL ORDER BY due = '', due, id")
        return {row["id"]: row["due"] for row in rows}

    def questions(self) -> list[Question]:
        rows = self.database.rows(_QUESTIONS)
        return [Question(self.get(first), self.get(second), patient_id) for first, second, patient_id in rows]

    def tell_apart(self, first: int, second: int, by: str) -> None:
        """Answer a question with "two people". The answer "one person" is a merge."""
        if self.get(first).id == self.get(second).id:
            raise EvmError("That is one patient twice. Give the two of the question.")
        with self.database.transaction():
            self.database.change("INSERT OR IGNORE INTO strangers VALUES (?, ?)", *sorted((first, second)))
            self.audit.record(by, "told two patients apart", patients=[first, second])

    def drop_if_empty(self, patient: int) -> None:
        """With the last examination goes all that says who it was."""
        self.database.change(
            "DELETE FROM patients WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM examinations WHERE patient = ?1)", patient
        )
