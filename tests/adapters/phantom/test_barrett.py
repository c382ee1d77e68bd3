from dataclasses import replace

import cv2
import numpy as np
import pytest

from evm_adapters.phantom import Phantom
from evm_adapters.phantom.camera import Camera
from evm_adapters.phantom.oesophagus import GRID, Oesophagus
from evm_adapters.phantom.render import Optics, Renderer
from evm_adapters.phantom.tissue import distances


def barrett(**options):
    usual = {"barrett": True, "frames": 40, "sites": 1, "size": (480, 480), "panel": False, "spoilt": 0}
    return Phantom(**usual | options)


def painted(film, paint):
    """The same film with nothing on the wall but that paint, in red."""
    texture = np.zeros((*paint.shape, 4), np.uint8)
    texture[..., 0] = 255 * paint
    return replace(film, renderer=Renderer(texture, film.screen.field_size, optics=Optics(GRID, focus=9)))


def at_the_mark(film):
    return film[film.marked["site-1"]].astype(np.float32)


def epithelia(phantom):
    """Masks of the well lit squamous and columnar mucosa in the later examination, away from their border."""
    columnar = phantom._tissue.columnar
    masks = [at_the_mark(painted(phantom.surveillance, paint))[..., 0] > 120 for paint in (1 - columnar, columnar)]
    return [cv2.erode(mask.astype(np.uint8), np.ones((9, 9)), borderValue=0) > 0 for mask in masks]


def contrast(phantom):
    grey = at_the_mark(phantom.surveillance).mean(axis=2)
    squamous, columnar = epithelia(phantom)
    return np.log(np.median(grey[squamous]) / np.median(grey[columnar]))


def fine_pattern(phantom):
    green = np.log1p(at_the_mark(phantom.surveillance)[..., 1])
    _, columnar = epithelia(phantom)
    return np.median(np.abs(green - cv2.GaussianBlur(green, (0, 0), 2))[columnar])


@pytest.mark.parametrize(("seed", "distance"), [(1, 1), (2, 1), (3, 0.5), (4, 0.5), (5, 2)])
def test_a_dot_painted_on_a_site_is_drawn_at_its_truth(seed, distance):
    film = barrett(seed=seed, distance=distance, turn=70, shape="rectangle").surveillance
    dotted = painted(film, np.exp(-((distances(2000, *film.places["site-1"]) / 0.015) ** 2)))
    rows = [row for row in film.truth if row.required and 15 < min(row.x, row.y) <= max(row.x, row.y) < 465]
    assert len(rows) > 8
    for row in rows:
        moments = cv2.moments(dotted[row.frame - 1][..., 0])
        assert np.hypot(moments["m10"] / moments["m00"] - row.x, moments["m01"] / moments["m00"] - row.y) < 1


def test_a_site_behind_a_fold_is_not_required():
    film = barrett(frames=6).surveillance
    tube = Oesophagus(anatomy=1, time=3.5, junction=9)
    lens = np.array([0, 0, tube.junction - 1.5])
    places = {str(beyond): (1.0, tube.junction + beyond) for beyond in np.arange(-0.5, 1.4, 0.1)}
    film = replace(film, places=places, tubes=[tube] * 6, cameras=[Camera(lens, target=2 * lens, roll=0)] * 6)
    angles, depths = np.meshgrid(np.linspace(0.5, 1.5, 400), tube.junction + np.linspace(-0.6, 1.6, 800))
    wall = tube.point(angles.ravel(), depths.ravel()).T - lens
    wall_distances = np.linalg.norm(wall, axis=1)

    def is_behind_the_wall(site):
        way = tube.point(*places[site]) - lens
        distance = np.linalg.norm(way)
        in_line = np.linalg.norm(wall / wall_distances[:, None] - way / distance, axis=1) < 0.002
        return wall_distances[in_line].min() < distance - 0.2

    hidden = {row.site for row in film.truth if is_behind_the_wall(row.site)}
    required = {row.site for row in film.truth if row.required}
    assert hidden and required
    assert hidden.isdisjoint(required)


def test_the_wall_stretches_between_two_places():
    tubes = [Oesophagus(anatomy=1, time=time, junction=9) for time in range(30)]
    gaps = [np.linalg.norm(tube.point(1, 6) - tube.point(1.5, 6)) for tube in tubes]
    assert max(gaps) > 1.3 * min(gaps)


@pytest.mark.parametrize("layout", ["line", "ring", "cluster"])
def test_every_site_lies_by_a_border_and_is_required_in_both_examinations(layout):
    phantom = barrett(sites=4, frames=160, layout=layout)
    columnar = phantom._tissue.columnar
    for site, place in phantom.diagnostic.places.items():
        assert np.ptp(columnar[distances(len(columnar), *place) < 0.2]) > 0.9
        for film in (phantom.diagnostic, phantom.surveillance):
            assert any(row.required for row in film.truth if row.site == site)


@pytest.mark.parametrize("seed", [1, 4, 5])
def test_narrow_band_shows_more_contrast_and_pattern_than_white_light(seed):
    white, narrow = barrett(seed=seed), barrett(seed=seed, later_light="narrow")
    assert contrast(narrow) > 1.2 * contrast(white) > 0
    assert fine_pattern(narrow) > 1.5 * fine_pattern(white)


def test_acetic_acid_whitens_the_later_columnar_mucosa_and_brings_out_its_pattern():
    plain, sprayed = barrett(seed=5), barrett(seed=5, acetic=True)
    assert np.array_equal(sprayed.diagnostic[5], plain.diagnostic[5])
    assert contrast(sprayed) < 0.7 * contrast(plain)
    assert fine_pattern(sprayed) > 1.3 * fine_pattern(plain)


def test_acetic_acid_needs_barretts_mucosa():
    with pytest.raises(ValueError, match="Set barrett=True"):
        Phantom(acetic=True)


def test_near_focus_blurs_what_is_sharp_in_the_usual_focus():
    usual = barrett(seed=5, light="narrow").surveillance
    near = replace(usual, renderer=barrett(seed=5, light="narrow", later_distance=0.5).surveillance.renderer)
    usual_detail, near_detail = (
        np.minimum(np.abs(cv2.Laplacian(at_the_mark(film), -1)), 10).mean() for film in (usual, near)
    )
    assert near_detail < 0.8 * usual_detail


def test_a_scar_keeps_the_light_of_barretts_mucosa():
    plain, healed = (at_the_mark(barrett(healed=each).surveillance) for each in (False, True))
    assert 0.005 < np.mean(np.abs(plain - healed).max(axis=2) > 3) < 0.3
