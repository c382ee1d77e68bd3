import random
import shutil
import sqlite3
import time

import pydicom
import pytest

import evm_platform
from evm_adapters.configuration import Configuration
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination, live_examination
from evm_adapters.hospital.workspace.corrections.filing import plan_filing
from evm_adapters.hospital.workspace.jobs.housekeeping import keep_house
from evm_adapters.hospital.workspace.jobs.worker import MAX_CRASHES
from evm_platform import EvmError
from evm_platform.examination.identity import Identity
from evm_platform.pipeline.mark.marks import Mark
from tests.adapters.hospital.studies import (
    BIRTH_DATE,
    NAME,
    PATIENT,
    changed,
    decide_all,
    deliver,
    looked_for,
    report_of,
    settle,
)

EARLIER, LATER, THIRD = 1, 2, 3


def test_objects_out_of_order_and_twice_give_one_report_with_each_site_in_place(workspace, studies):
    settle(workspace, studies.marks, *studies.later[::-1], *studies.earlier[::-1], *studies.later, studies.marks)
    assert [(each.state, each.problems) for each in workspace.examinations.all()] == [("ready", [])] * 2
    assert [clip.dicom.sop_instance_uid for clip in workspace.examinations.info(LATER).clips] == [
        pydicom.dcmread(path).SOPInstanceUID for path in studies.later
    ]
    assert studies.sites_found(report_of(workspace, LATER)) == set(studies.sites)
    actions = [entry.action for entry in workspace.audit.entries()]
    assert [actions.count(each) for each in ("received", "ignored a repeat", "indexed", "reported")] == [5, 3, 2, 2]
    audit = repr(list(workspace.audit.entries()))
    assert "'method': 'quick'" in audit
    assert NAME[:2] + "üf" not in audit
    assert BIRTH_DATE not in audit


def test_a_study_waits_for_the_quiet_time(open_workspace, studies):
    workspace = open_workspace(quiet_seconds=3600)
    settle(workspace, studies.earlier[0])
    assert (workspace.examinations.get(EARLIER).state, workspace.examinations.get(EARLIER).indexed) == (
        "waiting",
        False,
    )


def test_a_late_object_comes_last_and_marks_wait_for_the_pictures_that_they_need(workspace, studies):
    settle(workspace, studies.earlier[1], studies.marks)
    assert "lacks" in workspace.examinations.get(EARLIER).problems[0]
    workspace.marks.set(EARLIER, [Mark(site="by hand", frame=2)], "tester")
    settle(workspace, studies.earlier[0])
    assert workspace.examinations.get(EARLIER).problems == []
    frames = {site.name: site.marks[0].frame for site in workspace.baselines.load(EARLIER).sites}
    assert frames == {"by hand": 2, "site-1": 5, "site-2": 1}


def test_a_renamed_site_keeps_its_uid_and_frees_its_name(marked, studies):
    first, second = marked.marks.get(EARLIER)
    renamed, _, newcomer = marked.marks.set(
        EARLIER, [first.model_copy(update={"site": "=1+1"}), second, Mark(site=first.site, frame=2)], "tester"
    )
    assert renamed.tracking_uid == studies.sites[first.site] != newcomer.tracking_uid
    with pytest.raises(EvmError, match="one name"):
        marked.marks.set(EARLIER, [first, second.model_copy(update={"site": first.site})], "tester")


@pytest.mark.parametrize(
    "difference",
    [{"PatientID": "TEST-2"}, {"IssuerOfPatientID": "ELSEWHERE"}, {"PatientID": ""}, {"StudyDate": "20240101"}],
)
def test_only_an_earlier_study_of_the_same_patient_is_a_baseline(marked, studies, tmp_path, difference):
    settle(marked, changed(studies.later[0], tmp_path, **difference))
    assert marked.examinations.get(LATER).state == "ready"
    assert marked.runs.get(LATER) is None


def test_a_site_of_another_body_region_is_listed_but_not_looked_for(workspace, studies, tmp_path):
    for number, part in enumerate(("ESOPHAGUS", "COLON", "OESOPHAGUS"), 1):
        attributes = {"StudyDate": f"202{number}0101", "BodyPartExamined": part, "AnatomicRegionSequence": []}
        deliver(workspace, changed(studies.earlier[0], tmp_path, part, **attributes))
        workspace.marks.set(number, [Mark(site=part, frame=1)], "tester")
    settle(workspace)
    assert (looked_for(workspace, 2), looked_for(workspace, 3)) == (None, {"ESOPHAGUS"})
    assert "NOT-SOUGHT" in str(report_of(workspace, 3))


def test_a_study_takes_no_object_of_another_patient(workspace, studies, tmp_path):
    deliver(workspace, studies.earlier[0])
    with pytest.raises(EvmError, match="mixes patients"):
        deliver(workspace, changed(studies.earlier[1], tmp_path, PatientID="TEST-2"))


def test_a_bad_object_is_set_aside_until_it_is_sent_again(workspace, studies, tmp_path):
    (cut := tmp_path / "cut.dcm").write_bytes(studies.earlier[0].read_bytes()[:-2000])
    settle(workspace, cut, studies.earlier[1])
    examination = workspace.examinations.get(EARLIER)
    assert examination.indexed
    assert "set aside" in examination.problems[0]
    settle(workspace, studies.earlier[0])
    assert workspace.examinations.get(EARLIER).problems == []
    assert len(workspace.examinations.info(EARLIER).clips) == 2


def test_a_copy_that_has_not_been_indexed_yet_gives_way_to_a_different_one(workspace, studies, tmp_path):
    (cut := tmp_path / "cut.dcm").write_bytes(studies.earlier[0].read_bytes()[:-2000])
    settle(workspace, cut, studies.earlier[0])
    settle(workspace, cut)
    keep_house(workspace)
    kept = workspace.files.of(EARLIER).glob("objects/*")
    assert [path.read_bytes() for path in kept] == [studies.earlier[0].read_bytes()]


def test_the_newest_marks_win_whichever_come_first(marked, studies, tmp_path):
    older = pydicom.dcmread(studies.marks)
    older.ContentDate, older.SOPInstanceUID = "20000101", "1.2.3"
    for element in older.iterall():
        if element.keyword == "GraphicData":
            element.value = [230.0, 150.0]
    older.save_as(tmp_path / "older.dcm")
    newest = marked.marks.get(EARLIER)
    settle(marked, tmp_path / "older.dcm")
    assert marked.marks.get(EARLIER) == newest


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_object_is_taken_or_refused_with_a_reason(open_workspace, studies, tmp_path, seed):
    workspace, chance, refused = open_workspace(quiet_seconds=3600), random.Random(seed), 0
    for _ in range(30):
        data = bytearray(chance.choice([studies.marks, studies.later[0]]).read_bytes())
        for _ in range(4):
            data[chance.randrange(132, 3000)] = chance.randrange(256)
        (damaged := tmp_path / "damaged.dcm").write_bytes(data)
        try:
            deliver(workspace, damaged)
        except EvmError:
            refused += 1
    assert 0 < refused < 30


def test_problems_can_be_dismissed_except_marks_that_were_not_applied(marked, studies, tmp_path, evm):
    (tmp_path / "evm.toml").write_text("workspace = 'workspace'")
    (cut := tmp_path / "cut.dcm").write_bytes(studies.later[0].read_bytes()[:-2000])
    settle(marked, cut)
    assert "set aside" in evm("node", "status").stdout
    evm("node", "dismiss", LATER)
    assert (marked.examinations.get(LATER).state, marked.examinations.get(LATER).problems) == ("ready", [])
    marked.marks.set(EARLIER, [Mark(site="beyond the end", frame=999)], "tester")
    settle(marked)
    with pytest.raises(EvmError, match="stays until it is cured"):
        evm("node", "dismiss", EARLIER)


def test_a_job_that_keeps_killing_the_program_fails_and_can_be_retried(workspace, studies):
    deliver(workspace, studies.earlier[0])
    for _ in range(MAX_CRASHES):
        workspace.jobs.start(*workspace.jobs.ready())
    settle(workspace)
    assert "died" in workspace.examinations.get(EARLIER).problems[0]
    assert workspace.jobs.retry() == 1
    settle(workspace)
    assert workspace.examinations.get(EARLIER).indexed


def test_a_job_that_is_asked_for_while_it_runs_runs_again(workspace, studies):
    deliver(workspace, studies.earlier[0])
    job = workspace.jobs.start(*workspace.jobs.ready())
    deliver(workspace, studies.earlier[1])
    workspace.jobs.finish(job)
    assert [(each.kind, each.state) for each in workspace.jobs.ready()] == [("index", "queued")]


def test_an_overruling_indexes_again_keeps_the_sites_and_outlasts_late_pictures(workspace, studies):
    settle(workspace, studies.earlier[0])
    workspace.marks.set(EARLIER, [Mark(site="a", frame=1)], "tester")
    before = workspace.baselines.load(EARLIER)
    last = before.quality_clusters[-1]
    overruled = before.frames.quality_cluster == last.number
    workspace.overrulings.decide(EARLIER, before, last.number, False, "tester")
    workspace.overrulings.apply(EARLIER, "tester")
    for late in ([], studies.earlier[1:]):
        settle(workspace, *late)
        baseline = workspace.baselines.load(EARLIER)
        assert (baseline.frames.informative[: len(overruled)] == ~overruled).all()
        assert [site.name for site in baseline.sites] == ["a"]
    assert baseline.frames.informative[len(overruled) :].all()


def test_a_file_added_by_hand_is_retargeted_once_it_has_its_patient(marked, studies):
    number = add_examination(marked, studies.later_video, "tester")
    assert len(list(marked.examinations.open(number).frames())) == 4
    settle(marked)
    assert marked.runs.get(number) is None
    marked.corrections.refile(plan_filing(marked, number, marked.examinations.get(EARLIER).patient), "tester")
    settle(marked)
    assert (report_of(marked, number).PatientID, report_of(marked, number).PatientName) == (PATIENT.id, NAME)
    page = (marked.reports.all(number)[-1].folder / "report.html").read_text()
    assert studies.later_video.name in page and marked.examinations.paths(number)[0].stem not in page
    assert studies.later_video.exists()
    (wrapped,) = (path.stat() for path in marked.reports.all(number)[-1].folder.glob("evidence-*"))
    decide_all(marked, number)
    settle(marked)
    assert "ACCEPTED" in str(report_of(marked, number))
    assert (marked.reports.all(number)[-1].folder / "evidence-000001.dcm").stat().st_mtime_ns == wrapped.st_mtime_ns
    marked.corrections.refile(plan_filing(marked, number, accession="A1"), "tester")
    settle(marked)
    assert pydicom.dcmread(marked.reports.all(number)[-1].folder / "evidence-000001.dcm").AccessionNumber == "A1"


def test_a_folder_of_dicom_brings_its_marks_and_refuses_another_patient(workspace, studies, tmp_path):
    folder = shutil.copytree(studies.earlier[0].parent, tmp_path / "étude 1")
    shutil.copy(studies.marks, folder)
    with pytest.raises(EvmError, match="another patient"):
        add_examination(workspace, folder, "tester", Identity().with_patient_id("TEST-2"))
    number = add_examination(workspace, folder, "tester")
    settle(workspace)
    assert {mark.site: mark.tracking_uid for mark in workspace.marks.get(number)} == studies.sites


def test_a_live_recording_is_indexed_afterwards_and_keeps_its_run(marked, studies, host):
    identity = Identity(patient=PATIENT)
    with live_examination(marked, identity, "tester") as (number, recording):
        recording.write_bytes(studies.later_video.read_bytes())
        settle(marked)
        assert not marked.examinations.get(number).indexed
        search = marked.history.baseline(marked.history.before(number))
        run = evm_platform.retarget(search.baseline, marked.examinations.open(number))
        marked.runs.add(number, run, search.inputs, "tester", live=True)
    marked.marks.set(EARLIER, marked.marks.get(EARLIER)[:1], "tester")
    settle(marked)
    assert marked.examinations.get(number).indexed
    kept = marked.runs.get(number)
    assert (kept.live, len(kept.found.sites), len(kept.result.sites)) == (True, 2, 1)
    assert len(marked.reports.all(number)) == 1
    with live_examination(marked, identity, "tester"):
        pass
    assert len(marked.examinations.all()) == 2


def test_retention_deletes_only_old_received_pictures(marked, open_workspace, studies, monkeypatch):
    by_hand = add_examination(marked, studies.later_video, "tester")
    settle(marked)
    workspace, pictures = open_workspace(keep_days=30), marked.examinations.paths(EARLIER)
    keep_house(workspace, expire=True)
    assert all(path.exists() for path in pictures)
    in_a_year = time.time() + 365 * 86400
    monkeypatch.setattr(time, "time", lambda: in_a_year)
    keep_house(workspace, expire=True)
    assert not any(path.exists() for path in pictures)
    assert workspace.examinations.paths(by_hand)[0].exists()

    settle(workspace, *studies.later)
    assert studies.sites_found(report_of(workspace, THIRD)) == set(studies.sites)
    with pytest.raises(EvmError, match="Send the study again"):
        workspace.examinations.open(EARLIER)
    settle(workspace, *studies.earlier)
    assert len(workspace.examinations.open(EARLIER).clips) == 2


def test_the_folder_is_private_and_the_audit_record_append_only(workspace):
    workspace.audit.record("tester", "read")
    assert not workspace.folder.stat().st_mode & 0o077
    for statement in ("DELETE FROM audit", "UPDATE audit SET actor = 'other'"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            workspace.database.rows(statement)


def test_a_newer_damaged_or_foreign_folder_is_refused(workspace, tmp_path):
    workspace.database.rows("PRAGMA user_version = 99")
    with pytest.raises(EvmError, match="newer evm"):
        Workspace(workspace.configuration)
    (folder := tmp_path / "shared").mkdir()
    folder.chmod(0o755)
    (folder / "notes.txt").touch()
    with pytest.raises(EvmError, match="other files"):
        Workspace(Configuration(workspace=folder))
    (folder / "workspace.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(EvmError, match="cannot be opened"):
        Workspace(Configuration(workspace=folder))


def test_an_old_sqlite_is_named_at_the_start(open_workspace, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(EvmError, match=r"needs SQLite 3\.35"):
        open_workspace()


def test_an_index_cut_off_between_its_file_and_the_database_is_finished(workspace, studies):
    settle(workspace, studies.earlier[0])
    before = workspace.examinations.info(EARLIER)
    settle(workspace, studies.earlier[1])
    workspace.database.rows(
        "UPDATE baselines SET clips = 1, frames = ?, info = ?", before.frames, before.model_dump_json()
    )
    workspace.jobs.request(EARLIER, "index")
    settle(workspace)
    assert len(workspace.examinations.info(EARLIER).clips) == 2


def test_finding_the_next_job_takes_work_in_proportion_to_the_queue(workspace):
    def steps_with(examinations):
        with workspace.database.transaction():
            for _ in range(examinations):
                workspace.jobs.request(
                    last := workspace.examinations.create("added", Identity(patient=PATIENT)), "retarget"
                )
            workspace.jobs.request(last, "mark")
        steps = []
        workspace.database._connection.set_progress_handler(lambda: steps.append(1), 100)
        assert {job.kind for job in workspace.jobs.ready()} == {"mark"}
        return len(steps)

    assert steps_with(200) * 6 > steps_with(600)
