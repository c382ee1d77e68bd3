"""What the report says of markers that were not confirmed, and of sites that were not seen."""

from dataclasses import replace

import pydicom
import pytest

import evm_platform
from evm_adapters.dicom.marks import read_marks_report
from evm_adapters.dicom.objects import dicom_files
from evm_adapters.dicom.report import write_report
from evm_platform import EvmError
from evm_platform.pipeline.retarget.results import CandidateFrame, NotSeen
from evm_platform.sdk import Basis
from tests.adapters.dicom.support import frames, index, visit, write_video
from tests.dicom_checks import assert_valid, items


@pytest.mark.slow
def test_basis_radius_reason_and_likeliest_frames(tmp_path, host):
    video, out = write_video(tmp_path / "exam.mp4", frames()), tmp_path / "out"
    run = evm_platform.retarget(index(video, host), video, host=host)
    kinds = [("pattern", None), ("look", 12.5), ("surroundings", 30)]
    visits = [visit().model_copy(update={"basis": Basis(basis), "radius": radius}) for basis, radius in kinds]
    hunch = {"time": 0, "x": 5, "y": 5, "confidence": 0.1, "radius": None, "basis": "look", "view_frame": None}
    not_seen = NotSeen(
        reason="Too faint a likeness.", likeliest=[CandidateFrame(frame=each, **hunch) for each in (20, 4)]
    )
    ulcer, fold = run.result.sites
    sites = [ulcer.model_copy(update={"visits": visits}), fold.model_copy(update={"visits": [], "not_seen": not_seen})]
    write_report(replace(run, result=run.result.model_copy(update={"sites": sites})), out)

    assert_valid(*dicom_files(out))
    report = pydicom.dcmread(out / "report.dcm")
    bases = [each.ConceptCodeSequence[0] for each in items(report, "Basis of the marker")]
    assert [each.CodeValue for each in bases] == ["PATTERN", "LOOK", "SURROUNDINGS"]
    assert ["not confirmed" in each.CodeMeaning for each in bases] == [False, True, True]
    statuses = [each.ConceptCodeSequence[0].CodeValue for each in items(report, "Site status")]
    assert statuses == ["NOT-SEEN", "SEEN", "UNCONFIRMED", "UNCONFIRMED"]
    radii = [each.MeasuredValueSequence[0] for each in items(report, "Radius that holds the site nine times in ten")]
    assert [each.NumericValue for each in radii] == [12.5, 30]
    assert radii[0].MeasurementUnitsCodeSequence[0].CodeValue == "{pixels}"
    (reason,) = items(report, "Why it was not seen")
    assert reason.TextValue.startswith("Too faint a likeness.") and "does not mean" in reason.TextValue
    assert [each.ReferencedSOPSequence[0].ReferencedFrameNumber for each in reason.ContentSequence] == [20, 4]
    with pytest.raises(EvmError, match="holds no marks"):
        read_marks_report(out / "report.dcm", run.result.examination, run.identity)
