"""What is known of a site, in the patient's record."""

from datetime import date

import pytest

from evm_adapters.dicom.marks import write_marks_report
from evm_adapters.hospital.workspace.corrections.filing import plan_filing
from evm_adapters.hospital.workspace.record.intervals import after_interval
from evm_platform import EvmError, index
from evm_platform.details.model import latest
from evm_platform.examination.identity import Patient
from tests.adapters.hospital.studies import changed, loaded, rejection_of, report_of, settle
from tests.dicom_checks import items

FIRST, SECOND = 1, 2
RECORD = 1


def histories(workspace, patient=RECORD):
    """By site and examination. Of several findings, the last."""
    findings = workspace.findings.of_patient(patient)
    return {
        site.name: {each.examination: each.details.known for each in findings if each.uid == site.uid}
        for site in workspace.sites.of_patient(patient)
    }


def test_late_histology_reaches_the_report_without_a_further_run(marked, studies):
    uid = studies.sites["site-1"]
    marked.findings.change(FIRST, uid, {"distance_cm": "37 cm", "histology": "LGD"}, "tester")
    settle(marked, *studies.later)
    run, report = marked.runs.get(SECOND), marked.reports.current(SECOND)
    assert loaded(marked, SECOND).result.sites[0].details[0].distance_cm == 37

    marked.findings.change(SECOND, uid, {"histology": "HGD"}, "tester")
    marked.extents.change(SECOND, {"prague": "c2 m5"}, "tester")
    assert marked.reports.current(SECOND) is None
    settle(marked)
    after = marked.runs.get(SECOND)
    assert (after.id, after.outdated) == (run.id, "")
    assert [(each.date, each.current, each.histology) for each in after.result.sites[0].details] == [
        ("20250101", False, "low-grade dysplasia"),
        ("20260101", True, "high-grade dysplasia"),
    ]
    assert marked.reports.current(SECOND).uid != report.uid
    assert [each.ConceptCodeSequence[0].CodeValue for each in items(report_of(marked, SECOND), "Pathology")] == [
        "HGD",
        "LGD",
    ]
    assert "dysplasia" not in str([tuple(row) for row in marked.database.rows("SELECT * FROM audit")])
    with pytest.raises(EvmError, match="Clock position: '13' is no clock position"):
        marked.findings.change(SECOND, uid, {"clock": "13", "histology": ""}, "tester")
    with pytest.raises(EvmError, match="2025-07-01 is before this examination"):
        marked.findings.change(SECOND, uid, {"next_surveillance": "1 July 2025"}, "tester")
    assert marked.runs.get(SECOND).result == after.result


def test_details_follow_joined_sites_and_stay_with_their_own_patient(marked, studies):
    one, two = studies.sites.values()
    settle(marked, *studies.later)
    marked.findings.change(FIRST, one, {"clock": 4}, "tester")
    marked.findings.change(FIRST, two, {"clock": 5, "size_mm": 8, "note": "flat"}, "tester")
    marked.sites.join(RECORD, two, one, "tester")
    assert latest(marked.records.get(RECORD).histories()[one]).known == {"clock": 4, "size_mm": 8, "note": "flat"}
    joined = marked.findings.of_examination(FIRST)[0]
    marked.findings.change(FIRST, one, {"note": ""}, "tester", number=joined.number)
    marked.sites.separate(RECORD, two, "tester")

    mark = marked.marks.get(FIRST)[0]
    marked.marks.set(SECOND, [mark.model_copy(update={"histology": "adenocarcinoma"})], "tester")
    marked.findings.change(SECOND, two, {"histology": "HGD"}, "tester")
    marked.corrections.refile(plan_filing(marked, SECOND, Patient(id="OTHER", typed=True)), "tester")
    assert histories(marked) == {"site-1": {FIRST: {"clock": 4}}, "site-2": {FIRST: {"clock": 5, "size_mm": 8}}}
    other = marked.examinations.get(SECOND).patient
    assert histories(marked, other) == {
        "site-1": {SECOND: {"histology": "adenocarcinoma"}},
        "site-2": {SECOND: {"histology": "high-grade dysplasia"}},
    }


@pytest.mark.parametrize(
    ("typed", "due"),
    [("6 months", date(2028, 2, 29)), ("in 2 Weeks", date(2027, 9, 14)), ("3y", date(2030, 8, 31)), ("6", None)],
)
def test_an_interval_ends_on_a_day_that_exists(typed, due):
    assert after_interval("20270831090000", typed) == due


def test_a_site_that_is_first_marked_in_an_examination_is_in_its_report(marked, studies):
    settle(marked, *studies.later)
    new = marked.marks.get(FIRST)[0].model_copy(update={"site": "new", "tracking_uid": None, "distance_cm": 31})
    marked.marks.set(SECOND, [new], "tester")
    settle(marked)
    assert "<bdi>31 cm" in (marked.reports.current(SECOND).folder / "report.html").read_text()
    assert "1 finding" in marked.corrections.preview(lambda: marked.corrections.remove(SECOND, "tester"))[0]
    marked.marks.set(SECOND, [], "tester")
    settle(marked)
    assert "It has details, but no mark." in (marked.reports.current(SECOND).folder / "report.html").read_text()
    marked.findings.change(SECOND, marked.findings.of_examination(SECOND)[0].uid, {"distance_cm": ""}, "tester")
    settle(marked)
    assert "31 cm" not in (marked.reports.current(SECOND).folder / "report.html").read_text()


def test_details_wait_for_corrected_pictures_though_nothing_is_marked_on_them(marked, studies, tmp_path):
    settle(marked, studies.later[0])
    marked.findings.change(SECOND, studies.sites["site-1"], {"histology": "HGD"}, "tester")
    settle(marked, rejection_of(studies.later[:1], tmp_path))
    settle(marked, changed(studies.later[0], tmp_path, "corrected"))
    assert histories(marked)["site-1"] == {SECOND + 1: {"histology": "high-grade dysplasia"}}


def test_a_withdrawn_report_takes_its_details_along_unless_someone_has_added_to_them(marked, studies, tmp_path, host):
    marks = [mark.model_copy(update={"clock": 4, "prague": "C1M2"}) for mark in marked.marks.get(FIRST)]
    later = index(studies.later[0].parent, marks, method=studies.method, host=host)
    write_marks_report(later, tmp_path / "marks.dcm", host)
    settle(marked, *studies.later, tmp_path / "marks.dcm")
    assert marked.extents.get(SECOND).prague == "C1M2"
    marked.findings.change(SECOND, studies.sites["site-2"], {"specimen": "B1"}, "tester")
    settle(marked, rejection_of([tmp_path / "marks.dcm"], tmp_path))
    assert histories(marked) == {"site-1": {}, "site-2": {SECOND: {"clock": 4, "specimen": "B1"}}}
    assert marked.extents.of_patient(RECORD) == {}
