import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cosine

from evm_platform.registry.plugin import create
from evm_platform.sdk import Kernel, Picture, Space, stack
from evm_plugins.kernels.interference import coherency

NAMES = ["ncc", "euclidean", "energy-histogram", "interference"]


def texture(seed, side=64, blur=1.0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(side, side)), (0, 0), blur)
    return (100 + 20 * noise / noise.std()).astype(np.uint8)


def compare(kernel, first, second, mask=None):
    one, other = (stack([kernel.describe(Picture.from_array(image, mask))]) for image in (first, second))
    return kernel.compare(one, other)[0, 0]


def test_ncc_is_pearsons_correlation(host):
    first, second = texture(0), texture(0) // 2 + texture(1) // 2
    expected = np.corrcoef(first.ravel(), second.ravel())[0, 1]
    assert compare(create(host, Kernel, "ncc"), first, second) == pytest.approx(expected, abs=1e-5)


def test_euclidean_is_the_length_of_the_difference(host):
    expected = np.linalg.norm((texture(0).astype(float) - texture(1)) / 255)
    assert compare(create(host, Kernel, "euclidean"), texture(0), texture(1)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_what_lies_outside_the_field_changes_nothing(host, name):
    kernel, mask = create(host, Kernel, name), np.zeros((128, 128), bool)
    mask[16:112, 16:112] = True
    one, other = (Picture.from_array(np.where(mask, texture(0, 128), texture(seed, 128)), mask) for seed in (1, 2))
    assert kernel.describe(one) == pytest.approx(kernel.describe(other), abs=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_flat_pictures_have_finite_distances_and_a_picture_is_nearest_to_itself(host, name):
    kernel = create(host, Kernel, name)
    images = [texture(0), texture(1, blur=3), *(np.full((64, 64), level, np.uint8) for level in (0, 90, 255))]
    space = Space(kernel, stack([Picture.from_array(image).describe(kernel) for image in images]))
    assert space.pairwise == pytest.approx(space.pairwise.T, abs=1e-3)
    assert space.pairwise[:2].argmin(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("cycles", [(20, 0), (0, 29), (27, 36)])
@pytest.mark.parametrize("smoothing", [0, 1])
def test_a_wave_fills_the_bin_of_its_frequency(host, cycles, smoothing):
    y, x = np.mgrid[:128, :128] / 128
    wave = (100 + 80 * np.sin(2 * np.pi * (cycles[0] * x + cycles[1] * y))).astype(np.uint8)
    kernel = create(host, Kernel, {"name": "energy-histogram", "bins": 8, "smoothing": smoothing})
    assert abs(kernel.describe(Picture.from_array(wave)).argmax() + 0.5 - np.hypot(*cycles) / 8) <= 0.5


def test_histograms_are_compared_by_the_cosine_or_bhattacharyya_distance(host):
    sharp, blurred = texture(0, 128), texture(1, 128, blur=4)
    kernel = create(host, Kernel, "energy-histogram")
    p, q = (kernel.describe(Picture.from_array(image)) for image in (sharp, blurred))
    assert compare(kernel, sharp, blurred) == pytest.approx(cosine(p, q))
    assert compare(kernel, sharp, blurred) > 10 * compare(kernel, sharp, texture(2, 128))
    other = create(host, Kernel, {"name": "energy-histogram", "measure": "bhattacharyya"})
    assert compare(other, sharp, blurred) == pytest.approx(-np.log(np.sqrt(p / p.sum() * q / q.sum()).sum()))


def test_coherency_equals_the_sum_over_all_sources():
    side, sources = 16, np.random.default_rng(0).random((16, 16)) ** 8
    cells = np.argwhere(np.ones((side, side)))
    distances = np.linalg.norm(cells[:, None] - cells, axis=2)
    for periods, found in enumerate(coherency(sources, 3), 1):
        omega = 2 * np.pi * periods / side
        waves = sources.ravel() * np.exp(1j * omega * distances) * omega * np.exp(-omega * distances)
        assert found.ravel() == pytest.approx(np.abs(waves.sum(axis=1)) / np.abs(waves).sum(axis=1), abs=1e-6)


def test_interference_tells_shapes_apart_however_they_turn(host):
    def polygon(corners, turn):
        angles = turn + 2 * np.pi * np.arange(corners) / corners
        outline = (128 + 100 * np.column_stack([np.cos(angles), np.sin(angles)])).astype(np.int32)
        return cv2.fillPoly(np.zeros((256, 256), np.uint8), [outline], 255)

    kernel = create(host, Kernel, "interference")
    for corners, other in ((3, 4), (4, 6)):
        turned = compare(kernel, polygon(corners, 0), polygon(corners, 0.6))
        assert turned < compare(kernel, polygon(corners, 0), polygon(other, 0)) / 2
