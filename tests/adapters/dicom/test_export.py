import re
from datetime import datetime
from pathlib import Path

import av
import cv2
import numpy as np
import pydicom
import pytest
from PIL import Image
from typer.testing import CliRunner

from evm_adapters.cli.main import build_app
from evm_adapters.dicom.objects import is_own
from evm_platform import EvmError
from tests.adapters.dicom.support import decoded, frames, stream_of, write_dicom
from tests.dicom_checks import assert_valid

MANUAL = Path(__file__).parents[3] / "docs" / "reports.md"
FIELD = np.s_[20:340, 200:620]
BRIGHTEST_TISSUE = 190
CAPTION = np.s_[286:304, 300:460]


def screens(count, caption_in=()):
    """A field beside the patient's name, which some frames show over the field too."""
    images = np.zeros((count, 360, 640, 3), np.uint8)
    for number, (image, tissue) in enumerate(zip(images, frames(count, (420, 320)), strict=True), 1):
        image[FIELD] = tissue * 0.8
        for origin in [(8, 60), (300, 300)][: 1 + (number in caption_in)]:
            cv2.putText(image, "TEST PATIENT 1960", origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255), 1)
    return list(images)


@pytest.fixture
def export(tmp_path):
    def run(source, *options, key="key"):
        folder = tmp_path / f"export-{len(list(tmp_path.iterdir()))}"
        arguments = ["export", source, "--deidentify", "-o", folder, "--key", tmp_path / key, *options]
        CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
        return sorted(folder.iterdir())

    return run


def test_nothing_of_the_patient_is_left(tmp_path, export):
    images = screens(16, caption_in=range(9, 13))
    source = write_dicom(tmp_path / "a.dcm", images, StudyDescription="Test^Patient", InstitutionName="TEST-PLACE")
    (path,) = export(source)
    assert_valid(path)
    original, exported = pydicom.dcmread(source), pydicom.dcmread(path)
    uids = original.StudyInstanceUID, original.SeriesInstanceUID, original.SOPInstanceUID
    for secret in ("Test^", "TEST-", "Test maker", "19600102", "20260601", *uids):
        assert secret.encode() not in path.read_bytes()
    listed = set(re.findall(r"`(\w+)`", MANUAL.read_text(encoding="utf-8").partition("## Export")[2]))
    assert {element.keyword for element in exported} <= listed
    assert exported.AnatomicRegionSequence == original.AnatomicRegionSequence
    assert not is_own(exported)
    with av.open(str(stream_of(path, tmp_path))) as container:
        assert [stream.type for stream in container.streams] == ["video"]
    for before, after in zip(images, decoded(path, tmp_path), strict=True):
        assert after[:, :190].max() < 16
        assert np.abs(after.astype(int) - before)[40:260, 220:600].mean() < 5
    assert max(after[CAPTION].max() for after in decoded(path, tmp_path)[8:12]) < BRIGHTEST_TISSUE


@pytest.mark.parametrize(("scale", "thickness"), [(0.5, 1), (1.8, 4)])
def test_text_of_any_size_is_blanked_even_in_a_single_frame(tmp_path, export, scale, thickness):
    images = screens(6)
    cv2.putText(images[3], "TEST PATIENT", (215, 200), cv2.FONT_HERSHEY_SIMPLEX, scale, (255, 255, 255), thickness)
    (path,) = export(write_dicom(tmp_path / "a.dcm", images))
    assert decoded(path, tmp_path)[3].max() < BRIGHTEST_TISSUE


def test_an_upright_name_is_blanked_and_the_tissue_beside_it_is_not(tmp_path, export):
    images = [np.rot90(image).copy() for image in screens(4)]
    for image in images:
        cv2.putText(image, "TESTPATIENT", (100, 200), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1)
    (path,) = export(write_dicom(tmp_path / "a.dcm", [np.rot90(image, -1).copy() for image in images]))
    for after in decoded(path, tmp_path):
        assert after.max() < BRIGHTEST_TISSUE
        assert np.mean(after[FIELD].max(axis=2) > 16) > 0.9


def test_stills(tmp_path, export):
    (folder := tmp_path / "Test Patient").mkdir()
    images = screens(2, caption_in=[2])
    for number, image in enumerate(images):
        Image.fromarray(image).save(folder / f"Test Patient {number}.png")
    paths = export(folder)
    assert_valid(*paths)
    first, second = (pydicom.dcmread(path).pixel_array for path in paths)
    assert np.array_equal(first[40:320, 220:600], images[0][40:320, 220:600])
    assert not first[:, :200].any()
    assert second[CAPTION].max() < BRIGHTEST_TISSUE < images[1][CAPTION].max()
    assert not any("Test" in path.name for path in paths)


def test_pseudonyms_follow_the_patient_and_the_key(tmp_path, export):
    def header(name, key="key", **attributes):
        if not (tmp_path / name).exists():
            write_dicom(tmp_path / name, frames(2), **attributes)
        return pydicom.dcmread(export(tmp_path / name, key=key)[0])

    first, again, later = header("a"), header("a"), header("b", StudyDate="20260701")
    assert first == again
    assert first.PatientID == later.PatientID
    assert first.StudyInstanceUID != later.StudyInstanceUID
    assert (datetime.fromisoformat(later.StudyDate) - datetime.fromisoformat(first.StudyDate)).days == 30
    others = header("c", PatientID="TEST-2"), header("d", IssuerOfPatientID="ELSEWHERE"), header("a", key="other-key")
    assert len({each.PatientID for each in (first, *others)}) == 4
    assert others[2].SOPInstanceUID != first.SOPInstanceUID
    assert (tmp_path / "key").stat().st_mode & 0o077 == 0


def test_a_weak_or_exposed_key_is_refused(tmp_path, export):
    source = write_dicom(tmp_path / "a.dcm", frames(2))
    (tmp_path / "key").write_text("secret")
    with pytest.raises(EvmError, match="under 32 characters"):
        export(source)
    with pytest.raises(EvmError, match="handed on"):
        export(source, "-o", tmp_path)
