"""Mistakes that people put right, from Python and with `evm node`."""

import json

import pydicom
import pytest

from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_date, typed_patient
from evm_platform import EvmError
from evm_platform.examination.identity import Identity
from evm_platform.pipeline.mark.marks import Mark
from tests.adapters.hospital.studies import (
    BIRTH_DATE,
    CLIP_FRAMES,
    PATIENT,
    changed,
    decide_all,
    deliver,
    loaded,
    looked_for,
    rejected_uids,
    report_of,
    settle,
    verdicts_in,
)
from tests.dicom_checks import assert_valid

FIRST, SECOND, THIRD = 1, 2, 3
BOTH = {"site-1", "site-2"}
OTHER = typed_patient("TEST-2", "Other, Olga", "1960-02-03")


@pytest.fixture
def node(evm, tmp_path):
    (tmp_path / "evm.toml").write_text("workspace = 'workspace'")
    return lambda *words: evm("node", *words).stdout


def move(workspace, number, to, **changes):
    return workspace.corrections.refile(plan_filing(workspace, number, to, **changes), "tester")


def dump(workspace):
    return list(workspace.database._connection.iterdump()), sorted(workspace.folder.rglob("*"))


def test_a_video_that_went_out_under_the_wrong_patient_is_withdrawn_whole(
    orthanc, main_pacs, open_workspace, studies, tmp_path
):
    workspace = open_workspace(main_pacs, retry_seconds=900)
    deliver(workspace, *studies.earlier, studies.marks)
    number = add_examination(workspace, studies.later_video, "tester", Identity(patient=PATIENT).with_accession("A9"))
    settle(workspace)
    decide_all(workspace, number)
    workspace.outbox.send(number, "main", "tester")
    settle(workspace)
    wrong = {each.SOPInstanceUID for each in orthanc.instances(AccessionNumber="A9")}

    before, filing = dump(workspace), plan_filing(workspace, number, OTHER)
    foretold = workspace.corrections.preview(lambda: workspace.corrections.refile(filing, "tester"))
    assert dump(workspace) == before
    assert all(words in " ".join(foretold) for words in ("rejection note", "loses its accession", "1 verdict"))
    orthanc.stop()
    assert workspace.corrections.refile(filing, "tester") == foretold
    settle(workspace)
    assert "withdraw" in workspace.examinations.get(number).problems[0]
    orthanc.start()
    workspace.jobs.retry()
    settle(workspace)

    (note,) = (each for each in orthanc.instances(AccessionNumber="A9") if each.SOPInstanceUID not in wrong)
    assert (rejected_uids([note]), note.PatientID, len(wrong)) == (wrong, PATIENT.id, 4)
    note.save_as(tmp_path / "note.dcm")
    assert_valid(tmp_path / "note.dcm")
    assert (workspace.runs.get(number), report_of(workspace, number).PatientID) == (None, OTHER.id)
    assert workspace.outbox.withdrawals(number)[0].sent

    # It was right after all. The verdict counts again, and nothing goes out under a UID that has been rejected.
    move(workspace, number, workspace.examinations.get(FIRST).patient, accession="A9")
    settle(workspace)
    assert verdicts_in(workspace, number)["site-1"] == [True]
    workspace.outbox.send(number, "main", "tester")
    settle(workspace)
    again = [each for each in orthanc.instances(AccessionNumber="A9") if each.SOPInstanceUID not in wrong]
    assert sorted(each.Modality for each in again) == ["DOC", "ES", "KO", "KO", "SR"]


def test_moving_a_baseline_takes_its_sites_along_and_withdraws_what_rested_on_it(orthanc, open_workspace, studies):
    workspace = open_workspace({"main": {"url": orthanc.url}}, send_to="main")
    settle(workspace, *studies.earlier, studies.marks, *studies.later)
    workspace.marks.set(SECOND, [Mark(site="site-1", frame=2, x=250, y=150)], "tester")
    documents = {each.SOPInstanceUID for each in orthanc.instances() if each.Modality != "ES"}
    move(workspace, FIRST, OTHER)
    settle(workspace)
    assert rejected_uids(orthanc.instances(Modality="KO")) == documents
    assert {mark.site: mark.tracking_uid for mark in workspace.marks.get(FIRST)} == studies.sites
    (own,) = workspace.marks.get(SECOND)
    assert (own.frame, own.x, own.tracking_uid in studies.sites.values()) == (2, 250, False)
    assert workspace.runs.get(SECOND) is None
    assert not list(workspace.files.of(SECOND).glob("runs/*"))


@pytest.mark.parametrize("named", ["", "WRONG"], ids=["anonymous", "misfiled"])
def test_dicom_under_no_or_another_name_goes_out_only_as_a_copy(orthanc, open_workspace, studies, tmp_path, named):
    workspace = open_workspace({"main": {"url": orthanc.url}}, send_to="main")
    settle(workspace, *studies.earlier, studies.marks, changed(studies.later[0], tmp_path, PatientID=named))
    move(workspace, SECOND, workspace.examinations.get(FIRST).patient, accession="A7")
    settle(workspace)
    assert not orthanc.instances()
    workspace.outbox.send(SECOND, "main", "tester")
    settle(workspace, changed(studies.later[0], tmp_path, "third", StudyDate="20270101"))
    assert {each.PatientID for each in orthanc.instances()} == {PATIENT.id}
    assert sorted(each.Modality for each in orthanc.instances(AccessionNumber="A7")) == ["DOC", "ES", "KO", "SR"]
    assert pydicom.dcmread(studies.later[0]).SOPInstanceUID not in str(orthanc.instances())


@pytest.mark.parametrize(
    ("difference", "why"),
    [({"IssuerOfPatientID": ""}, "only one of them says"), ({"PatientBirthDate": "19600101"}, "two birth dates")],
)
def test_two_who_may_be_one_are_a_question(marked, studies, tmp_path, node, difference, why):
    settle(marked, changed(studies.later[0], tmp_path, **difference))
    assert marked.runs.get(SECOND) is None
    assert why in node("questions") and "evm node answer 1 2 same" in node("questions")
    with pytest.raises(EvmError, match="Nothing has been changed"):
        node("answer", 1, 2, "same")
    assert "gains 1 examination" in node("answer", 1, 2, "same", "--yes")
    settle(marked, changed(studies.later[0], tmp_path, "third", StudyDate="20270101", **difference))
    assert looked_for(marked, SECOND) == looked_for(marked, THIRD) == BOTH
    ((keyword, value),) = difference.items()
    assert report_of(marked, SECOND).get(keyword, "") == value
    assert "no open question" in node("questions")


def test_two_who_are_said_to_differ_stay_apart_and_two_issuers_need_no_asking(marked, studies, tmp_path, node):
    deliver(marked, changed(studies.later[0], tmp_path, "a", IssuerOfPatientID="ELSEWHERE"))
    assert not marked.patients.questions()
    add_examination(marked, studies.later_video, "tester", Identity().with_patient_id(PATIENT.id))
    assert [row["question"] for row in json.loads(node("questions", "--json"))] == ["1 3", "1 3", "2 3", "2 3"]
    node("answer", 3, 1, "different")
    node("answer", 2, 3, "different")
    settle(marked)
    assert (marked.patients.questions(), marked.runs.get(SECOND), marked.runs.get(THIRD)) == ([], None, None)


def test_after_a_merge_no_report_cites_pictures_under_the_other_id_and_it_can_be_undone(
    marked, studies, tmp_path, node
):
    settle(marked, changed(studies.later[0], tmp_path, PatientID="TEST-2"))
    marked.marks.set(SECOND, [Mark(site="site-1", frame=1)], "tester")
    assert "named 'site-1 (2)'" in node("merge", 2, 1, "--yes")
    settle(marked)
    report = report_of(marked, SECOND)
    assert (report.PatientID, looked_for(marked, SECOND)) == ("TEST-2", BOTH)
    assert "PertinentOtherEvidenceSequence" not in report
    node("move", SECOND, "--patient-id", "TEST-2", "--name", "Other", "--yes")
    settle(marked, changed(studies.later[0], tmp_path, "third", PatientID="TEST-2", StudyDate="20270101"))
    assert not marked.examinations.get(SECOND).refiled
    assert (looked_for(marked, SECOND), looked_for(marked, THIRD)) == (None, {"site-1 (2)"})


def test_removing_a_clip_moves_what_was_entered_after_it(marked, studies, node):
    settle(marked, *studies.later)
    decide_all(marked, SECOND)
    marked.marks.set(SECOND, [Mark(site="a", frame=2), Mark(site="b", frame=CLIP_FRAMES + 2)], "tester")
    (visit,) = marked.runs.get(SECOND).result.sites[1].visits
    said = node("remove", SECOND, "--object", marked.examinations.get(SECOND).pictures[0].id, "--yes")
    assert "with 1 mark, 1 verdict" in said
    settle(marked)
    assert [(mark.site, mark.frame) for mark in marked.marks.get(SECOND)] == [("b", 2)]
    (moved,) = marked.runs.get(SECOND).result.sites[1].visits
    assert (moved.best_frame, moved.x, moved.accepted) == (visit.best_frame - CLIP_FRAMES, visit.x, True)
    assert moved.start_time == pytest.approx(visit.start_time - CLIP_FRAMES / 25, abs=1e-3)
    assert studies.sites_found(report_of(marked, SECOND)) == {"site-2"}


def test_a_site_outlives_the_examination_in_which_it_was_marked(marked, studies, tmp_path, node):
    settle(marked, *studies.later, changed(studies.later[0], tmp_path, "third", StudyDate="20270101"))
    decide_all(marked, SECOND, site="site-1")
    assert "The site 'site-2' is known from no other." in node("remove", FIRST, "--yes")
    settle(marked)
    assert not marked.files.of(FIRST).exists()
    assert [site.tracking_uid for site in marked.runs.get(THIRD).result.sites] == [studies.sites["site-1"]]


def test_an_erased_patient_leaves_no_name_and_no_picture(marked, studies, tmp_path, node):
    settle(marked, *studies.later)
    decide_all(marked, SECOND)
    stays = {"PatientID": "TEST-2", "PatientName": "Other", "PatientBirthDate": ""}
    settle(marked, changed(studies.later[0], tmp_path, "other", **stays))
    assert "Prüfling" in node("patients", "prufling")
    assert "Examination 2 is deleted, with 2 verdicts" in node("erase", 1, "--yes")
    assert [each.name for each in (marked.folder / "examinations").iterdir()] == [str(THIRD)]
    database = b"".join(path.read_bytes() for path in marked.folder.glob("workspace.sqlite*"))
    assert not any(secret in database for secret in (b"fling", BIRTH_DATE.encode(), b"site-1", b"JFIF"))
    assert "erased a patient" in node("audit")


def test_the_commands_name_their_mistakes(marked, studies, node):
    number = add_examination(marked, studies.later_video, "tester")
    for words, cause in (
        (("move", number), "either --to"),
        (("move", number, "--patient-id", PATIENT.id), "Give --to 1"),
        (("move", number, "--to", 9), "no patient 9"),
        (("amend", number, "--accession", "A1"), "needs its patient"),
        (("amend", number, "--date", "1.2.2025"), "Write it as"),
        (("merge", 1, 1), "one patient twice"),
        (("remove", number, "--object", 1), "not part of"),
        (("cancel", number, "main"), "No report"),
    ):
        with pytest.raises(EvmError, match=cause):
            node(*words)
    node("move", number, "--to", 1, "--accession", "A1", "--yes")
    node("amend", number, "--date", "2026-03-04T10:30", "--yes")
    stored = marked.examinations.get(number)
    assert (stored.identity.patient, stored.study.accession, stored.took_place) == (PATIENT, "A1", "20260304103000")


def test_a_run_that_a_correction_overtakes_is_not_kept(marked, studies):
    settle(marked, *studies.later)
    run = marked.runs.get(SECOND)
    computed = loaded(marked, run.examination)
    move(marked, FIRST, None, when=typed_date("2026-06-01"))
    marked.runs.add(SECOND, computed, run.inputs, "tester")
    assert marked.runs.get(SECOND) is None


def test_a_verdict_that_moves_to_another_patient_counts_for_a_site_of_their_own(marked, studies):
    settle(marked, *studies.later)
    decide_all(marked, SECOND)
    move(marked, SECOND, OTHER)
    marked.corrections.remove(FIRST, "tester")
    settle(marked)
    uids = {each.uid for each in marked.sites.attestations(SECOND)}
    assert len(uids) == 2 and not uids & set(studies.sites.values())
    assert marked.patients.with_id(PATIENT.id) == []
    assert len(marked.database.rows("SELECT * FROM verdicts")) == 2
