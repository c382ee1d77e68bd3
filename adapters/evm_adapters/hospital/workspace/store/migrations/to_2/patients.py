"""Format 1 had no patients. They are made from the identities of the examinations."""

from typing import NamedTuple

from evm_adapters.hospital.workspace.store.database import Database


class Identifier(NamedTuple):
    id: str
    issuer: str = ""
    name: str = ""
    birth_date: str = ""
    sex: str = ""
    typed: bool = False

    def may_be(self, other: "Identifier") -> bool:
        issuers_agree = self.typed or other.typed or _agree(self.issuer, other.issuer)
        return self.id == other.id and issuers_agree and _agree(self.birth_date, other.birth_date)

    def surely_is(self, other: "Identifier") -> bool:
        return self.issuer == other.issuer and not (self.typed or other.typed) and self.may_be(other)


def create_patients(database: Database, named: dict[int, Identifier | None]) -> dict[int, int]:
    """Each examination's patient, given whom it names. Both are by the examination's number."""
    patients = _Patients(database, named)
    for examination, identifier in named.items():
        if identifier and not identifier.typed:
            patients.file_stated(examination, identifier)
    filed = {examination: patients.of(examination, set()) for examination in named}
    for patient, identifiers in patients.identifiers.items():
        for identifier in identifiers:
            database.insert("identifiers", patient=patient, **identifier._asdict())
    return filed


class _Patients:
    def __init__(self, database: Database, named: dict[int, Identifier | None]) -> None:
        self._database, self._named = database, named
        self._filed: dict[int, int] = {}
        self.identifiers: dict[int, list[Identifier]] = {}

    def file_stated(self, examination: int, stated: Identifier) -> None:
        """Under the one patient who surely is the one that a device has named, or else under a new one."""
        fitting = {patient: known for patient, (known,) in self.identifiers.items() if known.surely_is(stated)}
        exact = [patient for patient, known in fitting.items() if known.birth_date == stated.birth_date]
        sure = exact or list(fitting)
        if len(sure) != 1:
            self._filed[examination] = self._create(stated)
            return
        known = fitting[sure[0]]
        completed = known._replace(birth_date=known.birth_date or stated.birth_date, name=known.name or stated.name)
        self._filed[examination], self.identifiers[sure[0]] = sure[0], [completed]

    def of(self, examination: int, asking: set[int]) -> int:
        """A typed or anonymous examination stays with the one that it was compared with, or with its only namesake."""
        if examination in self._filed:
            return self._filed[examination]
        typed = self._named[examination]
        compared = self._database.row(
            """SELECT earlier FROM old_runs WHERE examination = ?1
            UNION ALL SELECT earlier FROM old_links WHERE examination = ?1""",
            examination,
        )
        if compared and compared["earlier"] not in asking:
            chosen: int | None = self.of(compared["earlier"], asking | {examination})
        else:
            chosen = self._only_namesake(typed) if typed else None
        if examination not in self._filed:
            self._filed[examination] = chosen if chosen and self._fits(chosen, typed) else self._create(typed)
        return self._filed[examination]

    def _fits(self, patient: int, typed: Identifier | None) -> bool:
        identifiers = self.identifiers[patient]
        return any(map(typed.may_be, identifiers)) if typed else not identifiers

    def _only_namesake(self, typed: Identifier) -> int | None:
        """If several bear the ID, those that were typed stay together, apart from the rest."""
        fitting = [patient for patient in self.identifiers if self._fits(patient, typed)]
        if len(fitting) > 1:
            fitting = [patient for patient in fitting if self.identifiers[patient][0].typed]
        return fitting[0] if len(fitting) == 1 else None

    def _create(self, identifier: Identifier | None) -> int:
        patient = self._database.insert("patients", id=None)
        self.identifiers[patient] = [identifier] if identifier else []
        return patient


def _agree(first: str, second: str) -> bool:
    return first == second or not (first and second)
