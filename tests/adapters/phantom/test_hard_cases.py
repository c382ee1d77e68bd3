from dataclasses import replace

import cv2
import numpy as np
import pytest

from evm_adapters.phantom import Phantom, Scope
from evm_adapters.phantom.tissue import PIXELS_PER_RADIUS, Tissue


def small(**options):
    return Phantom(**{"frames": 40, "sites": 1, "size": (240, 240), "panel": False, "spoilt": 0} | options)


def at_the_mark(film, site="site-1"):
    index = film.marked[site]
    return film[index], next(row for row in film.truth if (row.frame, row.site) == (index + 1, site))


@pytest.mark.parametrize("seed", range(6))
def test_the_truth_of_a_polyp_is_the_middle_and_the_size_of_what_is_drawn(seed):
    film = small(seed=seed, polyps=True).diagnostic
    bare = replace(film, renderer=small(seed=seed).diagnostic.renderer)
    picture, truth = at_the_mark(film)
    rows, columns = np.nonzero(cv2.absdiff(picture, bare[truth.frame - 1]).max(axis=2) > 1)
    assert np.hypot(columns.mean() - truth.x, rows.mean() - truth.y) < truth.radius / 3
    assert np.sqrt(len(rows) / np.pi) == pytest.approx(truth.radius, rel=0.25)


@pytest.mark.parametrize(("distance", "least", "most"), [(0.5, 1.3, 2.5), (2, 0.4, 0.75)])
def test_a_polyp_looks_larger_from_near_and_smaller_from_far(distance, least, most):
    usual, other = (at_the_mark(small(polyps=True, later_distance=each).surveillance)[1] for each in (1, distance))
    assert least < other.radius / usual.radius < most


def test_soft_mucosa_has_little_fine_pattern():
    def pattern(soft):
        green = at_the_mark(small(soft=soft, shape="rectangle").diagnostic)[0][..., 1].astype(np.float32)
        return np.median(np.abs(green - cv2.GaussianBlur(green, (0, 0), 3)))

    assert pattern(1) < pattern(0) / 3


def test_varied_patients_differ_in_colour_far_more_than_usual_ones():
    def spread(varied):
        colours = np.array([small(seed=seed, varied=varied).diagnostic[0].mean(axis=(0, 1)) for seed in range(6)])
        return np.std(colours[:, 2] / colours[:, 0])

    assert spread(True) > 2 * spread(False)


def test_a_later_scope_changes_only_the_later_examination():
    usual, other = small(), small(later_scope=Scope(gamma=2))
    assert np.array_equal(other.diagnostic[5], usual.diagnostic[5])
    assert np.abs(other.surveillance[5] - usual.surveillance[5].astype(float) ** 2 / 255).max() <= 0.5


def test_a_scope_adds_its_noise():
    grey = np.full((200, 200, 3), 128, np.uint8)
    assert Scope(noise=4).develop(grey, np.random.default_rng(0)).std() == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize("layout", ["ring", "cluster"])
@pytest.mark.parametrize("seed", range(3))
def test_four_sites_share_a_view(layout, seed):
    phantom = small(seed=seed, sites=8, frames=80, layout=layout)
    for film in (phantom.diagnostic, phantom.surveillance):
        frame = film.marks[0].frame
        assert {row.site for row in film.truth if row.frame == frame and row.required} >= {
            f"site-{number}" for number in range(1, 5)
        }


def test_a_scar_has_its_radius():
    random = np.random.default_rng(0)
    before = Tissue.grow(random, 4)
    after = before.scarred(random, np.array([[0.1, 2.0]]), 0.33)
    area = np.count_nonzero(after.blood != before.blood) / PIXELS_PER_RADIUS**2
    assert np.sqrt(area / np.pi) == pytest.approx(0.36, abs=0.07)


def test_a_healed_case_has_lost_its_polyps_and_has_no_first_run(tmp_path):
    phantom = small(frames=10, polyps=True, decoys=1, healed=True)
    assert list(phantom.diagnostic.polyps) == ["site-1", "decoy-1"]
    assert list(phantom.surveillance.polyps) == ["decoy-1"]
    assert not list(phantom.write(tmp_path).glob("first-run*"))
    with pytest.raises(ValueError, match="either resected or healed"):
        small(healed=True, resected=True)
