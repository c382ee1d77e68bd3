"""Notes whose record each transaction has changed, so that no code which writes need say what follows from it."""

from collections.abc import Callable, Iterator

from evm_adapters.hospital.workspace.store.database import Database

_OWN = "{row}.patient"
_OF_EXAMINATION = "(SELECT patient FROM examinations WHERE id = {row}.examination)"
_OF_REPORT = """(SELECT examinations.patient FROM reports JOIN examinations ON examinations.id = examination
    WHERE reports.id = {row}.report)"""
_ENTERED = ("marks", "verdicts", "links", "clips", "findings", "extents")

CALLS_FOR_WORK = {
    **dict.fromkeys(("examinations", "sites"), _OWN),
    **dict.fromkeys((*_ENTERED, "baselines", "runs", "reports"), _OF_EXAMINATION),
    "deliveries": _OF_REPORT,
}
"""Tables, each with how to find a row's patient."""
ONLY_SHOWN = {
    "identifiers": _OWN,
    "strangers": "{row}.first",
    "jobs": _OF_EXAMINATION,
    "withdrawals": _OF_EXAMINATION,
}
# A study of a thousand stills changes its objects thousands of times, and few of those changes matter.
_OBJECTS_CALL_FOR_WORK = {
    "INSERT": "new.kind = 'marks'",
    "UPDATE": "old.problem != new.problem OR old.file IS NOT new.file",
    "DELETE": "TRUE",
}
_ROWS = {"INSERT": ("new",), "UPDATE": ("old", "new"), "DELETE": ("old",)}


class Changes:
    def __init__(self, database: Database, reconcile: Callable[[int], None]) -> None:
        """`reconcile` is given each patient whose record has changed, as part of the transaction that changed it."""
        self._database, self._reconcile = database, reconcile
        database.watch("".join(_triggers()), self._before_commit)

    def note(self, patient: int) -> None:
        """For a change outside the database, such as another atlas."""
        self._database.change("INSERT INTO changed VALUES (?, TRUE)", patient)

    def revision(self) -> int:
        """It grows with each change that a screen may show."""
        return int(self._database.rows("SELECT number FROM revision")[0][0])

    def revision_of(self, patient: int) -> list[tuple[int, int]]:
        """With those of the patients who share an ID, since a screen may ask whether they are one person."""
        rows = self._database.rows(
            """SELECT id, revision FROM patients WHERE id = ?1
            OR id IN (SELECT patient FROM identifiers WHERE id IN (SELECT id FROM identifiers WHERE patient = ?1))""",
            patient,
        )
        return [(number, revision) for number, revision in rows]

    def _before_commit(self) -> None:
        rows = self._database.rows
        if not rows("SELECT 1 FROM changed LIMIT 1"):
            return
        for (patient,) in rows("SELECT id FROM patients WHERE id IN (SELECT patient FROM changed WHERE needs_work)"):
            self._reconcile(patient)
        ((revision,),) = rows("UPDATE revision SET number = number + 1 RETURNING number")
        rows("UPDATE patients SET revision = ? WHERE id IN (SELECT patient FROM changed)", revision)
        rows("DELETE FROM changed")


def _triggers() -> Iterator[str]:
    yield "CREATE TEMP TABLE IF NOT EXISTS changed (patient INTEGER, needs_work INTEGER);"
    for event in _ROWS:
        yield from (_trigger(table, event, patient, "TRUE") for table, patient in CALLS_FOR_WORK.items())
        yield from (_trigger(table, event, patient, "FALSE") for table, patient in ONLY_SHOWN.items())
        yield _trigger("objects", event, _OF_EXAMINATION, _OBJECTS_CALL_FOR_WORK[event])


def _trigger(table: str, event: str, patient: str, needs_work: str) -> str:
    notes = "".join(f"INSERT INTO changed VALUES ({patient.format(row=row)}, {needs_work});" for row in _ROWS[event])
    return f"CREATE TEMP TRIGGER IF NOT EXISTS {table}_{event} AFTER {event} ON main.{table} BEGIN {notes} END;"
