"""An examination as reporters take it. It cites only DICOM objects that are filed under its own patient."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.overlay import as_named_now
from evm_adapters.hospital.workspace.computed.run_files import read_frames, read_run_baseline
from evm_adapters.hospital.workspace.computed.subjects import Subject
from evm_adapters.hospital.workspace.record.expired import expired_examination
from evm_platform import __version__
from evm_platform.baseline.model import Baseline
from evm_platform.examination.clips import Examination, ExaminationInfo
from evm_platform.examination.identity import Identity
from evm_platform.pipeline.retarget.results import Result, Run, Timings
from evm_platform.stages.method import plugins_of


def whole_run(workspace: Workspace, subject: Subject) -> Run:
    own, run, examinations = subject.examination, subject.run, workspace.examinations
    citable = workspace.outbox.citable(own)
    if run:
        baseline, frames = read_run_baseline(run.folder, workspace.host), read_frames(run.folder)
        baseline, frames = as_named_now(subject.record, subject.overlay.site_numbers, baseline, frames)
        baseline = _dated(subject.compared_with, _baseline_citing(citable, baseline))
        result = run.result.model_copy(update={"baseline": baseline.reported.examination})
        pictures = workspace.baselines.pictures(own.id, subject.pictured) | workspace.runs.best_frames(run)
    else:
        baseline, frames = replace(workspace.baselines.read(own.id).contents, sites=[]), []
        result = subject.overlay.over(_without_a_search(baseline))
        decided = {each.moment.number: workspace.verdicts.picture(each) for each in subject.record.verdicts[own.id]}
        pictures = {
            number: baseline.key_frames[number] for number in subject.pictured & baseline.key_frames.keys()
        } | decided
    info = _citing(citable, examinations.as_people_know_it(own, result.examination))
    whole = expired_examination(info) if own.expired else examinations.open(own.id)
    examination = Examination(whole.clips[: len(info.clips)], whole.location)
    examination.info = info
    facts = {"patient_id": own.identity.patient and own.identity.patient.id, "examination": info}
    return Run(result.model_copy(update=facts), own.identity, baseline, examination, frames, pictures)


def _without_a_search(own: Baseline) -> Result:
    return Result(
        evm_version=__version__,
        created=datetime.now().astimezone(),
        patient_id=None,
        method=own.method.name,
        parameters=own.method.recipe(),
        plugins=plugins_of(own.method),
        baseline_sha256="",
        baseline=None,
        examination=own.examination,
        sites=[],
        dropped_frames=0,
        timings=Timings(seconds=0, frame_ms_median=0, frame_ms_p95=0),
    )


def _citing(uids: Collection[str], info: ExaminationInfo) -> ExaminationInfo:
    """Any other object counts as plain video: it is wrapped anew or, as an earlier picture, not cited."""
    clips = [
        clip if clip.dicom and clip.dicom.sop_instance_uid in uids else clip.model_copy(update={"dicom": None})
        for clip in info.clips
    ]
    return info.model_copy(update={"clips": clips})


def _dated(dates: Mapping[str, str], baseline: Baseline) -> Baseline:
    def dated(identity: Identity, info: ExaminationInfo) -> Identity:
        if identity.study is None or info.location not in dates:
            return identity
        return identity.model_copy(update={"study": identity.study.model_copy(update={"date": dates[info.location]})})

    history = [
        past.model_copy(update={"identity": dated(past.identity, past.examination)}) for past in baseline.history
    ]
    return replace(baseline, identity=dated(baseline.identity, baseline.examination), history=history)


def _baseline_citing(uids: Collection[str], baseline: Baseline) -> Baseline:
    original = baseline.original and _baseline_citing(uids, baseline.original)
    return replace(baseline, examination=_citing(uids, baseline.examination), original=original)
