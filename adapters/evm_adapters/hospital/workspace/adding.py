"""Examinations that people add: from a file, from a folder, or recorded live."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evm_adapters.dicom.marks import holds_marks
from evm_adapters.dicom.objects import reading
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.pacs.files import dicom_files_in, read_header
from evm_platform.base.errors import EvmError
from evm_platform.examination import open_examination
from evm_platform.examination.clips import Examination
from evm_platform.examination.identity import Identity


def add_examination(workspace: Workspace, path: Path, by: str, identity: Identity | None = None) -> int:
    """Keep a copy of a file or a folder; what lies in the workspace's `incoming` is moved instead.

    `identity` is for a source that names no patient. DICOM objects join the examination of their study.
    """
    source = open_examination(path, workspace.host)
    own, given = source.identity.patient, identity.patient if identity else None
    if own and given and (conflict := own.conflict(given)):
        raise EvmError(f"The file belongs to another patient ({conflict}). Check the file and the patient.")
    if own or identity is None:
        identity = source.identity
    elif source.identity.study:
        identity = Identity(patient=given, study=source.identity.study)
    files = [clip.path for clip in source.clips if clip.path]
    if source.live or not files:
        raise EvmError(f"{path} is no file and no folder. Record it first.")
    wrapped = all(clip.dicom for clip in source.clips)
    if wrapped and path.is_dir():
        files += [file for file in dicom_files_in([path]) if file not in files and _holds_marks_on(file, source)]
    take = shutil.move if path.resolve().is_relative_to(workspace.incoming.resolve()) else shutil.copyfile
    with tempfile.TemporaryDirectory(dir=workspace.incoming) as scratch:
        taken = [Path(scratch, f"{number:06}{file.suffix}") for number, file in enumerate(files, 1)]
        for file, copy in zip(files, taken, strict=True):
            take(file, copy)
        with workspace.database.transaction():
            if wrapped:
                for copy in taken:
                    examination = workspace.objects.add_dicom(copy, read_header(copy), identity, by, received=False)
            else:
                examination = workspace.examinations.create("added", identity)
                workspace.objects.add_file(examination, Path(scratch) if path.is_dir() else taken[0], by)
    workspace.objects.place_pictures(examination)
    return examination


@contextmanager
def live_examination(workspace: Workspace, identity: Identity, by: str) -> Iterator[tuple[int, Path]]:
    """A new examination, and the empty MPEG-TS file to record it into. Give `runs.add` its run inside the block.

    It is indexed once the block ends, or this process dies. One with nothing recorded is dropped.
    """
    with tempfile.TemporaryDirectory(dir=workspace.incoming) as scratch, workspace.database.transaction():
        (empty := Path(scratch, "recording.ts")).touch(mode=0o600)
        examination = workspace.examinations.create("live", identity)
        recording = workspace.objects.add_file(examination, empty, by)
        lock = workspace.examinations.lock(examination, "index")
        lock.acquire()
    try:
        yield examination, recording
    finally:
        if not recording.stat().st_size:
            with workspace.database.transaction():
                for table in ("jobs", "marks", "objects"):
                    workspace.database.rows(f"DELETE FROM {table} WHERE examination = ?", examination)
                workspace.database.rows("DELETE FROM examinations WHERE id = ?", examination)
                workspace.audit.record(by, "dropped an empty recording", examination)
            shutil.rmtree(workspace.examinations.folder(examination))
        lock.release()


def _holds_marks_on(path: Path, source: Examination) -> bool:
    header, study = read_header(path), source.identity.study
    with reading(path, "DICOM"):
        return study is not None and header.StudyInstanceUID == study.uid and holds_marks(header)
