"""A person signs a report, and it stands."""

import time

import pydicom
import pytest

from evm_adapters.dicom.objects import dicom_files
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.corrections.filing import Filing
from evm_adapters.hospital.workspace.jobs import reporting
from evm_adapters.hospital.workspace.record.examinations import When
from evm_adapters.phantom.crypts import write_example
from evm_platform import EvmError
from evm_platform.atlas import api as atlas
from evm_platform.pipeline.mark.marks import Mark
from tests.adapters.hospital.studies import decide_all, rejected_uids, rejection_of, report_of, settle
from tests.dicom_checks import assert_valid, items
from tests.pdfs import poppler, text_of, unwrapped

SIGNER = "Dr Zoë Probe"


def sign(workspace, name=SIGNER):
    reporting.sign(workspace, 2, workspace.reports.all(2)[-1].id, name, "tester")
    return workspace.reports.all(2)[-1]


def review_and_sign(workspace, **verdict):
    decide_all(workspace, 2, **verdict)
    settle(workspace)
    return sign(workspace)


def pdf_text(report):
    return text_of((report.folder / "report.pdf").read_bytes())


def uids_of(report):
    return {pydicom.dcmread(path).SOPInstanceUID for path in dicom_files(report.folder)}


def predecessors(report):
    studies = pydicom.dcmread(report.folder / "report.dcm").get("PredecessorDocumentsSequence", [])
    series = [each for study in studies for each in study.ReferencedSeriesSequence]
    return {each.ReferencedSOPInstanceUID for one in series for each in one.ReferencedSOPSequence}


def configured(workspace, **settings):
    return Workspace(workspace.configuration.model_copy(update=settings), workspace.host)


def with_node(workspace, **settings):
    return configured(workspace, node=workspace.configuration.node.model_copy(update=settings))


@pytest.fixture
def searched(marked, studies):
    settle(marked, *studies.later)
    return marked


@pytest.fixture
def node(orthanc, open_workspace, studies):
    """It has sent its unverified report."""
    workspace = open_workspace({"main": {"url": orthanc.url}}, send_to="main")
    settle(workspace, *studies.earlier, studies.marks)
    settle(workspace, *studies.later)
    return workspace


def test_signing_needs_every_verdict_and_the_report_that_was_read(searched):
    unread = searched.reports.current(2)
    decide_all(searched, 2, site="site-1")
    settle(searched)
    with pytest.raises(EvmError, match="a verdict on every visit"):
        sign(searched)
    decide_all(searched, 2, accepted=False, site="site-2")
    with pytest.raises(EvmError, match="has changed"):
        sign(searched)
    settle(searched)
    with pytest.raises(EvmError, match="has changed"):
        reporting.sign(searched, 2, unread.id, SIGNER, "tester")
    assert report_of(searched, 2).VerificationFlag == "UNVERIFIED"

    signed = sign(searched)
    assert searched.reports.all(2) == [signed] == [searched.reports.current(2)]
    assert [folder.name for folder in signed.folder.parent.iterdir()] == [signed.folder.name]
    assert {verdict.actor for verdict in searched.verdicts.get(2)} == {"tester"}
    (entry,) = (each for each in searched.audit.entries(2) if each.action == "signed")
    assert (entry.actor, entry.details["uid"], entry.details["signer"]) == ("tester", signed.uid, SIGNER)
    with pytest.raises(EvmError, match="signed already"):
        sign(searched)


def test_a_verdict_that_changes_while_the_report_is_written_is_not_signed(searched, monkeypatch):
    decide_all(searched, 2)
    settle(searched)
    monkeypatch.setattr(reporting, "flush", lambda *_: decide_all(searched, 2, accepted=False))
    with pytest.raises(EvmError, match="has changed"):
        sign(searched)
    (draft,) = searched.reports.all(2)
    assert not draft.signature
    assert list(draft.folder.parent.iterdir()) == [draft.folder]


def test_a_change_is_a_new_version_and_the_signed_one_stands(searched, studies):
    first = review_and_sign(searched)
    content = (first.folder / "report.pdf").read_bytes()
    decide_all(searched, 2, accepted=False, site="site-1")
    settle(searched)
    _, draft = searched.reports.all(2)
    assert (draft.signature, predecessors(draft)) == (None, {first.uid})
    assert f"replaces the report that {SIGNER} signed" in pdf_text(draft)
    assert "Signed by" not in pdf_text(draft)

    decide_all(searched, 2, site="site-1")
    settle(searched)
    assert searched.reports.all(2) == [first]

    searched.findings.change(2, studies.sites["site-1"], {"histology": "HGD"}, "tester")
    settle(searched)
    second = sign(searched, "Dr Other")
    assert predecessors(second) == {first.uid}
    assert "high-grade dysplasia" in pdf_text(second)
    searched.runs.request(2, "tester")
    settle(searched)
    assert searched.reports.all(2)[:2] == [first, second]
    assert (first.folder / "report.pdf").read_bytes() == content


def test_the_corrected_date_of_an_earlier_examination_makes_a_new_version(searched):
    first, earlier = review_and_sign(searched), searched.examinations.get(1)
    searched.corrections.refile(Filing(earlier, earlier.patient, earlier.identity, When("20240506")), "tester")
    settle(searched)
    draft = searched.reports.current(2)
    assert predecessors(draft) == {first.uid}
    assert "Compared with 2024-05-06" in pdf_text(draft)
    assert "2025-01-01" not in pdf_text(draft)


def test_a_signed_report_without_visits_outlasts_more_pictures(marked, studies):
    settle(marked, studies.later[0])
    ((result,),) = marked.database.rows("SELECT result FROM runs")
    for site in (0, 1):
        ((result,),) = marked.database.rows(f"SELECT json_set(?, '$.sites[{site}].visits', json('[]'))", result)
    marked.database.rows("UPDATE runs SET result = ?", result)
    marked.jobs.request(2, "report")
    settle(marked)
    signed = sign(marked)
    settle(marked, studies.later[1])
    assert marked.reports.all(2) == [signed]
    assert marked.runs.get(2).outdated


def test_an_examination_whose_pictures_have_expired_takes_histology_and_is_signed(node, orthanc, studies):
    node.objects.expire(before=time.time() + 1)
    assert node.examinations.get(2).expired
    node.findings.change(2, studies.sites["site-1"], {"histology": "HGD"}, "tester")
    signed = review_and_sign(node)
    settle(node)
    assert not node.jobs.unfinished()
    assert "high-grade dysplasia" in pdf_text(signed)
    assert uids_of(signed) <= {each.SOPInstanceUID for each in orthanc.instances()}


def test_what_a_person_marked_in_the_examination_is_reported_with_its_picture(searched):
    def pictures(report):
        listed = poppler("pdfimages", (report.folder / "report.pdf").read_bytes(), "-list", "-")
        return listed.count(b" image ")

    decide_all(searched, 2, site="site-1")
    decide_all(searched, 2, accepted=False, site="site-2")
    settle(searched)
    before = searched.reports.current(2)
    assert "Not seen" in pdf_text(before)
    shown = pictures(before)

    marks = [Mark(site="site-2", frame=3, x=200, y=150), Mark(site="fresh", frame=4, x=180, y=140)]
    searched.marks.set(2, marks, "tester")
    reporting.write_draft(searched, searched.reconciliation.subject(2), lambda *_: None)
    with pytest.raises(EvmError, match="lacks the picture"):
        sign(searched)
    searched.jobs.request(2, "send", destination="main")
    assert [job.kind for job in searched.jobs.ready()] == ["mark"]
    searched.outbox.cancel(2, "tester")
    settle(searched)
    signed = sign(searched)
    text = pdf_text(signed)
    assert "1 marked by hand" in text and "fresh" in text and "Not seen" not in text
    assert pictures(signed) == shown + 2
    assert (signed.folder / "report.html").read_text().count("<b>Marked by hand</b>: ") == 2
    statuses = [each.ConceptCodeSequence[0].CodeValue for each in items(report_of(searched, 2), "Site status")]
    assert statuses.count("MARKED") == 4 and "NOT-SEEN" not in statuses


def test_the_summary_says_what_is_awaited_and_drops_a_date_that_has_passed(searched, studies):
    first, second = studies.sites.values()
    searched.findings.change(1, first, {"histology": "LGD", "next_surveillance": "2025-02-01"}, "tester")
    searched.findings.change(1, second, {"next_surveillance": "2099-02-01"}, "tester")
    searched.findings.change(2, first, {"specimen": "B7"}, "tester")
    settle(searched)
    summary, _ = pdf_text(searched.reports.current(2)).split("Each site through")
    assert "another result is awaited" in summary
    assert "2099-02-01" in summary and "2025-02-01" not in summary


def test_the_node_sends_a_signed_report_and_no_unsigned_one_after_it(node, orthanc):
    def flags(modality):
        return sorted(each.VerificationFlag for each in orthanc.instances(Modality=modality))

    (unattended,) = node.reports.all(2)
    assert flags("SR") == flags("DOC") == ["UNVERIFIED"]
    first = review_and_sign(with_node(node, quiet_seconds=600))
    assert predecessors(first) == {unattended.uid}
    settle(node)
    assert flags("SR") == flags("DOC") == ["UNVERIFIED", "VERIFIED"]

    decide_all(node, 2, accepted=False, site="site-1")
    settle(node)
    assert not node.jobs.unfinished()
    assert flags("SR") == ["UNVERIFIED", "VERIFIED"]


@pytest.mark.parametrize("send_to", ["main", ""], ids=["by the node", "by hand"])
def test_a_signed_report_that_waits_is_not_overtaken_by_a_draft(node, orthanc, studies, send_to):
    (unattended,), workspace = node.reports.all(2), with_node(node, send_to=send_to, quiet_seconds=600)
    signed = review_and_sign(workspace)
    if not send_to:
        workspace.outbox.send(2, "main", "tester")
    workspace.findings.change(2, studies.sites["site-1"], {"histology": "HGD"}, "tester")
    settle(workspace)
    assert {each.SOPInstanceUID for each in orthanc.instances(Modality="SR")} == {unattended.uid, signed.uid}

    workspace.outbox.send(2, "main", "tester")
    settle(workspace)
    assert workspace.reports.current(2).deliveries["main"]


def test_a_report_names_the_one_in_the_pacs_though_a_signed_one_never_went(node):
    (sent,) = node.reports.all(2)
    by_hand = with_node(node, send_to="")
    first = review_and_sign(by_hand)
    second = review_and_sign(by_hand, accepted=False, site="site-1")
    assert predecessors(second) == {sent.uid, first.uid}


def test_a_correction_withdraws_the_pdf_with_the_report(node, orthanc, tmp_path):
    review_and_sign(node)
    settle(node)
    documents = {each.SOPInstanceUID for modality in ("SR", "DOC") for each in orthanc.instances(Modality=modality)}
    said = node.corrections.remove(1, "tester")
    settle(node)
    assert any("signed report of examination 2" in line for line in said)
    notes = [each for each in orthanc.instances(Modality="KO") if rejected_uids([each])]
    assert documents and documents <= rejected_uids(notes)
    assert [(bool(each.signature), bool(each.withdrawn)) for each in node.reports.kept(2)] == [
        (True, True),
        (False, False),
    ]
    notes[0].save_as(tmp_path / "note.dcm")
    assert_valid(tmp_path / "note.dcm")


def test_a_pacs_that_rejects_the_pdf_has_the_report_withdrawn_too(node, orthanc, tmp_path):
    (sent,) = node.reports.all(2)
    uids = uids_of(sent)
    settle(node, sent.folder / "report-pdf.dcm")
    assert len(node.examinations.get(2).objects) == 2
    settle(node, rejection_of([sent.folder / "report-pdf.dcm"], tmp_path, "113037"))
    assert uids <= rejected_uids(orthanc.instances(Modality="KO"))
    assert len(orthanc.instances(Modality="DOC")) == 1


def test_a_sending_that_was_cut_off_is_repeated_with_the_same_pdf(node, orthanc):
    (sent,) = node.reports.all(2)
    (pdf,) = orthanc.instances(Modality="DOC")
    (lost,) = orthanc.http.post("/tools/lookup", content=pdf.SOPInstanceUID).json()
    orthanc.http.delete(lost["Path"]).raise_for_status()
    node.outbox.note_stored(sent, "main", None)
    node.outbox.send(2, "main", "tester")
    settle(node)
    (again,) = orthanc.instances(Modality="DOC")
    assert (again.SOPInstanceUID, unwrapped(again)) == (pdf.SOPInstanceUID, (sent.folder / "report.pdf").read_bytes())


def test_a_pacs_that_takes_no_pdf_gets_the_rest(orthanc, open_workspace, studies):
    workspace = open_workspace({"main": {"url": orthanc.web_url, "pdf": False}}, send_to="main")
    settle(workspace, *studies.earlier, studies.marks, *studies.later)
    held = {each.SOPInstanceUID for each in orthanc.instances()}
    assert (len(orthanc.instances(Modality="SR")), orthanc.instances(Modality="DOC")) == (1, [])
    workspace.corrections.remove(2, "tester")
    settle(workspace)
    assert rejected_uids(orthanc.instances(Modality="KO")) <= held


def test_erasure_says_that_a_signed_report_goes_and_leaves_no_pdf(searched):
    review_and_sign(searched)
    said = searched.corrections.erase(searched.examinations.get(2).patient, "tester")
    assert any("signed report has gone to no PACS" in line for line in said)
    assert not list(searched.folder.rglob("report*"))


def test_a_kept_clip_is_searched_once_and_shown_with_its_neighbours(searched, studies, tmp_path, monkeypatch):
    manifest = write_example(tmp_path / "atlas", patients=2, stills_each=2)
    atlas.build(manifest, tmp_path / "atlas.evm", method="atlas-haralick")
    clip = manifest.parent / "stills" / "0.png"
    vote = atlas.query(tmp_path / "atlas.evm", clip).result.in_words
    searched.clips.keep(1, studies.sites["site-2"], clip, "tester")
    settle(searched)
    assert "clip of 2025-01-01. It was not searched" in pdf_text(searched.reports.current(2))

    settings = searched.configuration.workstation.model_copy(update={"atlas": tmp_path / "atlas.evm"})
    workspace = configured(searched, workstation=settings)
    decide_all(workspace, 2)
    settle(workspace)
    monkeypatch.delattr(atlas, "query")
    text = pdf_text(sign(workspace))
    assert vote in text
    assert "It is not a diagnosis" in text

    workspace.clips.remove(1, studies.sites["site-2"], "tester")
    settle(workspace)
    assert "Endomicroscopy" not in pdf_text(workspace.reports.current(2))
