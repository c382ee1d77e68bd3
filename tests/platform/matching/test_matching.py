"""`evm match`, and the evaluation of matchers against closed forms."""

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import evm_platform
from evm_adapters.cli.main import build_app
from evm_adapters.phantom import Phantom
from evm_platform import EvmError
from evm_platform.matching.evaluation import correspondences, curve, overlap
from evm_platform.stages.regions import Matches
from tests.pictures import made_up_regions, random_patterns


@pytest.fixture(scope="module")
def frame():
    return Phantom(frames=40, sites=1).diagnostic[0]


@pytest.fixture
def still(frame, tmp_path):
    path = tmp_path / "食道 1.png"
    path.write_bytes(cv2.imencode(".png", frame[..., ::-1])[1].tobytes())
    return path


def test_matches_are_in_pixels_of_the_full_images(frame, still):
    found = evm_platform.match(still, cv2.resize(np.rot90(frame, 2), None, fx=2, fy=2))
    errors = np.linalg.norm(found.second - (2 * ((639, 479) - found.first) + 0.5), axis=1)
    assert len(found) > 300
    assert np.median(errors) < 0.5
    assert (np.diff(found.scores) <= 0).all()


def test_the_command_applies_its_options_and_draws(still, tmp_path):
    options = ["--detector", "sift", "--matcher", "nn", "--set", "detector.most=1", "-o", str(tmp_path / "out.png")]
    result = CliRunner().invoke(build_app(), ["match", str(still), str(still), *options])
    count = len(evm_platform.match(still, still, detector={"name": "sift", "most": 1}, matcher="nn"))
    assert result.stdout.startswith(f"{count} matches between {count} and {count} regions")
    assert cv2.imread(str(tmp_path / "out.png")).shape == (896, 1792, 3)


def test_a_blank_image_has_no_matches(frame, tmp_path):
    found = evm_platform.match(frame, np.zeros((50, 50), np.uint8), tmp_path / "out.png")
    assert found.first.shape == (0, 2)
    assert (tmp_path / "out.png").exists()


def test_mistakes_are_refused_and_nothing_is_overwritten(still, case, tmp_path):
    before = still.read_bytes()
    for second, output, message in (
        (still, still, "one of the two images"),
        (still, tmp_path / "out.jpg", "ending .png"),
        (case / "diagnostic.mp4", tmp_path / "out.png", "not a single image"),
        (tmp_path / "missing.png", tmp_path / "out.png", "does not exist"),
    ):
        with pytest.raises(EvmError, match=message):
            evm_platform.match(still, second, output)
    assert list(tmp_path.iterdir()) == [still]
    assert still.read_bytes() == before


def test_overlap_agrees_with_closed_forms():
    first = np.array([np.eye(2), np.eye(2), np.diag([2.0, 1])])
    second = np.array([2 * np.eye(2), np.eye(2), np.diag([1.0, 2])])
    lens, cross = 2 * np.pi / 3 - np.sqrt(3) / 2, 8 * np.arctan(1 / 2)
    expected = [1 / 4, lens / (2 * np.pi - lens), cross / (4 * np.pi - cross)]
    assert overlap(first, second, np.array([[0, 0], [1, 0], [0, 0]])) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("shift", "zoom", "expected"), [(0.9, 1, True), (1.1, 1, False), (0, 1.3, True), (0, 1.4, False)]
)
def test_a_true_pair_is_within_one_per_cent_and_overlaps(shift, zoom, expected):
    regions = made_up_regions(np.zeros((1, 2)), random_patterns(np.random.default_rng(0), 1))
    assert correspondences(regions, regions, lambda points: zoom * points + (shift, 0)).item() == expected


def test_a_curve_counts_a_region_once_and_keeps_ties_together():
    truth = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]], bool)
    found = curve(Matches(np.array([[0, 0], [0, 1], [1, 1], [3, 2]]), np.array([9.0, 8, 5, 5])), truth)
    assert found.precision == pytest.approx([1, 1, 3 / 4])
    assert found.recall == pytest.approx([1 / 3, 1 / 3, 2 / 3])
    assert found.f_measure[0] == pytest.approx(1 / 2)
    assert (found.recall_at(0.8), found.recall_at(0.7)) == pytest.approx((1 / 3, 2 / 3))
