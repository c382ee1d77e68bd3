"""The workstation, filled with a simulated patient."""

from datetime import date, timedelta
from pathlib import Path

from evm_adapters.configuration import Configuration, Workstation
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workstation.server import serve
from evm_platform.examination.identity import Identity, Patient, Study
from evm_platform.pipeline.mark.marks import read_marks
from evm_platform.registry.host import Host

PATIENT = Patient(id="PHANTOM-1", name="Phantom^Simulated")
BY = "demo"


def serve_case(case: Path, folder: Path, host: Host, method: str = "default") -> None:
    """On any free port, until Ctrl-C. The later examination is also offered as a live feed."""
    settings = Workstation(port=0, feeds={"Simulated endoscope": f"replay:{case.absolute() / 'surveillance.mp4'}"})
    workspace = Workspace(Configuration(workspace=folder, method=method, workstation=settings), host)
    if not workspace.examinations.all():
        add_case(workspace, case)
    serve(workspace)


def add_case(workspace: Workspace, case: Path) -> None:
    """Both examinations, and the earlier one's marks. The worker then indexes, re-targets and reports."""
    for name, days_ago in (("diagnostic", 365), ("surveillance", 0)):
        study = Study(date=f"{date.today() - timedelta(days_ago):%Y%m%d}", description=f"Simulated {name} examination")
        identity = Identity(patient=PATIENT, study=study)
        examination = add_examination(workspace, case / f"{name}.mp4", BY, identity)
        if name == "diagnostic":
            workspace.marks.set(examination, read_marks(case / "sites.csv"), BY)
