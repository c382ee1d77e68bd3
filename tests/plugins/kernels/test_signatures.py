import cv2
import numpy as np
import pytest
from sklearn.metrics.pairwise import additive_chi2_kernel

from evm_adapters.phantom import crypts
from evm_platform.registry.plugin import create
from evm_platform.sdk import Classifier, Detector, Kernel, Micrograph, Space


def micrograph(grey, microns=None):
    return Micrograph(np.ascontiguousarray(grey), np.ascontiguousarray(grey > 0), microns or 240 / len(grey))


@pytest.mark.parametrize("radius", [19.2, 7.2])
def test_dense_descriptors_agree_with_opencv(host, radius):
    grey = crypts.still(0, False, 500)
    regions = create(host, Detector, {"name": "dense", "radius": radius}).detect(micrograph(grey))
    keypoints = [
        cv2.KeyPoint(*point, radius / 0.48 / 3, np.degrees(angle))
        for point, angle in zip(regions.points, regions.angles, strict=True)
    ]
    # OpenCV counts its eight directions the other way round.
    theirs = cv2.SIFT.create().compute(grey, keypoints)[1].reshape(-1, 16, 8)[:, :, -np.arange(8)].reshape(-1, 128)
    cosines = (theirs * regions.descriptors).sum(axis=1) / np.linalg.norm(theirs, axis=1)
    assert np.median(cosines) > 0.94


@pytest.mark.parametrize("pixels", [250, 500])
def test_discs_have_their_size_in_micrometres_and_lie_inside_the_field(host, pixels):
    regions = create(host, Detector, "dense").detect(micrograph(crypts.still(1, field=pixels)))
    radius = 40 * pixels / 500
    assert np.allclose(regions.shapes, radius * np.eye(2))
    assert np.allclose(np.diff(np.unique(regions.points[:, 0])), radius / 2)
    reach = np.linalg.norm(regions.points - (pixels - 1) / 2, axis=1).max() + radius
    assert pixels / 2 - radius / 2 < reach < pixels / 2 + 4


@pytest.mark.parametrize("name", ["dense-words", "sparse-words", "textons", "haralick"])
def test_a_turned_picture_is_nearest_to_itself_and_a_flat_one_is_finite(host, name):
    kernel = create(host, Kernel, name)
    tissues = [crypts.tissue(seed, seed % 2, 320) for seed in range(4)]
    upright, turned = (
        [kernel.extract(micrograph(crypts.frame(each, 160, 160, angle))) for each in tissues] for angle in (0, 1)
    )
    state = kernel.fit(upright)
    first, second = (np.array([kernel.encode(state, each) for each in side]) for side in (upright, turned))
    assert kernel.compare(second, first).argmin(axis=1).tolist() == [0, 1, 2, 3]
    flat = kernel.extract(micrograph(np.full((80, 80), 9, np.uint8)))
    assert np.isfinite(kernel.encode(kernel.fit([flat]), flat)).all()


def test_the_distance_is_chi_squared(host):
    histograms = np.random.default_rng(0).dirichlet(np.full(20, 0.3), 6).round(2).astype(np.float32)
    distances = create(host, Kernel, "dense-words").compare(histograms[:2], histograms)
    assert np.allclose(distances, -additive_chi2_kernel(histograms[:2], histograms) / 2, atol=1e-6)


def test_haralick_statistics_of_stripes(host):
    stripes = np.tile(np.array([1, 255], np.uint8), (40, 20))
    kernel = create(host, Kernel, {"name": "haralick", "levels": 2, "offset": 1})
    energy, contrast, correlation, variance = kernel.extract(micrograph(stripes, 1))["statistics"][:4]
    # Three of the four directions always cross a stripe's edge.
    assert (energy, contrast, correlation, variance) == pytest.approx((0.5, 0.75, -0.5, 0.25))


def test_harris_hessian_finds_a_blob_at_its_scale(host):
    squares = ((np.indices((160, 160)) - 80) ** 2).sum(axis=0)
    blob = (50 + 150 * np.exp(-squares / (2 * 5.6**2))).astype(np.uint8)
    regions = create(host, Detector, "harris-hessian").detect(micrograph(blob))
    at_centre = np.abs(regions.points - 80).max(axis=1) <= 1
    assert regions.shapes[at_centre, 0, 0].tolist() == pytest.approx([3 * 5.6])


def test_scores_are_inverse_distances(host):
    space = Space(create(host, Kernel, "haralick"), np.array([[4.0], [1.0], [2.0]]))
    candidates = create(host, Classifier, "inverse-distance").classify({}, space, np.zeros(1))
    assert [(each.index, each.score) for each in candidates] == [(1, 1), (2, 0.5), (0, 0.25)]
