"""Patients, the identifiers under which the hospital knows them, and the doubt whether two are one."""

from dataclasses import dataclass

from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.errors import EvmError
from evm_platform.examination.identity import Patient

# Two stated issuers tell two people apart. So do two birth dates, unless one issuer gave both the ID.
_QUESTIONS = """
    SELECT DISTINCT one.patient, other.patient, one.id FROM identifiers one
    JOIN identifiers other ON other.id = one.id AND other.patient > one.patient
    WHERE (one.patient, other.patient) NOT IN (SELECT first, second FROM strangers) AND (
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


class Patients(Part):
    def get(self, patient: int) -> StoredPatient:
        if not self._database.row("SELECT 1 FROM patients WHERE id = ?", patient):
            raise EvmError(f"The workspace has no patient {patient}. `evm node patients` lists them.")
        rows = self._database.rows(
            "SELECT id, issuer, name, birth_date, sex, typed FROM identifiers WHERE patient = ? ORDER BY typed, rowid",
            patient,
        )
        return StoredPatient(patient, [Patient(**row) for row in rows])

    def with_id(self, patient_id: str) -> list[StoredPatient]:
        rows = self._database.rows("SELECT DISTINCT patient FROM identifiers WHERE id = ? ORDER BY 1", patient_id)
        return [self.get(number) for (number,) in rows]

    def unidentified(self) -> list[StoredPatient]:
        """The newest first."""
        rows = self._database.rows("SELECT id FROM patients EXCEPT SELECT patient FROM identifiers ORDER BY 1 DESC")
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
        number = self._database.insert("patients", id=None)
        if patient:
            self.add_identifier(number, patient)
        return number

    def add_identifier(self, number: int, patient: Patient) -> None:
        """One that the record has already is completed. What a device states takes the place of what was typed."""
        if not patient.typed:
            self._database.rows("DELETE FROM identifiers WHERE patient = ? AND id = ? AND typed", number, patient.id)
        elif self.get(number).may_be(patient):
            return
        if not self._database.rows(
            """UPDATE identifiers SET birth_date = max(birth_date, ?4), name = iif(name = '', ?5, name)
            WHERE patient = ?1 AND id = ?2 AND issuer = ?3 AND (birth_date = ?4 OR '' IN (birth_date, ?4))
            RETURNING 1""",
            *(number, patient.id, patient.issuer, patient.birth_date, patient.name),
        ):
            self._database.insert("identifiers", patient=number, **patient.model_dump())

    def questions(self) -> list[Question]:
        rows = self._database.rows(_QUESTIONS)
        return [Question(self.get(first), self.get(second), patient_id) for first, second, patient_id in rows]

    def tell_apart(self, first: int, second: int, by: str) -> None:
        """Answer a question with "two people". The answer "one person" is a merge."""
        if self.get(first).id == self.get(second).id:
            raise EvmError("That is one patient twice. Give the two of the question.")
        with self._database.transaction():
            self._database.rows("INSERT OR IGNORE INTO strangers VALUES (?, ?)", *sorted((first, second)))
            self._audit.record(by, "told two patients apart", patients=[first, second])

    def drop_if_empty(self, patient: int) -> None:
        """Who it was is forgotten. Its sites stay, out of sight, while something entered elsewhere refers to them."""
        if self._database.row("SELECT 1 FROM examinations WHERE patient = ?", patient):
            return
        self._database.rows("DELETE FROM identifiers WHERE patient = ?", patient)
        queries = (
            f"SELECT 1 FROM sites JOIN {table} ON site = sites.id WHERE patient = ?"
            for table in ("verdicts", "links", "clips")
        )
        if not any(self._database.row(query, patient) for query in queries):
            self.delete(patient)

    def delete(self, patient: int) -> None:
        self._database.rows("DELETE FROM patients WHERE id = ?", patient)
