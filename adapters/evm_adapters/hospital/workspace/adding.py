"""Examinations that people add: from a file, from a folder, or recorded live."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evm_adapters.dicom.header import identity_of
from evm_adapters.dicom.marks import holds_marks
from evm_adapters.dicom.objects import reading
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.corrections.filing import Filing, with_date
from evm_adapters.hospital.workspace.record.examinations import When
from evm_adapters.hospital.workspace.record.objects import content_of
from evm_adapters.pacs.files import dicom_files_in, read_header
from evm_platform.base.errors import EvmError
from evm_platform.base.files import sha256_of
from evm_platform.examination import open_examination
from evm_platform.examination.clips import Examination
from evm_platform.examination.identity import Identity, Study


def add_examination(
    workspace: Workspace,
    path: Path,
    by: str,
    identity: Identity | None = None,
    *,
    patient: int | None = None,
    when: When | None = None,
    name: str = "",
) -> int:
    """Keep a copy of a file or a folder; what lies in the workspace's `incoming` is moved instead.

    `identity` and `when` are for a source that states none. `patient` is the record that a person chose: a typed ID
    alone makes a new one. `name` is what people call the file. DICOM objects join the examination of their study.
    """
    source = open_examination(path, workspace.host)
    own, given = source.identity, identity or Identity()
    if own.patient and given.patient and not own.patient.may_be(given.patient):
        conflict = own.patient.conflict(given.patient)
        raise EvmError(f"The file belongs to another patient ({conflict}). Check the file and the patient.")
    files = [clip.path for clip in source.clips if clip.path]
    if source.live or not files:
        raise EvmError(f"{path} is no file and no folder. Record it first.")
    if all(clip.dicom for clip in source.clips):
        if path.is_dir():
            files += [file for file in dicom_files_in([path]) if file not in files and _holds_marks_on(file, source)]
        examination = _add_dicom(workspace, files, own, with_date(given, when), patient, when, by)
    else:
        names = [name] if name and len(files) == 1 else [file.name for file in files]
        content = content_of([sha256_of(file) for file in files])
        with _taken(workspace, files) as taken, workspace.database.transaction():
            if twins := workspace.objects.with_content(content):
                raise _already_added(twins[0].examination)
            known = Identity(patient=own.patient or given.patient, study=given.study or own.study)
            examination = workspace.examinations.create("added", with_date(known, when), patient, when)
            workspace.objects.add_file(examination, taken[0].parent if path.is_dir() else taken[0], names, content, by)
    workspace.objects.place_pictures(examination)
    return examination


@contextmanager
def live_examination(
    workspace: Workspace, identity: Identity, by: str, patient: int | None = None
) -> Iterator[tuple[int, Path]]:
    """A new examination, and the empty MPEG-TS file to record it into. Give `runs.add` its run inside the block.

    It is indexed once the block ends, or this process dies. One with nothing recorded is dropped.
    """
    with workspace.files.scratch() as scratch, workspace.database.transaction():
        (empty := Path(scratch, "recording.ts")).touch(mode=0o600)
        examination = workspace.examinations.create("live", with_date(identity, When.now()), patient)
        recording = workspace.objects.add_file(examination, empty, ["Live recording"], None, by)
        lock = workspace.files.lock(examination, "index")
        lock.acquire()
    try:
        yield examination, recording
    finally:
        if not recording.stat().st_size:
            with workspace.corrections.correcting(by) as work:
                stored = workspace.examinations.get(examination)
                workspace.corrections.delete(work, stored)
                work.follow([stored.patient])
        lock.release()


def _add_dicom(
    workspace: Workspace,
    files: list[Path],
    own: Identity,
    given: Identity,
    patient: int | None,
    when: When | None,
    by: str,
) -> int:
    """Objects that name no patient are added as they are, and then filed under the one that is given."""
    headers = [read_header(file) for file in files]
    if any(workspace.rejections.has_rejected(str(each.SOPInstanceUID), identity_of(each)) for each in headers):
        raise EvmError("The PACS has withdrawn these pictures with a rejection note. Add the corrected ones.")
    chosen = patient if own.patient else None
    known = [workspace.objects.with_uid(str(header.SOPInstanceUID)) for header in headers]
    with _taken(workspace, files) as taken, workspace.database.transaction():
        for copy, header in zip(taken, headers, strict=True):
            number = workspace.objects.add_dicom(copy, header, by, received=False, patient=chosen)
        if all(each and each == workspace.objects.get(each.id) for each in known):
            raise _already_added(number)
        stored = workspace.examinations.get(number)
        when = None if stored.dated else when
        if stored.identity.patient is None and (given.patient or patient):
            order = (given.study or Study()).model_dump(exclude_defaults=True)
            study = stored.study.model_copy(update={"uid": "", "id": "", "accession": ""} | order)
            identity = Identity(patient=given.patient, study=study) if given.patient else stored.identity
            record = patient or workspace.patients.recognise(given.patient)
            workspace.corrections.refile(Filing(stored, record, identity, when), by)
        elif when:
            workspace.corrections.refile(Filing(stored, stored.patient, stored.identity, when), by)
    return number


@contextmanager
def _taken(workspace: Workspace, files: list[Path]) -> Iterator[list[Path]]:
    """The files in a scratch folder of the workspace, numbered in order."""
    with workspace.files.scratch() as scratch:
        taken = [Path(scratch, f"{number:06}{file.suffix}") for number, file in enumerate(files, 1)]
        for file, copy in zip(files, taken, strict=True):
            take = shutil.move if file.resolve().is_relative_to(workspace.files.incoming.resolve()) else shutil.copyfile
            take(file, copy)
        yield taken


def _already_added(examination: int) -> EvmError:
    return EvmError(f"Already added, as examination {examination}. If that is misfiled, correct it there.")


def _holds_marks_on(path: Path, source: Examination) -> bool:
    header, study = read_header(path), source.identity.study
    with reading(path, "DICOM"):
        return study is not None and header.StudyInstanceUID == study.uid and holds_marks(header)
