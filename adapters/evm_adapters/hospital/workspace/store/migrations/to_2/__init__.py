"""From format 1 to 2, in which examinations belong to patients, and sites last for life."""

from pathlib import Path

from evm_adapters.hospital.workspace.store.database import Database
from evm_adapters.hospital.workspace.store.migrations.to_2.entries import Entries
from evm_adapters.hospital.workspace.store.migrations.to_2.examinations import copy_examinations

OLD_TABLES = ("jobs", "reports", "runs", "links", "marks", "objects", "examinations")
"""Each before those that it refers to."""
OLD_INDEXES = ("examinations_by_patient", "objects_by_examination", "marks_by_examination", "reports_by_examination")


def migrate(database: Database, folder: Path) -> None:
    for index in OLD_INDEXES:
        database.rows(f"DROP INDEX {index}")
    for table in OLD_TABLES:
        database.rows(f"ALTER TABLE {table} RENAME TO old_{table}")
    database.run_script(Path(__file__).with_name("schema.sql"))
    database.rows("INSERT INTO jobs SELECT *, FALSE FROM old_jobs")
    copy_examinations(database)
    Entries(database, folder).copy()
    # Numbers that were once used stay used, since the audit record holds them.
    database.rows("DELETE FROM sqlite_sequence WHERE name = 'examinations'")
    database.rows("UPDATE sqlite_sequence SET name = 'examinations' WHERE name = 'old_examinations'")
    database.rows("UPDATE old_examinations SET chosen_earlier = NULL")
    for table in OLD_TABLES:
        database.rows(f"DROP TABLE old_{table}")
