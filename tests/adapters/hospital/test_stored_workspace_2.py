"""A workspace of format 2 keeps opening, whole. tests/platform/stored/README.md says what it holds."""

import csv
import math
import shutil
import zipfile
from pathlib import Path

import pydicom
import pytest

import evm_platform
from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.jobs.worker import Worker
from tests.adapters.hospital.studies import loaded

STORED = Path(__file__).parents[2] / "platform" / "stored"
EARLIER, LATER = 1, 2


@pytest.fixture
def released(tmp_path, host):
    shutil.unpack_archive(STORED / "workspace-2.zip", tmp_path / "workspace")
    return Workspace(Configuration(workspace=tmp_path / "workspace"), host)


def test_the_marks_are_there_and_their_baseline_finds_both_sites(released, host):
    marks = [(mark.site, mark.frame, mark.x, mark.y) for mark in released.marks.get(EARLIER)]
    assert marks == [("site-1", 1, 253, 128), ("site-2", 4, 214, 136)]
    baseline = released.baselines.load(EARLIER)
    method = baseline.method
    assert (method.name, method.origin.extends, method.key_frames.spacing) == ("clinic", "default", 0.3)

    with (STORED / "workspace-2-truth.csv").open() as file:
        truth = {(row["site"], int(row["frame"])): row for row in csv.DictReader(file)}
    sites = evm_platform.retarget(baseline, released.examinations.open(LATER), host=host).result.sites
    assert [site.name for site in sites if site.visits] == ["site-1", "site-2"]
    for site in sites:
        for visit in site.visits:
            row = truth[site.name, visit.best_frame]
            assert math.dist((visit.x, visit.y), (float(row["x"]), float(row["y"]))) < float(row["radius"])


def test_the_run_its_verdicts_and_the_details_are_there(released):
    stored = released.runs.get(LATER)
    first, second = loaded(released, LATER).result.sites
    assert stored.outdated == ""
    assert [[visit.accepted for visit in site.visits] for site in (first, second)] == [[True], [False]]
    assert [each.known for each in first.details] == [
        {"distance_cm": 37, "clock": 4, "histology": "low-grade dysplasia"},
        {"histology": "high-grade dysplasia"},
    ]
    assert [str(each.prague) for each in stored.result.extents] == ["C2M5"]


def test_the_signed_report_stands_untouched(released):
    patient = released.examinations.get(LATER).patient
    released.changes.note(patient)
    Worker(released).drain()
    (report,) = released.reports.all(LATER)
    assert report == released.reports.current(LATER)
    assert report.signature.name == "Test Signer"
    assert pydicom.dcmread(report.folder / "report.dcm").VerificationFlag == "VERIFIED"
    with zipfile.ZipFile(STORED / "workspace-2.zip") as archive:
        for path in report.folder.iterdir():
            assert path.read_bytes() == archive.read(path.relative_to(released.folder).as_posix())
    assert [(each.state, each.problems) for each in released.examinations.all()] == [("ready", [])] * 2
    assert {entry.action for entry in released.audit.entries()} >= {"received", "marked", "reviewed", "signed"}


def test_a_new_verdict_gives_a_new_report_beside_the_signed_one(released):
    (signed,) = released.reports.all(LATER)
    site = released.runs.get(LATER).result.sites[1]
    released.reviews.decide(LATER, site.tracking_uid, site.visits[0].best_frame, True, "tester")
    Worker(released).drain()
    assert [each.signature for each in released.reports.all(LATER)] == [signed.signature, None]
