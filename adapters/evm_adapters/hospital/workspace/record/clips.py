"""The endomicroscopy clip that a site keeps. Each examination has its own, since the tissue may have changed."""

import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.record.entries import Entries
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.patients import Patients
from evm_adapters.hospital.workspace.record.sites import Sites
from evm_adapters.hospital.workspace.store.database import Database
from evm_adapters.hospital.workspace.store.files import Files
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush
from evm_platform.examination import open_examination
from evm_platform.examination.identity import Identity
from evm_platform.registry.host import Host

_COLUMNS = ("id", "examination", "site", "uid", "own_uid", "field_of_view")
_SELECT = """
    SELECT clips.id, examination, site, kept.uid, sites.uid AS own_uid, file, field_of_view
    FROM clips JOIN sites ON sites.id = site JOIN sites kept ON kept.id = coalesce(sites.joined_to, sites.id)
    WHERE {} = ? AND superseded ISNULL ORDER BY sites.id = kept.id, clips.id
"""


@dataclass(frozen=True)
class StoredClip:
    id: int
    examination: int
    site: int
    uid: str
    own_uid: str
    """That of the site which keeps it, and which may since have been joined to another."""
    path: Path
    field_of_view: float | None
    """In micrometres, if someone gave it."""


@dataclass(frozen=True)
class Clips:
    database: Database
    audit: Audit
    files: Files
    host: Callable[[], Host]
    patients: Patients
    examinations: Examinations
    entries: Entries
    sites: Sites

    def of_patient(self, patient: int) -> list[StoredClip]:
        """Of two sites that have been joined, the clip of the one that was kept comes last."""
        return self._where("sites.patient", patient)

    def of_examination(self, examination: int) -> dict[str, StoredClip]:
        """By the tracking UID of the site that keeps each."""
        return {clip.own_uid: clip for clip in self._where("examination", examination)}

    def get(self, examination: int, uid: str) -> StoredClip:
        if (clip := self.of_examination(examination).get(uid)) is None:
            raise EvmError("This site keeps no clip yet. Choose a file.")
        return clip

    def listed(self) -> set[Path]:
        """Superseded ones too."""
        return {self.files.folder / file for (file,) in self.database.rows("SELECT file FROM clips")}

    def check_patient(self, examination: int, clip: Identity) -> None:
        """A clip that names its patient must be of this one."""
        record = self.patients.get(self.examinations.patient_of(examination))
        if clip.patient and not record.may_be(clip.patient):
            raise EvmError(f"The clip is of patient '{clip.patient.id}', so the two belong to different patients.")

    def keep(self, examination: int, uid: str, upload: Path, by: str, field_of_view: float | None = None) -> Path:
        """Move a file from `incoming`. It takes the last clip's place only if it can be read to its end."""
        clip = open_examination(upload, self.host())
        self.check_patient(examination, clip.identity)
        deque(clip.frames(), 0)
        (folder := self.files.folder / "clips").mkdir(mode=0o700, exist_ok=True)
        path = folder / f"{uuid.uuid4().hex}{upload.suffix}"
        upload.chmod(0o600)
        flush(upload)
        with self.database.transaction():
            site = self.sites.get(self.examinations.patient_of(examination), uid)
            flush(upload.replace(path), folder, self.files.folder)
            self._store(examination, site.id, path, field_of_view, by)
            self.audit.record(by, "kept a site's clip", examination, site=uid)
        return path

    def set_field_of_view(self, examination: int, uid: str, field_of_view: float | None, by: str) -> None:
        with self.database.transaction():
            clip = self.get(examination, uid)
            if field_of_view != clip.field_of_view:
                self._store(examination, clip.site, clip.path, field_of_view, by)
                self.audit.record(by, "gave a clip's field of view", examination, site=uid)

    def remove(self, examination: int, uid: str, by: str) -> None:
        with self.database.transaction():
            self.entries.supersede("clips", [self.get(examination, uid).id], by)
            self.audit.record(by, "removed a site's clip", examination, site=uid)

    def _store(self, examination: int, site: int, path: Path, field_of_view: float | None, by: str) -> None:
        self.entries.supersede_where("clips", by, "examination = ? AND site = ?", examination, site)
        file = self.files.relative(path)
        self.database.insert("clips", examination=examination, site=site, file=file, field_of_view=field_of_view)

    def _where(self, whose: str, value: int) -> list[StoredClip]:
        return [
            StoredClip(**{column: row[column] for column in _COLUMNS}, path=self.files.folder / row["file"])
            for row in self.database.rows(_SELECT.format(whose), value)
        ]
