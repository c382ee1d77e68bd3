"""Takes docs/images/patient.jpg: the demo's patient on the workstation, once every visit has been accepted."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect

from evm_adapters.cli.demo.job import CASE, PATIENTS
from evm_adapters.cli.demo.record import BY, demo_workspace
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_platform import Host
from tests.adapters.hospital.workstation.rig import browsing, go_to, served

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "patient.jpg"
WIDTH, HEIGHT = 1400, 1250


def accept_all(workspace: Workspace, examination: int) -> None:
    run = workspace.runs.get(examination)
    for site in run.result.sites if run else []:
        for visit in site.visits:
            workspace.reviews.decide(examination, site.tracking_uid, visit.best_frame, True, BY)


def main(folder: Path) -> None:
    phantom = PATIENTS[CASE]
    workspace = demo_workspace(phantom, phantom.write(folder / CASE), folder / "workspace", Host.installed())
    Worker(workspace).drain()
    examinations = workspace.examinations.all()
    accept_all(workspace, examinations[-1].id)
    Worker(workspace).drain()
    with served(workspace) as address, browsing(address) as page:
        page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
        page.add_style_tag(content=":root { font-size: 15.5px; }")  # It would grow with the tall window.
        go_to(page, "patient/1")
        expect(page.locator(".history .marker")).to_have_count(len(examinations) * phantom.sites)
        table = page.locator(".history").bounding_box()
        shown = {"x": 0, "y": 0, "width": WIDTH, "height": table["y"] + table["height"]}
        page.screenshot(path=PICTURE, clip=shown, quality=85)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
