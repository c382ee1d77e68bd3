"""All that people entered hangs on frames, and must follow them when an examination's pictures change."""

from evm_adapters.hospital.workspace.database import Database

TABLES = ("marks", "verdicts", "links", "overrulings", "empty_frames")
_WITHIN = "examination = ?1 AND frame >= ?2 AND frame < ?3"


def has_entries(database: Database, examination: int, frames: range) -> bool:
    return any(count_entries(database, examination, frames).values())


def count_entries(database: Database, examination: int, frames: range) -> dict[str, int]:
    """By table."""
    within = examination, frames.start, frames.stop
    return {table: database.rows(f"SELECT count(*) FROM {table} WHERE {_WITHIN}", *within)[0][0] for table in TABLES}


def move_entries(database: Database, examination: int, frames: range, target: int, first_frame: int) -> None:
    """To the same pictures in another place. Where a site is marked there already, that mark holds."""
    for table in TABLES:
        # One at a time and in order, so that none lands on a frame that the next has yet to leave.
        within = examination, frames.start, frames.stop
        for (row,) in database.rows(f"SELECT rowid FROM {table} WHERE {_WITHIN} ORDER BY frame", *within):
            database.rows(
                f"UPDATE OR IGNORE {table} SET examination = ?, frame = frame + ? WHERE rowid = ?",
                *(target, first_frame - frames.start, row),
            )


def delete_entries(database: Database, examination: int, frames: range) -> None:
    for table in TABLES:
        database.rows(f"DELETE FROM {table} WHERE {_WITHIN}", examination, frames.start, frames.stop)
