"""Detectors, against drawn blobs, exact turns and OpenCV's descriptor."""

import cv2
import numpy as np
import pytest

from evm_platform.sdk import Picture, euclidean
from evm_plugins.detectors._histograms import sift_descriptors
from evm_plugins.detectors.hessian_affine import HessianAffine
from evm_plugins.detectors.sift import Sift
from tests.pictures import tissue

each_detector = pytest.mark.parametrize("detector", [Sift(), Sift(root=True), HessianAffine()], ids=repr)


@pytest.mark.parametrize("degrees", [0, 30, 110])
def test_an_elliptical_blob_gets_its_own_ellipse(degrees):
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    offsets = np.stack(np.meshgrid(np.arange(448), np.arange(448)), axis=-1) - (200.3, 230.6)
    blob = np.exp(-0.5 * ((offsets @ along / 8) ** 2 + (offsets @ (-along[1], along[0]) / 4) ** 2))
    regions = HessianAffine(most=1).detect(Picture.from_array((150 - 20 * blob).round().astype(np.uint8)))
    axes, (longest, shortest), _ = np.linalg.svd(regions.shapes[0])
    assert regions.points[0] == pytest.approx((200.3, 230.6), abs=0.5)
    assert longest / shortest == pytest.approx(2, rel=0.15)
    assert np.sqrt(longest * shortest) == pytest.approx(3 * np.sqrt(8 * 4), rel=0.25)
    assert abs(axes[:, 0] @ along) > 0.99


def test_the_descriptor_is_close_to_opencvs():
    image = cv2.GaussianBlur(tissue().grey, (0, 0), 1.5)
    centres = [(x, y) for x in (120, 224, 330) for y in (110, 340)]
    patches = np.array([image[y - 25 : y + 25, x - 25 : x + 25] for x, y in centres], np.float32)
    _, expected = cv2.SIFT.create().compute(image, [cv2.KeyPoint(x, y, 8, 0) for x, y in centres])
    cosines = (sift_descriptors(patches) * expected).sum(axis=1) / np.linalg.norm(expected, axis=1)
    assert cosines.min() > 0.95


@each_detector
def test_describing_at_a_regions_own_angle_repeats_its_descriptor(detector):
    regions = tissue().detect(detector)
    chosen = np.random.default_rng(0).integers(len(regions), size=100)
    assert len(regions) > 400
    assert regions.describe_at(chosen, regions.angles[chosen]) == pytest.approx(regions.descriptors[chosen], abs=0.02)
    assert regions.describe_at(chosen[:0], np.zeros(0)).shape == (0, 128)


@each_detector
def test_regions_turn_with_the_picture(detector):
    first = tissue().detect(detector)
    second = detector.detect(Picture.from_array(np.rot90(tissue().rgb, -1).copy(), np.rot90(tissue().mask, -1).copy()))
    partners = euclidean(first.descriptors, second.descriptors).argmin(axis=1)
    errors = np.linalg.norm(second.points[partners] - (first.points[:, ::-1] * (-1, 1) + (447, 0)), axis=1)
    assert (errors < 1).mean() > 0.7
    assert np.median((second.angles[partners] - first.angles) % (2 * np.pi)) == pytest.approx(np.pi / 2, abs=0.02)


@each_detector
def test_no_region_lies_on_a_highlight_or_outside_the_field(detector):
    picture = Picture.from_array(cv2.circle(tissue().rgb.copy(), (150, 150), 8, (255,) * 3, -1), tissue().mask)
    x, y = detector.detect(picture).points.round().astype(int).T
    assert picture.tissue[y, x].all()


@each_detector
@pytest.mark.parametrize("shape", [(448, 448), (1, 1), (5, 300)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_flat_picture_has_no_regions(detector, shape, level):
    regions = detector.detect(Picture.from_array(np.full(shape, level, np.uint8)))
    assert regions.descriptors.shape == (0, 128)
    assert regions.shapes.shape == (0, 2, 2)
