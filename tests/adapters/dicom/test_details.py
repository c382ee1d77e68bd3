"""A site's details in a structured report."""

from dataclasses import replace

import highdicom
import pydicom
import pytest
from pydicom.sr.codedict import codes as standard

import evm_platform
from evm_adapters.dicom import details
from evm_adapters.dicom.marks import write_marks_report
from evm_adapters.dicom.report import write_report
from evm_platform.baseline.sites import Site, Spot
from evm_platform.details.model import DatedDetails, DatedExtent, Details
from evm_platform.details.terms import DIAGNOSES, ORGANS
from evm_platform.examination.identity import Code
from tests.adapters.dicom.support import MARKS, frames, index, visit, write_dicom, write_video
from tests.adapters.dicom.test_marks import read
from tests.dicom_checks import assert_valid, items

EVERYTHING = {
    "organ": "stomach",
    "distance_cm": 42.5,
    "clock": "4:30",
    "size_mm": 12,
    "paris": "IIa+IIc",
    "specimen": "B27\\114",
    "histology": "LGD",
    "treatment": "EMR",
    "note": "平坦, <b>",
    "next_surveillance": "2027-06-01",
}
DETAILED = [MARKS[0] | EVERYTHING, MARKS[1] | {"histology": "two words", "prague": "C0M2.5", "junction_cm": 40}]


def test_every_standard_code_is_in_the_standards_dictionary():
    used = [*vars(details).values(), *details.NAMES.values(), *details.STANDARD_TERMS.values()]
    used = [each for each in used if isinstance(each, Code) and each.scheme in ("DCM", "SCT")]
    for scheme in ("DCM", "SCT"):
        known = {(each.value, each.meaning) for each in getattr(standard, scheme).concepts.values()}
        own = {(each.value, each.meaning) for each in used if each.scheme == scheme}
        assert own and own <= known


def test_every_term_is_coded_and_reads_back():
    terms = [{"organ": each.name} for each in ORGANS] + [{"histology": each.name} for each in DIAGNOSES]
    written = [details.details_apart(DatedDetails(**term)) for term in terms]
    assert [Details(**details.read_details(each)).known for each in written] == terms
    assert len({each.ContentSequence[0].ConceptCodeSequence[0].CodeValue for each in written}) == len(terms)


@pytest.mark.slow
def test_a_report_of_marks_gives_the_details_back(tmp_path, host):
    then = write_dicom(tmp_path / "then.dcm", frames())
    baseline = index(then, host, DETAILED)
    write_marks_report(baseline, tmp_path / "marks.dcm", host)
    assert_valid(tmp_path / "marks.dcm", then)
    again = index(then, host, read(tmp_path / "marks.dcm", then, host))
    assert (again.sites, again.extents) == (baseline.sites, baseline.extents)

    (group,) = highdicom.sr.srread(tmp_path / "marks.dcm").content.get_planar_roi_measurement_groups()
    measured = {each.name.meaning: (each.value, each.unit.value) for each in group.get_measurements()}
    assert measured["Long axis"] == (12, "mm") and measured["Distance from the incisors or the anus"] == (42.5, "cm")
    assert [each.value for each in group.finding_sites] == [standard.SCT.Stomach]


@pytest.mark.slow
@pytest.mark.parametrize("citable", [True, False], ids=["DICOM", "plain video"])
def test_a_runs_report_keeps_each_examinations_details_apart(tmp_path, host, citable):
    then = write_dicom(tmp_path / "then.dcm", frames()) if citable else write_video(tmp_path / "then.mp4", frames())
    now = write_dicom(tmp_path / "now.dcm", frames())
    baseline = index(then, host, DETAILED, patient_id="TEST-1")
    run = evm_platform.retarget(baseline, now, host=host)
    ulcer, fold = run.result.sites
    late = DatedDetails(current=True, date="20260601", histology="HGD")
    visits = [visit(), visit(11, 12, 13, None, None, accepted=True)]
    changes = {
        "sites": [ulcer.model_copy(update={"visits": visits, "details": [*ulcer.details, late]}), fold],
        "new_sites": [Site(name="new", tracking_uid="1.2", marks=[Spot(frame=2, x=70, y=50)], details=[late])],
        "extents": [*run.result.extents, DatedExtent(current=True, prague="C1M3")],
    }
    write_report(replace(run, result=run.result.model_copy(update=changes)), tmp_path / "out")
    path = tmp_path / "out/report.dcm"
    assert_valid(path)

    current = [(mark.site, mark.known, mark.prague) for mark in read(path, now, host)]
    assert current == [(name, late.known, "C1M3") for name in ("ulcer", "new")]
    assert len(items(pydicom.dcmread(path), "Long axis")) == 1
    if citable:
        again = index(then, host, read(path, then, host))
        assert {each.name: each for each in again.sites} == {each.name: each for each in baseline.sites}
        assert again.extents == baseline.extents
