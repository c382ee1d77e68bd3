"""An examination's files. Their names are random, so nothing that a sender writes becomes a path."""

import filecmp
import shutil
import sqlite3
import time
import uuid
from pathlib import Path

from pydicom import Dataset

from evm_adapters.hospital.workspace.part import Part
from evm_adapters.pacs.files import is_document, sort_key
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush
from evm_platform.examination import open_examination
from evm_platform.examination.identity import Identity, one_identity


class Objects(Part):
    def add_dicom(self, path: Path, header: Dataset, identity: Identity, by: str, *, received: bool) -> int:
        """Move pictures or marks from `incoming` into their study's examination. They are on disk on return."""
        uid, study_uid = str(header.SOPInstanceUID), str(header.StudyInstanceUID)
        kind = "marks" if is_document(header) else "pictures"
        flush(path)
        with self._database.transaction():
            examination = self._examination_of(study_uid, identity, received)
            known = self._database.row("SELECT * FROM objects WHERE uid = ?", uid)
            if known and known["examination"] != examination:
                raise EvmError(f"Object {uid} is already part of another study. Correct it at its source.")
            if known and not self._replaces(path, known):
                self._audit.record(by, "ignored a repeat", examination, uid=uid)
                return examination
            size, file = path.stat().st_size, self._move_in(examination, path, ".dcm")
            self._database.rows(
                """INSERT INTO objects (examination, uid, kind, file, sort_key, received, added)
                VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET file = excluded.file, added = excluded.added,
                    position = iif(problem = '', position, NULL), problem = ''""",
                *(examination, uid, kind, file, sort_key(header), received, time.time()),
            )
            if kind == "marks":
                # Newer marks that came first are applied again, so that the newest win in any order of arrival.
                self._database.rows(
                    "UPDATE objects SET position = NULL WHERE examination = ? AND kind = 'marks' AND sort_key > ?",
                    *(examination, sort_key(header)),
                )
            self._audit.record(by, "received" if received else "added", examination, uid=uid, kind=kind, bytes=size)
            quiet = self._workspace.configuration.node.quiet_seconds if received else 0
            self._jobs.request(examination, "index", quiet)
        return examination

    def add_file(self, examination: int, path: Path, by: str) -> Path:
        """Move a file or a folder that is not DICOM from `incoming` into an examination that has nothing else."""
        flush(path, *(path.iterdir() if path.is_dir() else []))
        suffix = path.suffix.lower() if path.is_file() and path.suffix[1:].isalnum() else ""
        with self._database.transaction():
            file = self._move_in(examination, path, suffix)
            self._database.rows(
                """INSERT INTO objects (examination, kind, file, sort_key, position, received, added)
                VALUES (?, 'pictures', ?, '', 1, FALSE, ?)""",
                *(examination, file, time.time()),
            )
            self._audit.record(by, "added", examination, kind="pictures")
            self._jobs.request(examination, "index")
        return self._workspace.examinations.folder(examination) / file

    def paths(self, examination: int) -> list[Path]:
        """The pictures that are in use, in the order of their frames."""
        rows = self._database.rows(
            "SELECT * FROM objects WHERE examination = ? AND kind = 'pictures' AND position ORDER BY position",
            examination,
        )
        if self.expired(examination):
            raise EvmError("The retention limit has deleted this examination's pictures. Send the study again.")
        return [self._path(row) for row in rows]

    def place_pictures(self, examination: int) -> None:
        """Put new pictures behind those in use. One that cannot be read is set aside until it is sent again."""
        for row in self._new(examination, "pictures"):
            try:
                next(open_examination(self._path(row), self._workspace.host).frames())
            except EvmError as error:
                self.set_aside(row["id"], str(error).replace(str(self._path(row)), "It"))
            else:
                self.take_into_use(row["id"])

    def new_marks(self, examination: int) -> dict[int, Path]:
        """The reports of marks that have not been read yet, oldest first, by their number."""
        return {row["id"]: self._path(row) for row in self._new(examination, "marks")}

    def take_into_use(self, number: int) -> None:
        self._database.rows(
            """UPDATE objects SET problem = '', position = (
                SELECT 1 + coalesce(max(position), 0) FROM objects other WHERE other.examination = objects.examination
            ) WHERE id = ? AND position IS NULL""",
            number,
        )

    def set_aside(self, number: int, problem: str) -> None:
        with self._database.transaction():
            for row in self._database.rows(
                "UPDATE objects SET problem = ?1 WHERE id = ?2 AND problem != ?1 RETURNING *", problem, number
            ):
                self._audit.record("worker", "set aside", row["examination"], uid=row["uid"], problem=problem)

    def problems(self, examination: int) -> list[str]:
        rows = self._database.rows("SELECT * FROM objects WHERE examination = ? AND position ISNULL", examination)
        return [f"object {row['uid']} is set aside: {row['problem']}" for row in rows if row["problem"]]

    def dismiss(self, examination: int) -> None:
        self._database.rows("UPDATE objects SET position = 0 WHERE examination = ? AND problem != ''", examination)

    def expire(self, before: float) -> None:
        """Give up the received pictures of finished examinations to which nothing has been added since then."""
        with self._database.transaction():
            for row in self._database.rows(
                """UPDATE objects SET file = NULL, problem = '' WHERE kind = 'pictures' AND received AND file NOTNULL
                AND examination NOT IN (SELECT examination FROM jobs)
                AND examination NOT IN (SELECT examination FROM objects WHERE added > ?)
                RETURNING examination, uid""",
                before,
            ):
                self._audit.record("node", "deleted an expired object", row["examination"], uid=row["uid"])

    def expired(self, examination: int) -> bool:
        return bool(
            self._database.row("SELECT 1 FROM objects WHERE examination = ? AND position AND file ISNULL", examination)
        )

    def delete_unlisted(self) -> None:
        """Delete the files that have expired, were replaced, or were never acknowledged."""
        for row in self._database.rows("SELECT id FROM examinations"):
            # A file is moved in and listed in one transaction, so none is on its way while this one lasts.
            with self._database.transaction():
                rows = self._database.rows("SELECT * FROM objects WHERE examination = ? AND file NOTNULL", row["id"])
                present = self._workspace.examinations.folder(row["id"]).glob("objects/*.dcm")
                unlisted = set(present) - {self._path(each) for each in rows}
            for path in unlisted:
                path.unlink()

    def note_own(self, uid: str) -> None:
        self._database.rows("INSERT OR IGNORE INTO own_objects VALUES (?)", uid)

    def is_own(self, uid: str) -> bool:
        """Whether this workspace made the object and sent it out."""
        return self._database.row("SELECT 1 FROM own_objects WHERE uid = ?", uid) is not None

    def _replaces(self, path: Path, known: sqlite3.Row) -> bool:
        """An object that is sent again replaces a copy that is gone, or one that differs and has not proved good."""
        if known["file"] is None or known["problem"]:
            return True
        info = self._workspace.examinations.info(known["examination"])
        indexed = info and any(clip.dicom and clip.dicom.sop_instance_uid == known["uid"] for clip in info.clips)
        return known["kind"] == "pictures" and not indexed and not filecmp.cmp(path, self._path(known), shallow=False)

    def _new(self, examination: int, kind: str) -> list[sqlite3.Row]:
        return self._database.rows(
            """SELECT * FROM objects WHERE examination = ? AND kind = ? AND position ISNULL AND file NOTNULL
            ORDER BY sort_key""",
            examination,
            kind,
        )

    def _path(self, row: sqlite3.Row) -> Path:
        return self._workspace.examinations.folder(row["examination"]) / row["file"]

    def _examination_of(self, study_uid: str, identity: Identity, received: bool) -> int:
        row = self._database.row("SELECT id, identity FROM examinations WHERE study_uid = ?", study_uid)
        if row is None:
            return self._workspace.examinations.create("received" if received else "added", identity, study_uid)
        known = Identity.model_validate_json(row["identity"])
        joint = one_identity([known, identity], f"Study {study_uid}")
        # Marks may come first, and do not state the body region.
        if joint.study and identity.study and not (joint.study.region or joint.study.body_part):
            stated = {"region": identity.study.region, "body_part": identity.study.body_part}
            joint = joint.model_copy(update={"study": joint.study.model_copy(update=stated)})
        self._database.rows("UPDATE examinations SET identity = ? WHERE id = ?", joint.model_dump_json(), row["id"])
        return int(row["id"])

    def _move_in(self, examination: int, path: Path, suffix: str) -> str:
        folder = self._workspace.examinations.folder(examination) / "objects"
        folder.mkdir(parents=True, exist_ok=True)
        name = uuid.uuid4().hex + suffix
        shutil.move(path, folder / name)
        flush(folder, *folder.parents[:3])
        return f"{folder.name}/{name}"
