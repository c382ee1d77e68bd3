import csv
import math
import subprocess
from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest

import evm_platform
from evm_adapters.dicom import content
from evm_adapters.dicom.objects import dicom_files, is_own, why_unsendable
from evm_platform import EvmError
from tests.adapters.dicom.support import FRAMES, SIZE, decoded, frames, index, report, visit, write_dicom, write_video
from tests.dicom_checks import assert_valid, items
from tests.films import spoil_frame
from tests.support import need

JAPANESE_NAME = "Test^Tarou=試験^太郎=しけん^たろう"
EMPTY = dict.fromkeys(
    ["PatientName", "PatientBirthDate", "StudyDate", "StudyTime", "StudyID", "AccessionNumber", "PatientSex"], ""
)


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "exam.mp4", frames())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def two_studies(folder, **attributes):
    return [write_dicom(folder / f"{name}.dcm", frames(), **attributes) for name in ("then", "now")]


def summary(document):
    """Each group's site, time point and status."""
    return [
        (
            items(group, "Tracking Identifier")[0].TextValue,
            items(group, "Time Point")[0].TextValue,
            items(group, "Site status")[0].ConceptCodeSequence[0].CodeValue,
        )
        for group in items(document, "Measurement Group")
    ]


def frames_of(item):
    return np.atleast_1d(item.ReferencedSOPSequence[0].ReferencedFrameNumber).tolist()


@pytest.mark.slow
def test_findings_from_dicom_with_a_japanese_name(tmp_path, out, host):
    charset = ["", "ISO 2022 IR 87"]
    then, now = two_studies(tmp_path, SpecificCharacterSet=charset, PatientName=JAPANESE_NAME)
    baseline = index(then, host)
    scene = visit(15, 16, 17, x=None, y=None, accepted=True)
    written = report(baseline, now, out, host, {"ulcer": [visit(), visit(accepted=False)], "fold": [scene]})

    assert [path.name for path in dicom_files(out)] == ["report.dcm", "key-objects.dcm"]
    assert_valid(*dicom_files(out))
    earlier, current = pydicom.dcmread(then), pydicom.dcmread(now)
    assert (written.StudyInstanceUID, written.VerificationFlag) == (current.StudyInstanceUID, "UNVERIFIED")
    assert JAPANESE_NAME.encode() in subprocess.check_output([need("dcmdump", "dcmtk"), out / "report.dcm"])
    assert written.PertinentOtherEvidenceSequence[0].StudyInstanceUID == earlier.StudyInstanceUID
    assert summary(written) == [
        ("fold", "current", "ACCEPTED"),
        ("fold", "prior", "MARKED"),
        ("ulcer", "current", "SEEN"),
        ("ulcer", "prior", "MARKED"),
    ]
    seen, marked = highdicom.sr.srread(out / "report.dcm").content.get_planar_roi_measurement_groups()
    assert marked.tracking_uid == seen.tracking_uid == baseline.sites[0].tracking_uid
    assert seen.finding_sites[0].value.meaning == "Esophagus"
    assert seen.get_measurements()[0].value == 87.5
    for group, source, frame, point in (marked, earlier, 5, [80.5, 61]), (seen, current, 7, [40.5, 30.75]):
        image = group.roi.ContentSequence[0]
        assert (image.referenced_sop_instance_uid, frames_of(image)) == (source.SOPInstanceUID, [frame])
        assert group.roi.value.tolist() == [point]
    assert [frames_of(each) for each in items(written, "Frames of the visit")] == [[15, 16, 17], [*range(3, 10)]]
    assert items(written, "Algorithm Name")[0].TextValue == "evm-platform, method evm"
    assert frames_of(pydicom.dcmread(out / "key-objects.dcm").ContentSequence[-1]) == [7, 16]


@pytest.mark.slow
def test_the_default_method_reports_sites_where_they_truly_are(case, out, host):
    baseline = evm_platform.index(case / "diagnostic.mp4", case / "sites.csv", host=host, patient_id="TEST-2")
    evm_platform.retarget(baseline, case / "surveillance.mp4", out, host=host, patient_id="TEST-2")
    assert_valid(*dicom_files(out), templates=False)
    with (case / "truth.csv").open() as file:
        truth = {(row["site"], int(row["frame"])): row for row in csv.DictReader(file)}
    groups = highdicom.sr.srread(out / "report.dcm").content.get_planar_roi_measurement_groups()
    assert {group.tracking_identifier for group in groups} == {site.name for site in baseline.sites}
    for group in groups:
        (frame,) = frames_of(group.roi.ContentSequence[0])
        true = truth[group.tracking_identifier, frame]
        assert math.dist(group.roi.value[0], (float(true["x"]), float(true["y"]))) <= float(true["radius"])


@pytest.mark.slow
def test_nothing_seen_with_empty_optional_attributes(tmp_path, out, host):
    then, now = two_studies(tmp_path, **EMPTY)
    written = report(index(then, host), now, out, host, {})
    assert [status for _, when, status in summary(written) if when == "current"] == ["NOT-SEEN", "NOT-SEEN"]
    assert dicom_files(out) == [out / "report.dcm"]
    assert_valid(now, out / "report.dcm")
    assert why_unsendable(written) is None


@pytest.mark.slow
def test_one_finding_from_mp4_with_no_patient(video, out, host):
    written = report(index(video, host), video, out, host, {"ulcer": [visit()]})
    assert_valid(*dicom_files(out))
    evidence, *_ = objects = [pydicom.dcmread(path) for path in dicom_files(out)]
    assert [each.Modality for each in objects] == ["ES", "SR", "KO"]
    assert summary(written) == [("fold", "current", "NOT-SEEN"), ("ulcer", "current", "SEEN")]
    (lone,) = highdicom.sr.srread(out / "report.dcm").content.get_planar_roi_measurement_groups()
    assert lone.roi.value.tolist() == [[40.5, 30.75]]
    assert items(written, "Source")[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID == evidence.SOPInstanceUID
    assert all(is_own(each) and "--patient-id" in why_unsendable(each) for each in objects)
    assert written.PatientID == "UNIDENTIFIED"


@pytest.mark.slow
def test_a_report_of_a_damaged_source_is_valid_and_says_so(video, out, host):
    baseline = index(video, host)
    spoil_frame(video, 20)
    written = report(baseline, video, out, host, {"ulcer": [visit(), visit(11, 12, 13)]})
    assert "cannot be decoded" in items(written, "Damage to the source")[0].TextValue
    assert_valid(*dicom_files(out))
    assert len(decoded(out / "evidence-000001.dcm", out)) == FRAMES


def test_key_objects_agree_with_the_source(tmp_path, out, host):
    then, now = two_studies(tmp_path, StudyDescription="Test study")
    report(index(then, host), now, out, host, {"ulcer": [visit()]})
    assert_valid(then, now, *dicom_files(out), templates=False)
    assert not is_own(pydicom.dcmread(now))


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_values_that_mean_unknown_are_left_empty(tmp_path, out, host):
    then, now = two_studies(tmp_path, PatientSex="U", PatientBirthDate="00000000")
    written = report(index(then, host), now, out, host, {})
    assert (written.PatientSex, written.PatientBirthDate) == ("", "")
    assert_valid(out / "report.dcm", templates=False)


def test_only_a_real_patient_and_study_may_be_sent(video, out, host):
    baseline = index(video, host, patient_id="TEST-2")
    assert "--accession" in why_unsendable(report(baseline, video, out, host, {}, patient_id="TEST-2"))
    written = report(baseline, video, out, host, {}, patient_id="TEST-2", accession="TEST-ORDER")
    assert (written.PatientID, written.AccessionNumber) == ("TEST-2", "TEST-ORDER")
    assert [why_unsendable(pydicom.dcmread(path)) for path in dicom_files(out)] == [None, None]


def test_a_new_report_names_its_predecessor_and_keeps_the_evidence(tmp_path, video, out, host):
    baseline = index(video, host)
    first = report(baseline, video, tmp_path / "first", host, {"ulcer": [visit()]})
    second = report(baseline, video, out, host, {}, predecessors=[tmp_path / "first" / "report.dcm"])
    (named,) = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert named.ReferencedSOPInstanceUID == first.SOPInstanceUID != second.SOPInstanceUID
    assert first.CurrentRequestedProcedureEvidenceSequence == second.CurrentRequestedProcedureEvidenceSequence
    assert_valid(tmp_path / "first" / "report.dcm", *dicom_files(out), templates=False)

    other = index(video, host, patient_id="TEST-2")
    with pytest.raises(EvmError, match="different patients"):
        report(other, video, tmp_path / "other", host, {}, [out / "report.dcm"], patient_id="TEST-2")


def test_frames_are_numbered_within_each_object(tmp_path, video, out, host, monkeypatch):
    monkeypatch.setattr(content, "FRAMES_AN_ITEM", 3)
    (folder := tmp_path / "clips").mkdir()
    for seed in (1, 2):
        write_video(folder / f"{seed}.mp4", frames(10, seed=seed))
    written = report(index(video, host), folder, out, host, {"ulcer": [visit(9, 13, 14)]})
    assert [frames_of(each) for each in items(written, "Frames of the visit")] == [[9, 10], [1, 2, 3], [4]]
    (best,) = items(written, "Source")
    second = pydicom.dcmread(out / "evidence-000002.dcm")
    assert (best.ReferencedSOPSequence[0].ReferencedSOPInstanceUID, frames_of(best)) == (second.SOPInstanceUID, [3])


def test_a_linked_baseline_references_the_original_and_its_segment(tmp_path, out, host):
    then, now = two_studies(tmp_path)
    original = index(then, host)
    original = replace(original, frames=replace(original.frames, segment=np.arange(FRAMES) // 8 + 1))
    first_run = write_dicom(tmp_path / "first-run.dcm", frames(seed=3))
    linked = evm_platform.link(original, first_run, [{"site": "ulcer", "frame": 2}], host=host)
    written = report(linked, now, out, host, {})
    assert [status for _, when, status in summary(written) if when == "current"] == ["NOT-SOUGHT", "NOT-SEEN"]
    segment = items(written, "Frames of the matched segment")[-1]
    assert segment.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == pydicom.dcmread(then).SOPInstanceUID
    assert frames_of(segment) == [*range(1, 9)]
    assert_valid(then, now, out / "report.dcm", templates=False)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"best": FRAMES + 1}, "frames 1 to 24"),
        ({"last": 10**12}, "frames 1 to 24"),
        ({"first": 0}, "frames 1 to 24"),
        ({"x": SIZE[0] + 0.5}, "outside"),
        ({"y": -1}, "outside"),
        ({"x": float("nan")}, "outside"),
        ({"confidence": 2.5}, "from 0 to 1"),
        ({"confidence": -0.1}, "from 0 to 1"),
    ],
)
def test_what_no_checker_notices_is_refused(video, out, host, fault, message):
    with pytest.raises(EvmError, match=message):
        report(index(video, host), video, out, host, {"ulcer": [visit(**fault)]})
    assert not (out / "report.dcm").exists()
