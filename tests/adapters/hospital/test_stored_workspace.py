"""A released workspace keeps opening, whole. tests/platform/stored/README.md says what it holds."""

import csv
import math
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pydicom
import pytest

import evm_platform
from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_patient
from evm_adapters.hospital.workspace.jobs.housekeeping import keep_house
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_platform import EvmError
from tests.adapters.hospital.studies import loaded, predecessor_of
from tests.dicom_checks import items

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[2] / "platform" / "stored"
EARLIER, FIRST_RUN, LATER = 1, 2, 3


@pytest.fixture
def unpacked(tmp_path):
    shutil.unpack_archive(STORED / "workspace-1.zip", tmp_path / "workspace")
    return Configuration(workspace=tmp_path / "workspace")


@pytest.fixture
def released(unpacked, host):
    return Workspace(unpacked, host)


def as_format_1(configuration, script):
    with closing(sqlite3.connect(configuration.database)) as database:
        database.executescript(script)
        return database.execute("PRAGMA user_version").fetchone()[0]


def links(workspace):
    return workspace.links.segments(FIRST_RUN, workspace.baselines.load(FIRST_RUN))


def site_uids(workspace):
    return {mark.site: mark.tracking_uid for mark in workspace.marks.get(EARLIER)}


def verdicts(result):
    return {site.name: [visit.accepted for visit in site.visits] for site in result.sites}


def sites_found(result):
    """The names of the sites with a visit in the later examination. Each visit must be in the right place."""
    with (STORED / "workspace-1-truth.csv").open() as file:
        truth = {(row["site"], int(row["frame"])): row for row in csv.DictReader(file)}
    for site in result.sites:
        for visit in site.visits:
            row = truth[site.name, visit.best_frame]
            assert math.dist((visit.x, visit.y), (float(row["x"]), float(row["y"]))) < float(row["radius"])
    return {site.name for site in result.sites if site.visits}


def test_the_examinations_and_their_pictures_are_there(released):
    examinations = released.examinations.all()
    assert [(each.id, each.origin, each.study.date, each.problems) for each in examinations] == [
        (EARLIER, "received", "20250101", []),
        (FIRST_RUN, "added", "20260101", []),
        (LATER, "received", "20260102", []),
    ]
    assert {(each.identity.patient.id, each.identity.patient.name) for each in examinations} == {
        ("PHANTOM", "Phantom^Test")
    }
    for number in (EARLIER, FIRST_RUN):
        assert len(list(released.examinations.open(number).frames())) == released.examinations.info(number).frames == 6


def test_the_marks_are_there_and_their_baseline_finds_both_sites(released, host):
    marks = [(mark.site, mark.frame, mark.x, mark.y) for mark in released.marks.get(EARLIER)]
    assert marks == [("site-1", 1, 253, 128), ("site-2", 4, 214, 136)]
    baseline = released.baselines.load(EARLIER)
    assert {site.name: site.tracking_uid for site in baseline.sites} == site_uids(released)
    released.objects.place_pictures(LATER)
    run = evm_platform.retarget(baseline, released.examinations.open(LATER), host=host)
    assert sites_found(run.result) == {"site-1", "site-2"}


def test_the_run_and_its_verdicts_are_there(released):
    stored = released.runs.get(FIRST_RUN)
    run = loaded(released, stored.examination)
    assert (stored.inputs.numberings.keys(), stored.outdated) == ({EARLIER, FIRST_RUN}, "")
    assert verdicts(run.result) == {"site-1": [True], "site-2": [False]}
    assert (len(run.frames), sorted(run.best_frames)) == (6, [1, 4])
    assert [site.name for site in released.baselines.load(FIRST_RUN).sites] == ["site-1"]


def test_the_link_is_there(released):
    assert links(released) == {site_uids(released)["site-1"]: 1}


def test_the_kept_clip_is_there(released, host):
    keep_house(released)
    ((uid, clip),) = released.clips.of_examination(EARLIER).items()
    assert (uid, evm_platform.info(clip.path, host=host)["frames"]) == (site_uids(released)["site-1"], 4)


def test_the_sent_report_and_the_audit_record_are_there(released):
    (report,) = released.reports.all(FIRST_RUN)
    assert report.deliveries["main"]
    assert report == released.reports.current(FIRST_RUN)
    assert pydicom.dcmread(report.folder / "report.dcm").SOPInstanceUID == report.uid
    assert "site-1" in (report.folder / "report.html").read_text()
    assert released.outbox.is_own(report.uid)
    actions = {entry.action for entry in released.audit.entries()}
    assert actions >= {"received", "added", "marked", "retargeted", "reviewed", "sent", "linked", "kept a site's clip"}


def test_a_new_verdict_gives_a_report_that_replaces_the_sent_one(released):
    released.reviews.decide(FIRST_RUN, site_uids(released)["site-2"], 4, True, "tester")
    Worker(released).drain()
    assert released.jobs.unfinished() == []
    sent, draft = released.reports.all(FIRST_RUN)
    assert predecessor_of(pydicom.dcmread(draft.folder / "report.dcm")) == sent.uid
    assert sites_found(released.runs.get(LATER).result) == {"site-1", "site-2"}


def test_the_waiting_job_runs_to_its_report_and_leaves_the_rest_alone(released):
    assert [(job.kind, job.state) for job in released.jobs.unfinished(LATER)] == [("index", "queued")]
    sent = released.reports.all(FIRST_RUN)
    Worker(released).drain()
    assert [(each.state, each.problems) for each in released.examinations.all()] == [("ready", [])] * 3

    run = released.runs.get(LATER)
    assert run.inputs.numberings.keys() == {EARLIER, FIRST_RUN, LATER}
    assert sites_found(run.result) == {"site-1", "site-2"}
    (report,) = released.reports.all(LATER)
    named = items(pydicom.dcmread(report.folder / "report.dcm"), "Tracking Unique Identifier")
    assert {item.UID for item in named} == set(site_uids(released).values())

    assert verdicts(released.runs.get(FIRST_RUN).result) == {"site-1": [True], "site-2": [False]}
    assert links(released) == {site_uids(released)["site-1"]: 1}
    assert released.reports.all(FIRST_RUN) == sent


def test_a_report_that_format_1_sent_can_be_withdrawn(released):
    (sent,) = released.reports.all(FIRST_RUN)
    released.corrections.refile(plan_filing(released, FIRST_RUN, typed_patient("OTHER")), "tester")
    (withdrawal,) = released.outbox.withdrawals(FIRST_RUN)
    assert (withdrawal.pacs, withdrawal.patient_id, withdrawal.objects) == ("main", "PHANTOM", 3)
    assert sent.uid.encode() in released.outbox.note_of(withdrawal)


def test_overrulings_empty_frames_typed_patients_and_used_numbers_are_kept(unpacked, host):
    (unpacked.workspace / "examinations/1/workstation/empty-frames.json").write_text("[2, 5]")
    typed = """json_set(identity, '$.patient', json('{"id": "PHANTOM", "typed": true}'))"""
    as_format_1(
        unpacked,
        f"""UPDATE examinations SET overrulings = '{{"1": false}}' WHERE id = {EARLIER};
        UPDATE examinations SET identity = {typed}, chosen_earlier = {EARLIER} WHERE id = {FIRST_RUN};
        UPDATE sqlite_sequence SET seq = 7 WHERE name = 'examinations';""",
    )
    released = Workspace(unpacked, host)
    assert released.overrulings.get(EARLIER, released.baselines.load(EARLIER)) == {1: False}
    assert released.marks.empty_frames(EARLIER) == [2, 5]
    assert len({each.patient for each in released.examinations.all()}) == 1
    assert released.examinations.create("added", released.examinations.get(EARLIER).identity) == 8
    assert not released.database.rows("PRAGMA foreign_key_check")


def test_a_migration_that_fails_changes_nothing(unpacked, host):
    linked = unpacked.workspace / "examinations/2/linked.evm"
    sound = linked.read_bytes()
    linked.write_bytes(sound[:1000])
    with pytest.raises(EvmError, match="a file of examination 2 cannot be read"):
        Workspace(unpacked, host)
    assert as_format_1(unpacked, "SELECT chosen_earlier FROM examinations") == 1
    linked.write_bytes(sound)
    assert verdicts(Workspace(unpacked, host).runs.get(FIRST_RUN).result) == {"site-1": [True], "site-2": [False]}


def test_a_damaged_baseline_is_made_again(unpacked, host):
    (unpacked.workspace / "examinations/1/baseline.evm").write_bytes(b"damaged")
    released = Workspace(unpacked, host)
    Worker(released).drain()
    assert sites_found(released.runs.get(LATER).result) == {"site-1", "site-2"}
    assert len(released.reports.all(FIRST_RUN)) == 1
