"""An examination's files. Their names are random, so nothing that a sender writes becomes a path."""

import filecmp
import hashlib
import json
import shutil
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydicom import Dataset

from evm_adapters.audit import Audit
from evm_adapters.dicom.header import identity_of
from evm_adapters.dicom.rejection import pixels_sha256
from evm_adapters.hospital.workspace.record.entries import Entries
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.stored import StoredObject
from evm_adapters.hospital.workspace.store.database import Database
from evm_adapters.hospital.workspace.store.files import Files
from evm_adapters.hospital.workspace.store.queue import Jobs
from evm_adapters.pacs.files import is_document, sort_key
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush
from evm_platform.examination import open_examination
from evm_platform.examination.clips import MAX_FRAMES, Examination, ExaminationInfo
from evm_platform.examination.identity import Identity, one_identity
from evm_platform.registry.host import Host


def content_of(file_hashes: list[str]) -> str:
    """Of a file or a folder that is not DICOM."""
    return hashlib.sha256(" ".join(file_hashes).encode()).hexdigest()


@dataclass(frozen=True)
class Objects:
    database: Database
    audit: Audit
    jobs: Jobs
    files: Files
    host: Callable[[], Host]
    examinations: Examinations
    entries: Entries
    quiet_seconds: float
    """For which a study that is being received is left alone."""

    def get(self, number: int) -> StoredObject:
        if (row := self.database.row("SELECT * FROM objects WHERE id = ?", number)) is None:
            raise EvmError(f"The workspace has no object {number}. `evm node status` names those with a problem.")
        return StoredObject.of(row)

    def with_uid(self, uid: str) -> StoredObject | None:
        row = self.database.row("SELECT * FROM objects WHERE uid = ?", uid)
        return StoredObject.of(row) if row else None

    def with_content(self, content: str) -> list[StoredObject]:
        rows = self.database.rows("SELECT * FROM objects WHERE content = ? AND NOT rejected", content)
        return [StoredObject.of(row) for row in rows]

    def path(self, stored: StoredObject) -> Path:
        assert stored.file
        return self.files.of(stored.examination) / stored.file

    def add_dicom(self, path: Path, header: Dataset, by: str, *, received: bool, patient: int | None = None) -> int:
        """Move pictures or marks from `incoming` into their study's examination. They are on disk on return."""
        uid, kind = str(header.SOPInstanceUID), "marks" if is_document(header) else "pictures"
        name = f"Series {header.get('SeriesNumber') or 0}, object {header.get('InstanceNumber') or 0}"
        flush(path)
        with self.database.transaction():
            examination = self._examination_of(identity_of(header), received, patient)
            known = self.with_uid(uid)
            if known and known.examination != examination:
                raise EvmError(f"Object {uid} is already part of another study. Correct it at its source.")
            if known and not self._replaces(path, known):
                self.audit.record(by, "ignored a repeat", examination, uid=uid)
                return examination
            size, file = path.stat().st_size, self._move_in(examination, path, ".dcm")
            self.database.change(
                """INSERT INTO objects (examination, uid, kind, file, names, sort_key, received, added)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET file = excluded.file, added = excluded.added,
                    position = nullif(position, 0), problem = '', frames = NULL, content = NULL""",
                *(examination, uid, kind, file, json.dumps([name]), sort_key(header), received, time.time()),
            )
            self.audit.record(by, "received" if received else "added", examination, uid=uid, kind=kind, bytes=size)
            quiet = self.quiet_seconds if received else 0
            self.jobs.request(examination, "index", quiet)
        return examination

    def add_file(self, examination: int, path: Path, names: list[str], content: str | None, by: str) -> Path:
        """Move a file or a folder that is not DICOM from `incoming` into an examination that has nothing else."""
        flush(path, *(path.iterdir() if path.is_dir() else []))
        suffix = path.suffix.lower() if path.is_file() and path.suffix[1:].isalnum() else ""
        with self.database.transaction():
            file = self._move_in(examination, path, suffix)
            self.database.change(
                """INSERT INTO objects (examination, kind, file, names, content, sort_key, position, received, added)
                VALUES (?, 'pictures', ?, ?, ?, '', 1, FALSE, ?)""",
                *(examination, file, json.dumps(names), content, time.time()),
            )
            self.audit.record(by, "added", examination, kind="pictures")
            self.jobs.request(examination, "index")
        return self.files.of(examination) / file

    def place_pictures(self, examination: int) -> None:
        """Put new pictures behind those in use. One that cannot be read is set aside until it is sent again."""
        for each in self.examinations.get(examination).objects:
            if each.kind == "pictures" and each.position is None and each.file and not each.problem:
                try:
                    next(self._open(each).frames())
                except EvmError as error:
                    self.set_aside(each, error)
                else:
                    self.take_into_use(each.id)

    def note_contents(self, examination: int) -> None:
        """Hash its DICOM pictures, so that they are known again under a corrected header."""
        for each in self.examinations.get(examination).pictures:
            if each.uid and each.file and not each.content:
                content = pixels_sha256(self.path(each))
                self.database.change("UPDATE objects SET content = ? WHERE id = ?", content, each.id)

    def set_aside_damaged(self, examination: int) -> bool:
        """Read what has not been indexed to its end. True if something could not be read."""
        stored, damaged = self.examinations.get(examination), False
        for each in stored.pictures[stored.indexed_clips :]:
            try:
                deque(self._open(each).frames(), 0)
            except EvmError as error:
                damaged, from_here = True, range(self.frames_of(each).start, MAX_FRAMES)
                with self.database.transaction():
                    self.set_aside(each, error)
                    # Otherwise it keeps its place, and the examination waits for a sound copy or for a person.
                    if not self.entries.any_on(examination, from_here):
                        self.database.change("UPDATE objects SET position = NULL WHERE id = ?", each.id)
        return damaged

    def frames_of(self, wanted: StoredObject) -> range:
        """The examination's frames that it holds. Objects that have not been indexed are counted now."""
        first = 1
        for each in self.examinations.get(wanted.examination).pictures:
            if each.id == wanted.id:
                return range(first, first + self._count(each))
            first += self._count(each)
        return range(first, first)

    def note_frames(self, pictures: list[StoredObject], info: ExaminationInfo) -> None:
        counts = [info.frames] if len(pictures) == 1 else [clip.frames for clip in info.clips]
        for each, count in zip(pictures, counts, strict=False):
            self.database.change("UPDATE objects SET frames = ? WHERE id = ?", count, each.id)

    def take_into_use(self, number: int) -> None:
        self.database.change(
            """UPDATE objects SET problem = '', position = (
                SELECT 1 + coalesce(max(position), 0) FROM objects other WHERE other.examination = objects.examination
            ) WHERE id = ? AND position IS NULL""",
            number,
        )

    def set_aside(self, stored: StoredObject, error: EvmError) -> None:
        problem = self.files.without_paths(str(error), "It")
        with self.database.transaction():
            if self.database.change(
                "UPDATE objects SET problem = ?1 WHERE id = ?2 AND file = ?3 AND problem != ?1 RETURNING 1",
                *(problem, stored.id, stored.file),
            ):
                self.audit.record("worker", "set aside", stored.examination, uid=stored.uid, problem=problem)

    def reject(self, number: int, problem: str) -> None:
        """Its file goes, and its frames keep their numbers."""
        self.database.change(
            "UPDATE objects SET uid = NULL, file = NULL, rejected = TRUE, problem = ? WHERE id = ?", problem, number
        )

    def rejected(self) -> list[StoredObject]:
        return [
            StoredObject.of(row) for row in self.database.rows("SELECT * FROM objects WHERE problem != '' AND rejected")
        ]

    def bar(self, uid: str, filing: tuple[str, str, str]) -> None:
        """A rejection note has named it. `filing` is its patient's ID, its study's UID and its accession number."""
        self.database.change("INSERT OR IGNORE INTO rejected VALUES (?, ?, ?, ?)", uid, *filing)

    def is_barred(self, uid: str, filing: tuple[str, str, str]) -> bool:
        return bool(
            self.database.row(
                """SELECT 1 FROM rejected WHERE uid = ? AND patient_id = ? AND study_uid = ?
                AND (accession = ?4 OR '' IN (accession, ?4))""",
                *(uid, *filing),
            )
        )

    def delete(self, number: int) -> None:
        self.database.change("DELETE FROM objects WHERE id = ?", number)

    def delete_file(self, number: int) -> None:
        """It may be sent again."""
        self.database.change("UPDATE objects SET file = NULL, problem = '' WHERE id = ?", number)

    def expire(self, before: float) -> None:
        """Give up the received pictures of finished examinations to which nothing has been added since then."""
        with self.database.transaction():
            for row in self.database.change(
                """UPDATE objects SET file = NULL, problem = '' WHERE kind = 'pictures' AND received AND file NOTNULL
                AND examination NOT IN (SELECT examination FROM jobs WHERE state != 'dismissed')
                AND examination NOT IN (SELECT examination FROM objects WHERE added > ?)
                RETURNING examination, uid""",
                before,
            ):
                self.audit.record("node", "deleted an expired object", row["examination"], uid=row["uid"])

    def listed(self) -> set[Path]:
        rows = self.database.rows("SELECT examination, file FROM objects WHERE file NOTNULL")
        return {self.files.of(examination) / file for examination, file in rows}

    def _open(self, stored: StoredObject) -> Examination:
        return open_examination(self.path(stored), self.host())

    def _count(self, stored: StoredObject) -> int:
        """One that cannot be counted was never shown, so no mark counts its frames."""
        if stored.frames is None and stored.file:
            with suppress(EvmError):
                count = sum(clip.count() for clip in self._open(stored).clips)
                self.database.change("UPDATE objects SET frames = ? WHERE id = ?", count, stored.id)
                return count
        return stored.frames or 0

    def _replaces(self, path: Path, known: StoredObject) -> bool:
        """An object that is sent again replaces a copy that is gone, or one that differs and has not proved good."""
        if known.file is None or known.problem:
            return True
        info = self.examinations.info(known.examination)
        indexed = info and any(clip.dicom and clip.dicom.sop_instance_uid == known.uid for clip in info.clips)
        return known.kind == "pictures" and not indexed and not filecmp.cmp(path, self.path(known), shallow=False)

    def _examination_of(self, identity: Identity, received: bool, patient: int | None) -> int:
        assert identity.study
        row = self.database.row("SELECT id, stated FROM examinations WHERE study_uid = ?", identity.study.uid)
        if row is None:
            origin: Literal["received", "added"] = "received" if received else "added"
            return self.examinations.create(origin, identity, patient, dicom=True)
        joint = one_identity([Identity.model_validate_json(row["stated"]), identity], f"Study {identity.study.uid}")
        # Marks may come first, and do not state the body region.
        if joint.study and not (joint.study.region or joint.study.body_part):
            stated = {"region": identity.study.region, "body_part": identity.study.body_part}
            joint = joint.model_copy(update={"study": joint.study.model_copy(update=stated)})
        self.database.change(
            """UPDATE examinations SET identity = iif(identity = stated, ?1, identity), stated = ?1
            WHERE id = ?2 AND stated != ?1""",
            *(joint.model_dump_json(), row["id"]),
        )
        return int(row["id"])

    def _move_in(self, examination: int, path: Path, suffix: str) -> str:
        folder = self.files.of(examination) / "objects"
        folder.mkdir(parents=True, exist_ok=True)
        name = uuid.uuid4().hex + suffix
        shutil.move(path, folder / name)
        flush(folder, *folder.parents[:3])
        return f"{folder.name}/{name}"
