"""The list, a patient's screen and `evm node status`, in a workspace of 5,000 examinations."""

import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import Page
from workstation import opened

from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.corrections.filing import typed_date, typed_patient
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.phantom import Phantom
from evm_platform.examination.identity import Identity
from evm_platform.pipeline.mark.marks import Mark

EXAMINATIONS, REPEATS, BY = 5000, 7, "benchmark"
USUAL, LONG = (4, 5), (15, 50)
"""A patient's examinations and sites."""
COPIED = (
    *("patients", "identifiers", "examinations", "objects", "baselines", "standings"),
    *("sites", "marks", "verdicts", "findings", "runs", "reports"),
)
NUMBERS, STRIDE = ("patient", "examination", "site", "run", "finding"), 100
TIME_OPENING = """([screen, shown]) => new Promise((resolve) => {
    const started = performance.now();
    const done = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
    const watch = new MutationObserver(() => document.querySelector(shown) && (watch.disconnect(), done()));
    watch.observe(document.body, { childList: true, subtree: true });
    location.hash = `#/${screen}`;
})"""
LAST_REQUEST = """(path) => performance.getEntriesByType("resource").findLast((each) => each.name.includes(path))"""


def add_patient(workspace: Workspace, folder: Path, name: str, years: int, sites: int) -> int:
    """Each examination is one still. Every visit is accepted, and every site has details in each."""
    still, random = Phantom(seed=sites, frames=100, size=(640, 480)).diagnostic[50], np.random.default_rng(0)
    points = random.uniform((220, 100), (460, 380), (sites, 2))
    identity, patient = Identity(patient=typed_patient(name, f"Simulated, {name}")), None
    for year in range(years):
        cv2.imwrite(path := str(folder / f"{name}-{year}.png"), np.roll(still[..., ::-1], year, axis=1))
        when = typed_date(f"{2010 + year}-03-01")
        number = add_examination(workspace, Path(path), BY, identity, patient=patient, when=when)
        patient = workspace.examinations.patient_of(number)
        if not year:
            marks = [Mark(site=f"site {at}", frame=1, x=x, y=y) for at, (x, y) in enumerate(points, 1)]
            workspace.marks.set(number, marks, BY)
        Worker(workspace).drain()
        with workspace.database.transaction():
            review(workspace, number, patient)
    Worker(workspace).drain()
    assert patient
    return patient


def review(workspace: Workspace, examination: int, patient: int) -> None:
    for found in run.result.sites if (run := workspace.runs.get(examination)) else []:
        for visit in found.visits:
            workspace.reviews.decide(examination, found.tracking_uid, visit.best_frame, True, BY)
    for at, site in enumerate(workspace.sites.of_patient(patient)):
        details = {"distance_cm": 30 + at % 10, "clock": 1 + at % 12, "organ": "oesophagus", "histology": "LGD"}
        workspace.findings.change(examination, site.uid, details | {"next_surveillance": "1 year"}, BY)


def multiply(database: Path, copies: int) -> None:
    """Copies the one patient's rows under other numbers. Lists read no files, so those are not copied."""
    with closing(sqlite3.connect(database)) as connection, connection:
        for table in COPIED:
            columns = [row[1] for row in connection.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(_copy_of(table, column) for column in columns)
            connection.execute(
                f"""WITH RECURSIVE copies(copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE copy < ?)
                INSERT INTO {table} SELECT {values} FROM {table}, copies""",
                (copies,),
            )


def _copy_of(table: str, column: str) -> str:
    if (table, column) in (("identifiers", "id"), ("reports", "uid"), ("objects", "content")):
        return f"{column} || '.' || copy"
    return f"{column} + {STRIDE} * copy" if column in ("id", *NUMBERS) else column


def median(measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(REPEATS))


def opening(page: Page, screen: str, shown: str) -> float:
    page.evaluate("location.hash = '#/audit'")
    page.wait_for_selector(shown, state="detached")
    page.wait_for_timeout(500)
    return page.evaluate(TIME_OPENING, [screen, shown])


def asking_again(page: Page, path: str) -> float:
    page.evaluate("performance.clearResourceTimings()")
    page.wait_for_function(LAST_REQUEST, arg=path)
    return page.evaluate(f"(path) => ({LAST_REQUEST})(path).duration", path)


def status(folder: Path) -> float:
    evm, started = [sys.executable, "-c", "from evm_adapters.cli.main import main; main()"], time.perf_counter()
    subprocess.run([*evm, "node", "status"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def measure(workspace: Workspace, long: int) -> None:
    screens = {
        "The list": ("examinations", ".patients a[href*='patient/']", "api/examinations?"),
        "A patient with {} examinations of {} sites".format(*USUAL): ("patient/1", ".history tr", "api/patients/1?"),
        "One with {} of {}".format(*LONG): (f"patient/{long}", ".history tr", f"api/patients/{long}?"),
    }
    print("| Screen | Until it is drawn | Asking again, with no change |\n|---|---|---|")
    with opened(workspace) as (page, _):
        page.wait_for_selector("nav a")
        for name, (screen, shown, path) in screens.items():
            first = median(lambda screen=screen, shown=shown: opening(page, screen, shown))
            again = median(lambda path=path: asking_again(page, path))
            print(f"| {name} | {first:.0f} ms | {again:.0f} ms |", flush=True)
    print(f"\n`evm node status`: {median(lambda: status(workspace.folder.parent)):.2f} s")


def filled(folder: Path) -> tuple[Workspace, int]:
    workspace = Workspace(configuration := Configuration(workspace=folder / "evm-workspace"))
    add_patient(workspace, folder, "usual", *USUAL)
    multiply(configuration.database, EXAMINATIONS // USUAL[0] - 1)
    return workspace, add_patient(workspace, folder, "long", *LONG)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(*filled(Path(scratch)))
