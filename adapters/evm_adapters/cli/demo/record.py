"""A workspace with the demo's patient: three examinations, and what each found."""

from datetime import date, timedelta
from pathlib import Path

from evm_adapters.cli.demo.story import FIRST, SECOND, THIRD, Chapter
from evm_adapters.configuration import Configuration, Pacs, Workstation
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.phantom import Phantom
from evm_adapters.phantom.film import FPS, Film
from evm_adapters.video.encoding import write_video
from evm_platform.base.progress import Progress, silent
from evm_platform.examination.identity import Identity, Patient, Study
from evm_platform.pipeline.mark.marks import read_marks
from evm_platform.registry.host import Host

PATIENT = Patient(id="PHANTOM-1", name="Phantom^Simulated")
BY = "demo"
FRAMES_A_SITE = 30
"""Of the examination between the case's two. It is short, so that the workstation starts soon."""


def demo_workspace(
    phantom: Phantom,
    case: Path,
    folder: Path,
    host: Host,
    method: str = "default",
    pacs: Pacs | None = None,
    progress: Progress = silent,
) -> Workspace:
    """`case` is the phantom's folder. Its later examination is also offered as a live feed, on any free port.

    A worker has yet to index, re-target and report. A workspace that has examinations is left as it is.
    """
    settings = Workstation(port=0, feeds={"Simulated endoscope": f"replay:{case.absolute() / 'surveillance.mp4'}"})
    archives = {"main": pacs} if pacs else {}
    workspace = Workspace(Configuration(workspace=folder, method=method, workstation=settings, pacs=archives), host)
    if not workspace.examinations.all():
        progress("Simulating a third examination", 0, None)
        between = Phantom.model_validate(phantom.model_dump() | {"frames": FRAMES_A_SITE * phantom.sites}).first_run
        _add_examinations(workspace, case, between)
    return workspace


def _add_examinations(workspace: Workspace, case: Path, between: Film) -> None:
    """The first two are marked. In the last, the visits are left for the user to decide, and the report to sign."""
    first = _add(workspace, case / "diagnostic.mp4", FIRST)
    marks = workspace.marks.set(first, FIRST.describing(read_marks(case / "sites.csv")), BY)
    with workspace.files.scratch() as scratch:
        write_video(video := scratch / "between.mp4", ((at / FPS, frame) for at, frame in enumerate(between)), FPS)
        workspace.marks.set(_add(workspace, video, SECOND), SECOND.describing(between.marks), BY)
    third = _add(workspace, case / "surveillance.mp4", THIRD)
    workspace.extents.change(third, THIRD.extent, BY)
    for mark, found in zip(marks, THIRD.sites, strict=False):
        workspace.findings.change(third, mark.tracking_uid or "", found, BY)


def _add(workspace: Workspace, video: Path, chapter: Chapter) -> int:
    day = f"{date.today() - timedelta(chapter.days_ago):%Y%m%d}"
    study = Study(date=day, accession=f"SIM-{day}", description=chapter.description)
    return add_examination(workspace, video, BY, Identity(patient=PATIENT, study=study))
