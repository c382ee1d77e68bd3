import cv2
import numpy as np
import pytest

from evm_platform import EvmError
from evm_platform.base.progress import silent
from evm_platform.study.cases import load_cases
from evm_platform.study.design import read_design
from evm_platform.study.truth import read_quality, read_truth


@pytest.fixture
def load(host, tmp_path):
    return lambda *cases: load_cases(read_design({"cases": cases, "methods": ["evm"]}), tmp_path, host, silent)


def case(folder, diagnostic=1, surveillance=2):
    folder.mkdir()
    for role, level in ("diagnostic", diagnostic), ("surveillance", surveillance):
        cv2.imwrite(str(folder / f"{role}.png"), np.full((64, 64, 3), level, np.uint8))
    (folder / "sites.csv").write_text("site,frame\na,1\n")
    return folder


def test_cases_that_share_a_video_are_one_patient(load, tmp_path):
    for name, videos in {"first": (1, 2), "follow-up": (2, 3), "other": (4, 5)}.items():
        case(tmp_path / name, *videos)
    for follow_up in "follow-up", {"folder": "follow-up", "patient": "A"}:
        assert [each.patient for each in load("first", "other", follow_up)] == ["patient-1", "patient-2", "patient-1"]


def test_labelled_frames_are_not_overlooked(load, tmp_path):
    folder = case(tmp_path / "case")
    (folder / "labelled-frames.ods").touch()
    with pytest.raises(EvmError, match=r"Save it as labelled-frames\.csv"):
        load("case")
    (folder / "Labeled frames.CSV").write_text("frame\n1\n")
    assert load("case")[0].labelled_frames == {1}


def test_required_may_be_saved_as_a_decimal(tmp_path):
    (tmp_path / "truth.csv").write_text("frame;site;x;y;radius;required\n1;a;5;5;2;0,0\n2;a;5;5;2;1.0\n")
    assert [target.required for target in read_truth(tmp_path / "truth.csv").values()] == [False, True]


def test_labels_in_another_language_are_not_all_taken_for_faults(tmp_path):
    (tmp_path / "quality.csv").write_text("frame,label\n1,gut\n2,unscharf\n")
    with pytest.raises(EvmError, match="no frame as informative"):
        read_quality(tmp_path / "quality.csv")
