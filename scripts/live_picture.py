"""Takes docs/images/workstation.png: the live screen, with the second of a simulated patient's sites in view."""

import re
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.phantom import Phantom
from evm_platform.examination.identity import Identity, Patient, Study
from tests.adapters.hospital.workstation.rig import browsing, button, served

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "workstation.png"
PHANTOM = Phantom(frames=500, sites=4, size=(800, 600), spoilt=0.05)
SITES = [
    {"site": "Upper tongue", "distance_cm": 33, "clock": 1, "histology": "low-grade dysplasia"},
    {"site": "Nodule", "distance_cm": 35, "clock": 5, "histology": "intestinal metaplasia"},
    {"site": "Island", "distance_cm": 37, "clock": 8},
    {"site": "Junction", "distance_cm": 39, "clock": 11},
]
IDENTITY = Identity(patient=Patient(id="PHANTOM-1", name="Phantom^Simulated"), study=Study(date="20260310"))
BY = "demo"


def main(folder: Path) -> None:
    case = PHANTOM.write(folder / "case")
    feeds = {"Simulated": f"replay:{case / 'surveillance.mp4'}"}
    workspace = Workspace(Configuration(workspace=folder / "workspace", workstation={"feeds": feeds}))
    earlier = add_examination(workspace, case / "diagnostic.mp4", BY, IDENTITY)
    marks = [mark.model_copy(update=site) for mark, site in zip(PHANTOM.diagnostic.marks, SITES, strict=True)]
    workspace.marks.set(earlier, marks, BY)
    Worker(workspace).drain()
    with served(workspace) as address, browsing(address) as page:
        page.set_viewport_size({"width": 1600, "height": 900})
        page.get_by_role("link", name="New live examination").click()
        page.wait_for_selector(".person :checked")
        button(page, "Start and record").click()
        expect(page.locator(".cue")).to_have_text(re.compile("In view.*Nodule"), timeout=30_000)
        page.wait_for_timeout(1000)
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
