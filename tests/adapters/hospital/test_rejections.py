"""The node obeys rejection notes."""

import itertools
from pathlib import Path

import pydicom
import pytest

from evm_adapters.hospital.workspace.adding import add_examination
from evm_platform import EvmError
from evm_platform.pipeline.mark.marks import Mark
from tests.adapters.hospital.studies import (
    CLIP_FRAMES,
    PATIENT,
    changed,
    looked_for,
    rejected_uids,
    rejection_of,
    report_of,
    sender,
    settle,
)
from tests.adapters.hospital.test_node import running
from tests.orthanc import wait_for

BOTH = {"site-1", "site-2"}


def by_patient(workspace):
    return {(each.identity.patient.id, each.study.date): each.id for each in workspace.examinations.all()}


def test_a_misfiled_study_is_withdrawn_and_refiled_with_its_marks(
    orthanc, main_pacs, open_workspace, studies, tmp_path
):
    workspace = open_workspace(main_pacs, send_to="main", port=orthanc.node_port, quiet_seconds=0.3)
    misfiled = [changed(path, tmp_path, PatientID="WRONG") for path in studies.earlier]
    later_wrong = changed(studies.later[0], tmp_path, "wrong", PatientID="WRONG")

    def send(*paths):
        sender(orthanc.node_port).send(paths)
        wait_for(lambda: not workspace.jobs.unfinished())

    with running(workspace):
        send(*misfiled)
        marks = workspace.marks.set(1, [Mark(site="by hand", frame=CLIP_FRAMES + 1, x=214, y=136)], "tester")
        send(later_wrong)
        (mixed,) = orthanc.instances(Modality="SR")
        # The archive acts on its own note, as one that manages changes does.
        for found in orthanc.http.post(
            "/tools/find", json={"Level": "Study", "Query": {"StudyDate": "20250101"}}
        ).json():
            orthanc.http.delete(f"/studies/{found}").raise_for_status()
        send(rejection_of(misfiled, tmp_path), *misfiled)
        assert mixed.SOPInstanceUID in rejected_uids(orthanc.instances(Modality="KO"))
        assert "withdrawn" in workspace.examinations.get(1).problems[0]
        send(*studies.earlier[::-1], *studies.later)
        send(rejection_of(misfiled, tmp_path))

    numbers = by_patient(workspace)
    assert numbers.keys() == {("WRONG", "20260101"), (PATIENT.id, "20250101"), (PATIENT.id, "20260101")}
    assert workspace.marks.get(numbers[PATIENT.id, "20250101"]) == marks
    assert looked_for(workspace, numbers[PATIENT.id, "20260101"]) == {"by hand"}
    assert workspace.runs.get(numbers["WRONG", "20260101"]) is None
    assert {each.PatientID for each in orthanc.instances(StudyDate="20250101")} == {PATIENT.id}
    assert not any(each.problems for each in workspace.examinations.all())


@pytest.mark.slow
@pytest.mark.parametrize("order", list(itertools.permutations(["misfiled", "note", "corrected"])), ids="-".join)
def test_corrected_objects_with_new_uids_take_over_in_any_order(workspace, studies, tmp_path, order):
    misfiled = [changed(path, tmp_path, "wrong", PatientID="WRONG") for path in (*studies.earlier, studies.marks)]
    arrivals = {"misfiled": misfiled, "note": [rejection_of(misfiled, tmp_path)], "corrected": studies.earlier}
    for step in order:
        settle(workspace, *arrivals[step])
    settle(workspace, studies.marks, *studies.later)
    numbers = by_patient(workspace)
    assert numbers.keys() == {(PATIENT.id, "20250101"), (PATIENT.id, "20260101")}
    assert studies.sites_found(report_of(workspace, numbers[PATIENT.id, "20260101"])) == BOTH
    assert len(list(workspace.folder.glob("examinations/*/objects/*"))) == 5


def test_marks_follow_corrected_objects_that_came_before_the_note(workspace, studies, tmp_path):
    misfiled = changed(studies.earlier[1], tmp_path, "wrong", PatientID="WRONG")
    settle(workspace, misfiled, *studies.earlier)
    (mark,) = workspace.marks.set(1, [Mark(site="by hand", frame=2)], "tester")
    settle(workspace, rejection_of([misfiled], tmp_path))
    assert [each.id for each in workspace.examinations.all()] == [2]
    assert workspace.marks.get(2) == [mark.model_copy(update={"frame": CLIP_FRAMES + 2})]


def test_marks_do_not_follow_the_same_picture_into_a_study_of_another_day(workspace, studies, tmp_path):
    def copy(patient, day):
        return changed(studies.earlier[1], tmp_path, patient + day, PatientID=patient, StudyDate=day)

    misfiled = copy("WRONG", "20250101")
    settle(workspace, misfiled, copy("STRANGER", "20240101"))
    (mark,) = workspace.marks.set(1, [Mark(site="by hand", frame=2)], "tester")
    settle(workspace, rejection_of([misfiled], tmp_path))
    assert workspace.marks.get(1) == [mark]
    settle(workspace, copy("RIGHT", "20250101"), copy("RIGHT", "20260101"))
    marked = [key for key, number in by_patient(workspace).items() if workspace.marks.get(number)]
    assert marked == [("RIGHT", "20250101")]


def test_marks_wait_where_two_studies_could_be_the_corrected_one(workspace, studies, tmp_path):
    misfiled, *others = (changed(studies.earlier[1], tmp_path, each, PatientID=each) for each in ("WRONG", "A", "B"))
    settle(workspace, misfiled, *others)
    marks = workspace.marks.set(1, [Mark(site="by hand", frame=2)], "tester")
    settle(workspace, rejection_of([misfiled], tmp_path))
    assert [workspace.marks.get(number) for number in (1, 2, 3)] == [marks, [], []]
    assert "withdrawn" in workspace.examinations.get(1).problems[0]


def test_one_poor_clip_is_dropped_and_the_report_replaced(marked, studies, tmp_path):
    settle(marked, *studies.later)
    settle(marked, rejection_of(studies.later[:1], tmp_path, "113001"), studies.later[0])
    assert studies.sites_found(report_of(marked, 2)) == {"site-2"}
    assert pydicom.dcmread(studies.later[0]).SOPInstanceUID not in str(report_of(marked, 2))
    with pytest.raises(EvmError, match="rejection note"):
        add_examination(marked, studies.later[0], "tester")


def test_a_rejected_clip_with_a_mark_waits_for_a_person(marked, studies, tmp_path):
    settle(marked, rejection_of(studies.earlier[:1], tmp_path, "113001"), *studies.later)
    (rejected,) = (each for each in marked.examinations.get(1).objects if each.troubled)
    assert (len(marked.marks.get(1)), marked.runs.get(2)) == (2, None)
    marked.corrections.remove_object(rejected.id, "tester")
    settle(marked)
    assert studies.sites_found(report_of(marked, 2)) == {"site-2"}


def test_rejected_marks_go_and_expired_pictures_leave_their_sites(marked, studies, tmp_path):
    kept = marked.marks.set(1, [*marked.marks.get(1), Mark(site="by hand", frame=3)], "tester")[-1]
    settle(marked, rejection_of([studies.marks], tmp_path, "113037"))
    assert marked.marks.get(1) == [kept]
    settle(marked, rejection_of(studies.earlier, tmp_path, "113039"), *studies.later)
    assert not list(marked.files.of(1).glob("objects/*"))
    assert looked_for(marked, 2) == {"by hand"}
    settle(marked, *studies.earlier)
    assert len(marked.examinations.open(1).clips) == 2


def test_a_report_that_is_rejected_in_the_pacs_is_not_sent_again(orthanc, open_workspace, studies, tmp_path):
    workspace = open_workspace({"main": {"url": orthanc.url}}, send_to="main")
    settle(workspace, *studies.earlier, studies.marks, *studies.later)
    (report,) = workspace.reports.all(2)
    settle(workspace, rejection_of([Path(report.folder, "report.dcm")], tmp_path, "113037"))
    assert len(orthanc.instances(Modality="SR")) == 1
    assert not any(each.deliveries for each in workspace.reports.all(2))
    assert workspace.reports.current(2)
