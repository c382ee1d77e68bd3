"""From format 2 to 3, in which entries are superseded, findings have rows of their own, and signed reports are kept."""

import json
from pathlib import Path

from evm_adapters.hospital.workspace.store.database import UP_TO_DATE, Database

OLD_TABLES = ("deliveries", "offered", "reports", "marks", "verdicts", "links", "clips", "details", "extents")
"""Each before those that it refers to."""
_NO_JOB = "examination NOT IN (SELECT examination FROM jobs WHERE kind IN ({kinds}))"


def migrate(database: Database, folder: Path) -> None:
    for table in OLD_TABLES:
        dependants = "SELECT type, name FROM sqlite_master WHERE tbl_name = ? AND type != 'table' AND sql NOTNULL"
        for kind, name in database.rows(dependants, table):
            database.rows(f"DROP {kind} {name}")
        database.rows(f"ALTER TABLE {table} RENAME TO old_{table}")
    database.run_script(Path(__file__).with_name("schema.sql"))
    database.run_script(Path(__file__).with_name("copy.sql"))
    for table in OLD_TABLES:
        database.rows(f"DROP TABLE old_{table}")
    _note_what_is_up_to_date(database)
    _note_sizes(database, folder)
    # Nothing else runs during a migration, so these were left by a kill.
    for leftover in (folder / "incoming").iterdir():
        database.rows("REPLACE INTO trash VALUES (?)", f"incoming/{leftover.name}")


def _note_what_is_up_to_date(database: Database) -> None:
    """Format 2 queued a job at each change. So where none waits, the last run and report are up to date."""
    database.rows(
        f"""UPDATE runs SET inputs = json_set(inputs, '$.digest', ?) WHERE outdated = ''
        AND json_extract(inputs, '$.digest') != '' AND {_NO_JOB.format(kinds="'retarget'")}""",
        UP_TO_DATE,
    )
    last = "SELECT max(id) FROM reports GROUP BY examination"
    database.rows(
        f"""UPDATE examinations SET rejected_report = ?
        WHERE (id, rejected_report) IN (SELECT examination, inputs FROM reports WHERE id IN ({last}))""",
        UP_TO_DATE,
    )
    waits = _NO_JOB.format(kinds="'retarget', 'report'")
    database.rows(f"UPDATE reports SET inputs = ? WHERE id IN ({last}) AND {waits}", UP_TO_DATE)


def _note_sizes(database: Database, folder: Path) -> None:
    for report, examination, name in database.rows("SELECT id, examination, folder FROM reports"):
        files = (folder / "examinations" / str(examination) / name).glob("*")
        sizes = {file.name: file.stat().st_size for file in files}
        database.rows("UPDATE reports SET sizes = ? WHERE id = ?", json.dumps(sizes), report)
