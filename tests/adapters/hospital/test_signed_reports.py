"""Every examination has a report. A signed one is kept, and what was shown is what is sent."""

import pydicom
import pytest

from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_patient
from evm_adapters.hospital.workspace.jobs import reporting
from evm_adapters.hospital.workspace.listing import find_patients
from evm_adapters.hospital.workspace.record.errors import ConflictError
from evm_platform import EvmError
from evm_platform.base.progress import silent
from tests.adapters.hospital.studies import (
    PATIENT,
    changed,
    decide_all,
    rejection_of,
    report_of,
    settle,
    sign_report,
)
from tests.dicom_checks import assert_valid, items
from tests.pdfs import text_of

FIRST, SECOND = 1, 2
RECORD = 1
BY = "tester"


@pytest.fixture
def reviewed(marked, studies):
    settle(marked, *studies.later)
    decide_all(marked, SECOND)
    return marked


def pdf_of(report):
    return (report.folder / "report.pdf").read_bytes()


def signed_in(workspace):
    every = (report for each in workspace.examinations.all() for report in workspace.reports.kept(each.id))
    return [report for report in every if report.signature]


def test_a_first_examination_has_a_report_to_sign(marked, studies):
    marked.findings.change(FIRST, studies.sites["site-1"], {"histology": "HGD"}, BY)
    marked.findings.change(FIRST, None, {"next_surveillance": "3 months"}, BY)
    signed = sign_report(marked, FIRST)
    text = text_of(pdf_of(signed))
    assert all(each in text for each in ("2 new sites", "high-grade dysplasia", "2025-04-01", "Dr Probe"))
    assert "Compared with" not in text
    assert_valid(signed.folder / "report.dcm")
    assert items(report_of(marked, FIRST), "Recommended Follow-up Date")[0].Date == "20250401"


def test_one_without_sites_has_a_valid_report_that_the_node_sends_only_once_signed(orthanc, open_workspace, studies):
    node = open_workspace({"main": {"url": orthanc.url}}, send_to="main")
    settle(node, *studies.earlier)
    assert "No site was marked" in text_of(pdf_of(node.reports.current(FIRST)))
    assert_valid(node.reports.current(FIRST).folder / "report.dcm")
    assert not orthanc.instances(Modality="SR")
    sign_report(node, FIRST)
    settle(node)
    assert [each.VerificationFlag for each in orthanc.instances(Modality="SR")] == ["VERIFIED"]


def test_the_summary_leads_with_the_reviewers_verdict(marked, studies):
    settle(marked, *studies.later)
    marked.database.change('UPDATE runs SET result = replace(result, \'"basis":"pattern"\', \'"basis":"look"\')')
    decide_all(marked, SECOND, site="site-1")
    settle(marked)
    page = (marked.reports.current(SECOND).folder / "report.html").read_text()
    assert "1 of 2 sites seen again (1 accepted on review), 1 by look only" in page


CORRECTIONS = {
    "name": lambda workspace, *_: workspace.corrections.merge(RECORD, typed_patient(PATIENT.id, "Right, Name"), BY),
    "move": lambda workspace, *_: workspace.corrections.refile(plan_filing(workspace, SECOND, typed_patient("B")), BY),
    "earlier removed": lambda workspace, *_: workspace.corrections.remove(FIRST, BY),
    "earlier rejected": lambda workspace, studies, folder: settle(workspace, rejection_of(studies.earlier[:1], folder)),
    "own corrected": lambda workspace, studies, folder: settle(
        workspace,
        rejection_of(studies.later, folder),
        *(changed(each, folder, "corrected", PatientID="B") for each in studies.later),
    ),
}


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_a_signed_report_is_kept_as_withdrawn(reviewed, studies, tmp_path, correction):
    signed = sign_report(reviewed, SECOND)
    content = pdf_of(signed)
    CORRECTIONS[correction](reviewed, studies, tmp_path)
    settle(reviewed)
    (kept,) = signed_in(reviewed)
    assert (kept.uid, pdf_of(kept), bool(kept.withdrawn)) == (signed.uid, content, True)
    draft = reviewed.reports.current(kept.examination)
    assert (draft.signature, draft.predecessor_uid) == (None, None)


def test_a_signed_report_without_any_entry_outlasts_the_rejection_of_its_pictures(workspace, studies, tmp_path):
    settle(workspace, *studies.earlier)
    content = pdf_of(sign_report(workspace, FIRST))
    settle(workspace, rejection_of(studies.earlier, tmp_path))
    assert [pdf_of(each) for each in signed_in(workspace)] == [content]


def test_removal_and_erasure_say_what_becomes_of_signed_reports(reviewed):
    sign_report(reviewed, SECOND)
    assert "1 signed report" in reviewed.corrections.preview(lambda: reviewed.corrections.remove(SECOND, BY))[0]
    CORRECTIONS["move"](reviewed)
    assert any("stays with examination 2" in line for line in reviewed.corrections.erase(RECORD, BY))
    assert len(signed_in(reviewed)) == 1


def test_a_further_run_with_the_same_result_leaves_the_signature(reviewed):
    signed = sign_report(reviewed, SECOND)
    reviewed.runs.request(SECOND, BY)
    settle(reviewed)
    assert (len(reviewed.runs.all(SECOND)), reviewed.reports.all(SECOND)) == (2, [signed])
    assert reviewed.reports.current(SECOND) == signed


def test_no_draft_goes_in_place_of_a_signed_report_after_an_outage(orthanc, open_workspace, studies):
    node = open_workspace({"main": {"url": orthanc.url}}, send_to="main", retry_seconds=900)
    orthanc.stop()
    settle(node, *studies.earlier, studies.marks, *studies.later)
    decide_all(node, SECOND)
    signed = sign_report(node, SECOND)
    decide_all(node, SECOND, False, "site-1")
    settle(node)
    orthanc.start()
    node.jobs.retry()
    settle(node)
    assert [each.SOPInstanceUID for each in orthanc.instances(Modality="SR")] == [signed.uid]


def test_sending_is_refused_if_the_report_has_changed_since_it_was_shown(open_workspace, reviewed, studies):
    workspace = open_workspace({"main": {"url": "dicom://UNUSED@127.0.0.1:1"}})
    shown = sign_report(workspace, SECOND)
    workspace.findings.change(SECOND, studies.sites["site-1"], {"note": "a colleague's"}, BY)
    settle(workspace)
    with pytest.raises(ConflictError, match="changed since it was shown"):
        workspace.outbox.send(SECOND, "main", BY, shown.id)
    assert not workspace.jobs.unfinished()


def test_a_draft_with_a_missing_file_cannot_be_signed_and_is_written_again(reviewed):
    settle(reviewed)
    draft = reviewed.reports.current(SECOND)
    (draft.folder / "report.pdf").write_bytes(b"")
    with pytest.raises(EvmError, match=r"report\.pdf is missing or damaged"):
        reporting.sign(reviewed, SECOND, draft.id, "Dr Probe", BY)
    signed = sign_report(reviewed, SECOND)
    assert pdf_of(signed).startswith(b"%PDF")
    (signed.folder / "report.pdf").unlink()
    with pytest.raises(EvmError, match="from a backup"):
        reviewed.reports.check_files(signed)


def test_a_corrected_name_holds_for_a_patient_from_dicom(reviewed, studies, tmp_path):
    CORRECTIONS["name"](reviewed)
    settle(reviewed, changed(studies.later[0], tmp_path, "another", StudyDate="20260601"))
    assert [each.patient for each in reviewed.examinations.all()] == [RECORD] * 3
    assert reviewed.patients.get(RECORD).identifiers == [PATIENT.model_copy(update={"name": "Right^Name"})]
    report, pictures = report_of(reviewed, SECOND), pydicom.dcmread(studies.later[0])
    assert (report.PatientName, report.StudyInstanceUID) == ("Right^Name", pictures.StudyInstanceUID)
    assert find_patients(reviewed, "prufling") == find_patients(reviewed, "right") == [RECORD]


def test_the_old_id_finds_the_patient_after_a_merge(reviewed):
    CORRECTIONS["move"](reviewed)
    reviewed.corrections.merge(reviewed.examinations.get(SECOND).patient, RECORD, BY)
    assert [each.main for each in reviewed.patients.with_id("B")] == [PATIENT]
    assert (reviewed.patients.get(RECORD).identifiers, reviewed.patients.questions()) == ([PATIENT], [])


def test_a_draft_that_awaits_the_picture_of_a_mark_is_sent_with_it(orthanc, open_workspace, studies):
    workspace = open_workspace({"main": {"url": orthanc.url}})
    settle(workspace, *studies.earlier, studies.marks)
    first = workspace.marks.get(FIRST)[0]
    workspace.marks.set(FIRST, [first.model_copy(update={"frame": 2})], BY)
    reporting.write_draft(workspace, workspace.reconciliation.subject(FIRST), silent)
    workspace.outbox.send(FIRST, "main", BY, workspace.reports.current(FIRST).id)
    settle(workspace)
    assert [each.SOPInstanceUID for each in orthanc.instances(Modality="SR")] == [workspace.reports.current(FIRST).uid]
