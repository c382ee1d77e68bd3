"""The endomicroscopy clip that a site keeps. It goes by the tracking UID, so it outlives a change of name."""

from pathlib import Path

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.examinations import StoredExamination
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush
from evm_platform.examination import open_examination
from evm_platform.examination.identity import same_patient


class SiteClips:
    """Each examination has its own clip of a site, since the tissue may have changed between them."""

    def __init__(self, workspace: Workspace, stored: StoredExamination) -> None:
        self._workspace, self._stored = workspace, stored
        self.names = {mark.tracking_uid or "": mark.site for mark in workspace.marks.with_visits(stored.id)}

    def find(self, uid: str) -> Path | None:
        return next(self._folder(uid).glob("clip*"), None)

    def get(self, uid: str) -> Path:
        if (clip := self.find(uid)) is None:
            raise EvmError("This site keeps no clip yet. Choose a file.")
        return clip

    def keep(self, uid: str, upload: Path, by: str) -> Path:
        """A clip that names its patient must be of this one."""
        identity = open_examination(upload, self._workspace.host).identity
        if identity.patient:
            same_patient(self._stored.identity, identity)
        old, new = self.find(uid), self._folder(uid) / f"clip{upload.suffix}"
        new.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        upload.chmod(0o600)
        flush(upload.replace(new), new.parent)
        if old and old != new:
            old.unlink()
        self._workspace.audit.record(by, "kept a site's clip", self._stored.id, site=uid)
        return new

    def _folder(self, uid: str) -> Path:
        if uid not in self.names:
            raise EvmError("The examination has no such site. Reload the page.")
        return self._workspace.examinations.folder(self._stored.id) / "workstation" / "clips" / uid
