from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from evm_adapters.phantom import Phantom, Scope
from evm_adapters.phantom.render import Renderer
from evm_adapters.phantom.tissue import AROUND, PIXELS_PER_RADIUS, Tissue
from evm_platform.pipeline.mark.marks import read_marks
from evm_platform.study.truth import read_quality, read_truth


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 3},
        {"seed": 4, "turn": 130, "shape": "circle"},
        {"size": (1280, 720), "shape": "rectangle"},
        {"seed": 5, "later_scope": Scope(zoom=0.75), "later_shape": "circle", "later_distance": 0.5},
    ],
    ids=["octagon", "turned circle", "wide rectangle", "another scope, close by"],
)
def test_the_truth_is_where_a_dot_painted_on_the_site_appears(options):
    film = Phantom(frames=60, sites=1, spoilt=0, **options).surveillance
    angle, depth = film.places["site-1"]
    columns, rows = np.arange(AROUND), np.arange(2000)[:, None]
    across = (columns - angle * PIXELS_PER_RADIUS + AROUND / 2) % AROUND - AROUND / 2
    texture = np.zeros((2000, AROUND, 4), np.uint8)
    texture[..., 2] = 255 * np.exp(-(across**2 + (rows - depth * PIXELS_PER_RADIUS) ** 2) / 50)
    painted = replace(film, renderer=Renderer(texture, film.screen.field_size))

    required = [row for row in film.truth if row.required]
    assert len(required) > 10
    for row in required[::3]:
        moments = cv2.moments(painted[row.frame - 1][..., 2] * film.screen.mask)
        centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
        assert np.hypot(centre[0] - row.x, centre[1] - row.y) < row.radius / 10


def test_a_seed_gives_one_patient_and_each_examination_its_own_path(phantom):
    again = Phantom(**phantom.model_dump())
    assert np.array_equal(again.diagnostic[50], phantom.diagnostic[50])
    assert not np.array_equal(phantom.diagnostic[0], phantom.surveillance[0])
    assert Phantom(**phantom.model_dump() | {"seed": 2}).diagnostic.places != phantom.diagnostic.places


def test_every_one_of_many_sites_is_marked_in_a_clear_frame_and_comes_back():
    phantom = Phantom(frames=800, sites=20, size=(160, 120), spoilt=0.3, change=0)
    film = phantom.diagnostic
    truth = {(row.frame, row.site): row for row in film.truth}
    for mark in film.marks:
        row = truth[mark.frame, mark.site]
        assert row.required and abs(row.x - mark.x) < 0.6 and abs(row.y - mark.y) < 0.6
    assert len({row.site for row in phantom.surveillance.truth if row.required}) == 20
    assert film.labels.count("informative") == 560
    assert set(film.labels) == {"informative", "defocus", "motion", "glare", "bubbles", "contact"}
    assert not any(row.required for row in film.truth if film.labels[row.frame - 1] != "informative")


def test_change_replaces_its_share_of_the_detail():
    random = np.random.default_rng(0)
    before = Tissue.grow(random, 6)
    after = before.changed(random, 0.45)
    kept = np.corrcoef(before.blood.ravel(), after.blood.ravel())[0, 1]
    assert kept == pytest.approx(0.55, abs=0.1)


def test_a_probe_covers_the_marked_point_with_grey():
    film = Phantom(frames=40, sites=1, probes=1).diagnostic
    (mark,) = film.marks
    red, _, blue = film[mark.frame - 1][int(mark.y), int(mark.x)]
    assert blue > red


def test_the_case_folder_holds_what_the_arrays_hold(phantom, case):
    film = phantom.surveillance
    with av.open(case / "surveillance.mp4") as video:
        decoded = [(frame.time, frame.to_ndarray(format="rgb24")) for frame in video.decode(video=0)]
    assert [time for time, _ in decoded] == pytest.approx(np.arange(len(film)) / 25)
    assert cv2.PSNR(decoded[40][1], film[40]) > 30
    assert read_marks(case / "sites.csv") == phantom.diagnostic.marks
    assert len(read_truth(case / "truth.csv")) == len(film.truth)
    assert sum(read_quality(case / "surveillance-quality.csv").values()) == film.labels.count("informative")


def test_a_resected_case_has_a_first_run_with_its_own_marks(tmp_path):
    phantom = Phantom(frames=20, sites=1, size=(160, 120), resected=True)
    phantom.write(tmp_path)
    assert (tmp_path / "first-run.mp4").exists()
    assert read_marks(tmp_path / "first-run-sites.csv") == phantom.first_run.marks != phantom.diagnostic.marks
