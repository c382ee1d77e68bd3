"""The geometry of matching by shape, against closed forms."""

import cmath

import cv2
import numpy as np
import pytest

from evm_platform.sdk import Picture
from evm_plugins._alignment.detail import grid
from evm_plugins._shape.grey import even_grey
from evm_plugins._shape.matches import coherent_matches
from evm_plugins._shape.similarity import Similarity, as_xy
from tests.pictures import tissue

POINTS = grid(20) @ (1, 1j)


def random_similarity(random, degrees=180, zoom=2):
    factor = cmath.rect(zoom ** random.uniform(-1, 1), np.radians(random.uniform(-degrees, degrees)))
    return Similarity.taking(112 + 112j, complex(*random.uniform(100, 124, 2)), factor)


@pytest.mark.parametrize("seed", range(5))
def test_similarities_compose_and_invert_as_opencvs_matrices_do(seed):
    random = np.random.default_rng(seed)
    first, second = random_similarity(random), random_similarity(random)
    through_opencv = cv2.transform(cv2.transform(as_xy(POINTS)[None], first.matrix()), second.matrix())[0]
    assert as_xy(first.then(second)(POINTS)) == pytest.approx(through_opencv)
    assert first.inverse().matrix() == pytest.approx(cv2.invertAffineTransform(first.matrix()))


@pytest.mark.parametrize("seed", range(5))
def test_a_point_follows_a_bent_wall_although_half_of_the_matches_are_wrong(seed):
    random = np.random.default_rng(seed)
    overall = random_similarity(random, degrees=12, zoom=1.1)

    def bent(points):
        return overall(points) + 8j * np.sin(points.real / 45)

    partners, wrong = np.arange(len(POINTS)), random.choice(len(POINTS), len(POINTS) // 2, replace=False)
    partners[wrong] = random.permutation(wrong)
    matches = coherent_matches(np.eye(len(POINTS))[partners], POINTS, bent(POINTS))
    site = complex(*random.uniform(60, 160, 2))
    assert abs(matches.near(site, 14)[0](site) - bent(site)) < 2


@pytest.mark.parametrize("seed", range(5))
def test_chance_matches_weigh_almost_nothing(seed):
    chance = coherent_matches(np.random.default_rng(seed).uniform(0, 1, (len(POINTS),) * 2), POINTS, POINTS)
    perfect = coherent_matches(np.eye(len(POINTS)), POINTS, POINTS)
    assert (chance.weights.sum() if chance else 0) < 0.02 * perfect.weights.sum()


def test_the_grey_picture_does_not_depend_on_colour_balance_or_exposure():
    tinted = Picture.from_array((tissue().rgb * (0.4, 0.7, 0.9)).astype(np.uint8), tissue().mask)
    (plain, field), (other, _) = even_grey(tissue()), even_grey(tinted)
    assert np.corrcoef(plain[field == 255], other[field == 255])[0, 1] > 0.95
