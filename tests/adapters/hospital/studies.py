"""Tiny DICOM studies of the phantom, and the means to hand them to a workspace or a node."""

import math
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

import highdicom
import pydicom

import evm_platform
from evm_adapters.configuration import Configuration
from evm_adapters.dicom.evidence import gather_evidence
from evm_adapters.dicom.marks import write_marks_report
from evm_adapters.dicom.placeholders import derived_uid, new_uid
from evm_adapters.hospital.node.service import receive
from evm_adapters.hospital.workspace.jobs import reporting
from evm_adapters.hospital.workspace.jobs.whole_run import whole_run
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.pacs import connect
from evm_adapters.video.encoding import write_video
from evm_platform.examination import open_examination
from evm_platform.examination.identity import Identity, Patient, Study
from tests.dicom_checks import items

CLIP_FRAMES = 4
NAME, BIRTH_DATE = "Prüfling^Tëst", "19500102"
PATIENT = Patient(id="TEST-1", issuer="TESTING", name=NAME, birth_date=BIRTH_DATE)
METHOD = """
extends = "evm"
views.tries = 0
quality.decide = "frame"
recognition = { learner = "", by = "view", classifier = { name = "nearest", reach = 10, candidates = 2 } }
"""


@dataclass
class Studies:
    """Each examination has one clip for each of the two sites."""

    method: Path
    earlier: list[Path]
    marks: Path
    later: list[Path]
    later_video: Path
    """The first later clip, as an MP4."""
    sites: dict[str, str]
    """Tracking UIDs by name."""
    truth: dict
    """For a clip's number, a frame in it and a site: where the site is."""

    @classmethod
    def write(cls, phantom, folder):
        host = evm_platform.Host.installed(allowed=[])
        (method := folder / "quick.toml").write_text(METHOD)
        film, later = phantom.diagnostic, phantom.surveillance
        earlier = _wrap(film, [mark.frame for mark in film.marks], folder / "earlier", "20250101", host)
        marks = [mark.model_copy(update={"frame": 1 + CLIP_FRAMES * at}) for at, mark in enumerate(film.marks)]
        baseline = evm_platform.index(folder / "earlier", marks, method=method, host=host)
        write_marks_report(baseline, folder / "marks.dcm", host)
        starts = [mark.frame for mark in later.marks]
        truth = {
            (clip, row.frame - start + 1, row.site): row for clip, start in enumerate(starts) for row in later.truth
        }
        clips = _wrap(later, starts, folder / "later", "20260101", host)
        sites = {site.name: site.tracking_uid for site in baseline.sites}
        return cls(method, earlier, folder / "marks.dcm", clips, folder / "later-videos/0.mp4", sites, truth)

    def sites_found(self, report):
        """The names of the sites that a report places in the later study, each of which must be in the right place."""
        clips, found = [pydicom.dcmread(clip).SOPInstanceUID for clip in self.later], set()
        for group in items(report, "Measurement Group"):
            name, uid = (
                items(group, "Tracking Identifier")[0].TextValue,
                items(group, "Tracking Unique Identifier")[0].UID,
            )
            assert uid == self.sites.get(name, uid)
            for point in (item for item in group.ContentSequence if item.ValueType == "SCOORD"):
                image = point.ContentSequence[0].ReferencedSOPSequence[0]
                if image.ReferencedSOPInstanceUID in clips:
                    truth = self.truth[clips.index(image.ReferencedSOPInstanceUID), image.ReferencedFrameNumber, name]
                    assert math.dist(point.GraphicData, (truth.x, truth.y)) < truth.radius
                    found.add(name)
        return found


def _wrap(film, starts, folder, date, host):
    videos = folder.with_name(f"{folder.name}-videos")
    videos.mkdir()
    folder.mkdir()
    for number, start in enumerate(starts):
        write_video(videos / f"{number}.mp4", ((at / 25, film[start - 1 + at]) for at in range(CLIP_FRAMES)), 25)
    study = Study(uid=derived_uid(date), id="1", date=date, time="0900", accession=f"A{date}")
    gather_evidence(open_examination(videos, host), Identity(patient=PATIENT, study=study), folder)
    return sorted(folder.iterdir())


def changed(path, folder, salt=None, **attributes):
    """A copy with other attributes. A salt gives it other UIDs, the same for the same salt, references included."""
    dataset = pydicom.dcmread(path)
    for element in dataset.iterall() if salt else []:
        if element.keyword.endswith("InstanceUID"):
            element.value = derived_uid(salt, element.value)
    dataset.update(attributes)
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    dataset.save_as(copy := folder / f"{uuid.uuid4().hex}.dcm")
    return copy


def deliver(workspace, *paths):
    """As the node does once an object has come in."""
    for path in paths:
        receive(workspace, Path(shutil.copy(path, workspace.files.incoming)), "TEST@127.0.0.1")


def settle(workspace, *paths):
    deliver(workspace, *paths)
    Worker(workspace).drain()


def report_of(workspace, number):
    return pydicom.dcmread(workspace.reports.all(number)[-1].folder / "report.dcm")


def copy_of_video(path, folder, name=None):
    """The same pictures in a file with other bytes."""
    copy = folder / (name or f"{uuid.uuid4().hex}.mp4")
    copy.write_bytes(path.read_bytes() + (24).to_bytes(4) + b"free" + uuid.uuid4().bytes)
    return copy


def rejection_of(paths, folder, code="113038"):
    """A PACS's rejection note, written by highdicom."""
    objects = [pydicom.dcmread(path) for path in paths]
    content = highdicom.ko.KeyObjectSelection(highdicom.sr.CodedConcept(code, "DCM", "A reason"), objects)
    note = highdicom.ko.KeyObjectSelectionDocument(objects, content, new_uid(), 9, new_uid(), 1, "A PACS")
    note.save_as(path := folder / f"{uuid.uuid4().hex}.dcm")
    return path


def rejected_uids(notes):
    """What the rejection notes among some key object selections name."""
    return {
        reference.ReferencedSOPInstanceUID
        for note in notes
        if note.ConceptNameCodeSequence[0].CodeValue in ("113037", "113038")
        for item in note.ContentSequence
        for reference in item.get("ReferencedSOPSequence", [])
    }


def decide_all(workspace, number, accepted=True, site=None):
    for each in workspace.runs.get(number).result.sites:
        for visit in each.visits if site in (None, each.name) else []:
            workspace.reviews.decide(number, each.tracking_uid, visit.best_frame, accepted, "tester")


def sign_report(workspace, number):
    """Once its jobs are done. Gives the signed report."""
    settle(workspace)
    reporting.sign(workspace, number, workspace.reports.current(number).id, "Dr Probe", "tester")
    return workspace.reports.current(number)


def verdicts_in(workspace, number):
    return {site.name: [visit.accepted for visit in site.visits] for site in workspace.runs.get(number).result.sites}


def loaded(workspace, number):
    """Its current run, as reporters get it."""
    return whole_run(workspace, workspace.reconciliation.subject(number))


def looked_for(workspace, number):
    """The names of the sites that have views in its run's own baseline."""
    run = workspace.runs.get(number)
    return run and {site.name for site in loaded(workspace, number).baseline.sites if site.marks}


def sender(port, ae_title="PACS", scheme="dicom", called="EVM", **settings):
    pacs = {"url": f"{scheme}://{called}@127.0.0.1:{port}", "timeout_seconds": 20, **settings}
    return connect(Configuration(ae_title=ae_title, pacs={"node": pacs}))


def write_configuration(studies, port, pacs_url, method=None, **more):
    node = {"port": port, "send_to": "main", "quiet_seconds": 0.5, "retry_seconds": 0.2, "min_free_mb": 0} | more
    lines = [f"method = '{method or studies.method}'", f"pacs.main.url = '{pacs_url}'"]
    Path("evm.toml").write_text("\n".join(lines + [f"node.{key} = {value!r}" for key, value in node.items()]))


def predecessor_of(report):
    for study in report.get("PredecessorDocumentsSequence", []):
        return study.ReferencedSeriesSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID
    return None
