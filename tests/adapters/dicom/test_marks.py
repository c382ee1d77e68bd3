from contextlib import suppress

import highdicom
import numpy as np
import pydicom
import pytest
from highdicom import sr
from pydicom.sr.codedict import codes

from evm_adapters.dicom.marks import holds_marks, marked_instances, read_marks_report, write_marks_report
from evm_platform import EvmError
from evm_platform.examination import open_examination
from evm_platform.pipeline.mark.marks import Mark
from tests.adapters.dicom.support import MARKS, frames, index, report, visit, write_dicom, write_video
from tests.dicom_checks import assert_valid, items


def read(path, source, host):
    examination = open_examination(source, host)
    return read_marks_report(path, examination.info, examination.identity)


@pytest.fixture
def study(tmp_path):
    """Two clips of twelve frames."""
    (folder := tmp_path / "study").mkdir()
    for number in (1, 2):
        write_dicom(folder / f"{number}.dcm", frames(12, seed=number), StudyInstanceUID="2.25.1", SeriesNumber=number)
    return folder


@pytest.fixture
def marks(study, tmp_path, host):
    baseline = index(study, host, [*MARKS, {"site": "=<b>傷\\../x", "frame": 20, "x": 70.3, "y": 50.7}])
    write_marks_report(baseline, tmp_path / "marks.dcm", host)
    return tmp_path / "marks.dcm", baseline


@pytest.mark.slow
def test_a_baseline_is_rebuilt_from_its_marks(study, marks, host):
    path, baseline = marks
    assert_valid(path, *study.iterdir())
    assert index(study, host, read(path, study, host)).sites == baseline.sites
    assert holds_marks(pydicom.dcmread(path))
    assert marked_instances(pydicom.dcmread(path)) == {pydicom.dcmread(each).SOPInstanceUID for each in study.iterdir()}


def test_marks_on_a_plain_video_fit_both_it_and_its_wrapping(tmp_path, host):
    video, path = write_video(tmp_path / "a.mp4", frames()), tmp_path / "marks.dcm"
    baseline = index(video, host)
    write_marks_report(baseline, path, host)
    wrapped = tmp_path / "marks-evidence-000001.dcm"
    assert_valid(path, wrapped, templates=False)
    expected = [Mark(**mark, tracking_uid=site.tracking_uid) for mark, site in zip(MARKS, baseline.sites, strict=True)]
    assert read(path, video, host) == read(path, wrapped, host) == expected

    write_video(video, frames(seed=1))
    with pytest.raises(EvmError, match="unchanged"):
        write_marks_report(baseline, path, host)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"PatientID": "TEST-2"}, "different patients"),
        ({"IssuerOfPatientID": "ELSEWHERE"}, "different patients"),
        ({"PatientBirthDate": "19700101"}, "different patients"),
        ({}, "no marks on this examination"),
    ],
)
def test_marks_of_another_patient_or_examination_are_refused(tmp_path, marks, host, attributes, message):
    with pytest.raises(EvmError, match=message):
        read(marks[0], write_dicom(tmp_path / "other.dcm", frames(), **attributes), host)


def test_marks_replace_only_marks(study, marks, host):
    path, baseline = marks
    write_marks_report(baseline, path, host)
    with pytest.raises(EvmError, match="something other than marks"):
        write_marks_report(baseline, study / "1.dcm", host)


@pytest.mark.parametrize("attributes", [{"PatientID": "TEST-2", "StudyInstanceUID": "2.25.1"}, {}])
def test_marks_replace_none_of_another_patient_or_study(tmp_path, marks, host, attributes):
    path, before = marks[0], marks[0].read_bytes()
    other = index(write_dicom(tmp_path / "other.dcm", frames(), **attributes), host)
    with pytest.raises(EvmError, match="another patient or study"):
        write_marks_report(other, path, host)
    assert path.read_bytes() == before


def test_no_mark_is_lost_silently_when_a_clip_is_missing(study, marks, host):
    with pytest.raises(EvmError, match="whole study"):
        read(marks[0], study / "1.dcm", host)


@pytest.mark.parametrize("frame", [13, [1, 2], None])
def test_a_mark_needs_one_frame_of_its_own_object(study, marks, host, frame):
    document = pydicom.dcmread(marks[0])
    items(document, "Source")[0].ReferencedSOPSequence[0].ReferencedFrameNumber = frame
    document.save_as(marks[0])
    with pytest.raises(EvmError, match="one frame, from 1 to 12"):
        read(marks[0], study, host)


def test_only_accepted_visits_of_a_report_are_marks(tmp_path, study, host):
    baseline = index(write_dicom(tmp_path / "then.dcm", frames()), host)
    written = report(baseline, study, tmp_path, host, {"ulcer": [visit(), visit(14, 15, 16, accepted=True)]})
    assert not holds_marks(written)
    assert read(tmp_path / "report.dcm", study, host) == [
        Mark(site="ulcer", frame=15, x=40, y=30.25, tracking_uid=baseline.sites[0].tracking_uid)
    ]


def test_marks_that_another_library_wrote(tmp_path, study, host):
    image = pydicom.dcmread(study / "2.dcm")
    ellipse = np.array([[30, 20.5], [51, 20.5], [40.5, 10], [40.5, 31]])
    group = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier("2.25.9", "polyp"),
        sr.ImageRegion("ELLIPSE", ellipse, sr.SourceImageForRegion.from_source_image(image, [4])),
        finding_type=sr.CodedConcept("1", "99TEST", "Optical biopsy site"),
    )
    observer = sr.ObserverContext(codes.DCM.Device, sr.DeviceObserverIdentifyingAttributes("2.25.8"))
    tree = sr.MeasurementReport(sr.ObservationContext(None, observer), codes.SCT.ImagingProcedure, [group])
    document = sr.ComprehensiveSR([image], tree, highdicom.UID(), 1, highdicom.UID(), 1)
    document.save_as(tmp_path / "marks.dcm")
    assert holds_marks(document)
    assert not holds_marks(image)
    assert read(tmp_path / "marks.dcm", study, host) == [
        Mark(site="polyp", frame=16, x=40, y=20, tracking_uid="2.25.9")
    ]


def test_damage_gives_a_clear_error(tmp_path, study, marks, host):
    examination, whole, damaged = open_examination(study, host), marks[0].read_bytes(), tmp_path / "damaged.dcm"
    random = np.random.default_rng(0)
    for length in random.integers(0, len(whole), 40):
        damaged.write_bytes(whole[:length])
        with pytest.raises(EvmError, match="damaged"):
            read_marks_report(damaged, examination.info, examination.identity)
    refused = 0
    for _ in range(60):
        data = np.frombuffer(whole, np.uint8).copy()
        data[random.integers(0, len(data), 8)] = random.integers(0, 256, 8)
        damaged.write_bytes(data)
        try:
            read_marks_report(damaged, examination.info, examination.identity)
        except EvmError:
            refused += 1
    assert refused


@pytest.mark.slow
def test_no_damaged_byte_loses_a_mark_silently(tmp_path, study, marks, host):
    examination, whole, damaged = open_examination(study, host), marks[0].read_bytes(), tmp_path / "damaged.dcm"
    random, counts = np.random.default_rng(1), set()
    tree = range(whole.index(b"Imaging Measurements"), len(whole))
    value_representations = [at for at in tree if whole[at : at + 2] in (b"CS", b"SQ")]
    for position in [*value_representations, *random.choice(tree, 250)]:
        data = bytearray(whole)
        data[position] ^= 0x25
        damaged.write_bytes(data)
        with suppress(EvmError):
            counts.add(len(read_marks_report(damaged, examination.info, examination.identity)))
    assert counts == {3}
