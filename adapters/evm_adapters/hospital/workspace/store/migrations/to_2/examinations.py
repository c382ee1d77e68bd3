"""The examinations and their objects."""

import hashlib
import json
import sqlite3
import time
from typing import Any

from evm_adapters.hospital.workspace.store.database import Database
from evm_adapters.hospital.workspace.store.migrations.to_2.patients import Identifier, create_patients


def copy_examinations(database: Database) -> None:
    rows = database.rows("SELECT * FROM old_examinations ORDER BY id")
    identities = {row["id"]: json.loads(row["identity"]) for row in rows}
    named = {number: each["patient"] and Identifier(**each["patient"]) for number, each in identities.items()}
    patients = create_patients(database, named)
    for row in rows:
        identity, identifier = identities[row["id"]], named[row["id"]]
        # An anonymous DICOM object that was added under a typed ID names no patient itself.
        stated = json.dumps(identity | {"patient": None}) if identifier and identifier.typed else row["identity"]
        dated = _moment_of(identity["study"] or {})
        database.insert(
            "examinations",
            **{column: row[column] for column in ("id", "origin", "study_uid", "identity", "added", "info")},
            patient=patients[row["id"]],
            stated=None if row["study_uid"] is None else stated,
            took_place=dated or time.strftime("%Y%m%d%H%M%S", time.localtime(row["added"])),
            dated=bool(dated) or row["origin"] == "live",
        )
        _copy_objects(database, row["id"], json.loads(row["info"])["clips"] if row["info"] else [])


def _moment_of(study: dict[str, Any]) -> str | None:
    """YYYYMMDDHHMMSS."""
    date, time_of_day = study.get("date", "").replace(".", ""), study.get("time", "").replace(":", "")[:6]
    if not (len(date) == 8 and date.isdecimal() and int(date)):
        return None
    return date + (time_of_day if time_of_day.isdecimal() else "").ljust(6, "0")


def _copy_objects(database: Database, examination: int, clips: list[dict[str, Any]]) -> None:
    content = hashlib.sha256(" ".join(clip["sha256"] for clip in clips).encode()).hexdigest()
    for row in database.rows("SELECT * FROM old_objects WHERE examination = ?", examination):
        names = json.dumps(_names(row, len(clips) or 1))
        database.insert("objects", **row, names=names, content=content if clips and row["uid"] is None else None)
    pictures = database.rows(
        "SELECT id FROM objects WHERE examination = ? AND kind = 'pictures' AND position ORDER BY position", examination
    )
    counts = [clip["frames"] for clip in clips]
    # A lone object may be a folder, which holds all the clips.
    for (number,), count in zip(pictures, [sum(counts)] if clips and len(pictures) == 1 else counts, strict=False):
        database.rows("UPDATE objects SET frames = ? WHERE id = ?", count, number)


def _names(row: sqlite3.Row, clips: int) -> list[str]:
    """Format 1 kept no file's own name."""
    if row["uid"] and row["kind"] == "pictures":
        series, instance = (each.lstrip("0") or "0" for each in row["sort_key"].split()[:2])
        return [f"Series {series}, object {instance}"]
    return [f"File {position}" for position in range(1, clips + 1)]
