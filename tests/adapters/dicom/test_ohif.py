"""What OHIF's own loader makes of a report."""

import json
import subprocess
from pathlib import Path

import pydicom
import pytest

from tests.adapters.dicom.support import MARKS, frames, index, report, visit, write_dicom
from tests.dicom_checks import assert_valid, items
from tests.support import need

LOADER = Path(__file__).with_name("ohif")


@pytest.fixture
def shown(tmp_path, host):
    """For the marks and the ulcer's visits: each annotation's study, frame, point and label."""
    if not (LOADER / "node_modules").is_dir():
        pytest.skip(f"needs OHIF's loader: npm ci --prefix {LOADER}")
    studies = {name: write_dicom(tmp_path / f"{name}.dcm", frames()) for name in ("then", "now")}
    names = {pydicom.dcmread(path).SOPInstanceUID: name for name, path in studies.items()}

    def load(marks, visits):
        report(index(studies["then"], host, marks), studies["now"], tmp_path / "out", host, {"ulcer": visits})
        output = subprocess.check_output([need("node", "nodejs"), LOADER / "load.js", tmp_path / "out/report.dcm"])
        annotations = json.loads(output.splitlines()[-1])["annotations"]
        return [
            (names[each["SOPInstanceUID"]], each["frameNumber"], each["point"], each.get("label"))
            for each in annotations
        ]

    return load


@pytest.mark.parametrize("marks", [MARKS[:1], MARKS], ids=["alone", "beside a site without a point"])
def test_the_best_current_point_is_shown_with_its_own_certainty(shown, marks):
    visits = [visit(confidence=0.6), visit(11, 12, 13, 90, 50, 0.9), visit(15, 16, 17, None, None, 0.99)]
    assert shown(marks, visits) == [("now", 12, [90.5, 50.5], "90.00 %")]


@pytest.mark.slow
@pytest.mark.parametrize("visits", [[], [visit(x=None, y=None)]], ids=["not seen", "scene only"])
def test_an_old_mark_is_never_shown_with_a_new_certainty(shown, visits, tmp_path):
    assert shown(MARKS[:1], visits) == [("then", 5, [80.5, 61], "Esophagus")]
    written = pydicom.dcmread(tmp_path / "out/report.dcm")
    assert [each.TextValue for each in items(written, "Certainty of the scene")] == ["87.5 %"] * len(visits)
    assert_valid(tmp_path / "out/report.dcm", templates=bool(visits))


def test_a_sites_details_do_not_take_the_certaintys_place(shown):
    assert shown([MARKS[0] | {"distance_cm": 37, "histology": "LGD"}], [visit()]) == [
        ("now", 7, [40.5, 30.75], "87.50 %")
    ]
