"""The default locator, on generated patients whose truth is known."""

import math

import cv2
import numpy as np
import pytest

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform.registry.plugin import create
from evm_platform.sdk import Locator, Moment, Picture, View
from evm_plugins._shape.search import ShapeSearch
from tests.pictures import field_of, moved, tissue

pytestmark = pytest.mark.slow

POLYP = Phantom(seed=51, frames=80, sites=1, polyps=True, soft=0.9, varied=True, spoilt=0)
SITE = (300.0, 140.0)
BARRETT = {"frames": 80, "sites": 1, "barrett": True, "later_light": "narrow", "varied": True, "spoilt": 0}


def still(film, number):
    """A frame as a still, and each site's point and radius in it."""
    picture = field_of(film[number - 1])
    picture.moment = Moment(number, still=True)
    rows = [row for row in film.truth if row.frame == number]
    return picture, {row.site: (picture.placement.from_frame(row[2:4]), row.radius) for row in rows}


def marked_views(film, names=("site-1",)):
    numbers = [film.marks[0].frame + offset for offset in (-8, 0, 8)]
    stills = [still(film, number) for number in numbers]
    return [View(picture, dict.fromkeys(names, sites["site-1"][0]), marked=names) for picture, sites in stills]


def fitted(locator, views):
    locate = locator.start(locator.fit(views, []), views)
    return lambda picture: [each for each in locate(picture, views) if not each.hunch]


@pytest.mark.parametrize("degrees", [45, 100, 180, 260])
def test_one_unturned_view_serves_at_any_angle(host, degrees):
    affine = cv2.getRotationMatrix2D((224, 224), degrees, 1)
    (found,) = create(host, Locator, "dense").locate(moved(tissue(), affine), [View(tissue(), {"site": SITE})])
    assert math.dist(found.point, affine @ (*SITE, 1)) <= min(found.radius, 3)
    assert found.basis == "pattern"


def test_a_site_whose_own_tissue_is_new_is_placed_by_its_surroundings(host):
    scar = cv2.circle(np.zeros((448, 448), np.uint8), np.int32(SITE), 45, 1, cv2.FILLED) > 0
    healed = Picture.from_array(np.where(scar[..., None], np.uint8((225, 170, 160)), tissue().rgb), tissue().mask)
    shift = np.array([[1.0, 0, -15], [0, 1, 12]])
    locator, view = create(host, Locator, "dense"), View(tissue(), {"site": SITE})
    (found,), (unchanged,) = (locator.locate(moved(each, shift), [view]) for each in (healed, tissue()))
    assert (found.basis, unchanged.basis) == ("surroundings", "pattern")
    assert math.dist(found.point, shift @ (*SITE, 1)) <= found.radius
    assert found.radius > unchanged.radius


def test_a_scope_that_comes_much_closer_is_matched_through_a_close_up(host):
    affine = cv2.getRotationMatrix2D(SITE, 30, 2.4)
    affine[:, 2] += (-60, 70)
    (found,) = fitted(create(host, Locator, "dense"), [View(tissue(), {"site": SITE})])(moved(tissue(), affine))
    assert math.dist(found.point, affine @ (*SITE, 1)) <= found.radius


@pytest.mark.parametrize("is_still", [False, True])
def test_in_video_a_confirmed_frame_becomes_a_view_and_a_still_does_not(host, is_still):
    view = View(tissue(), {"site": SITE})
    locator = create(host, Locator, "dense")
    locate, found = locator.start({}, [view]), []  # With no close-ups, which would serve too.
    for number, views in ((1, [view]), (30, [View(tissue(2), {"site": SITE})])):
        affine = cv2.getRotationMatrix2D((224, 224), number, 1)
        picture = moved(tissue(), affine)
        picture.moment = Moment(number, number / 25, still=is_still)
        found.append([each for each in locate(picture, views) if not each.hunch])
    (first,), later = found
    assert len(later) == (0 if is_still else 1)
    for each in later:
        assert math.dist(each.point, affine @ (*SITE, 1)) <= each.radius
        assert each.view is view
        assert each.radius > first.radius


def without_fine_pattern(picture):
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 20, picture.mask.shape), (0, 0), 2)
    rgb = (cv2.GaussianBlur(picture.rgb, (0, 0), 6) + grain[..., None]).clip(0, 255).astype(np.uint8)
    rgb *= picture.mask[..., None]
    return Picture.from_array(rgb, picture.mask, picture.moment)


@pytest.mark.parametrize(("degrees", "zoom"), [(0, 1), (95, 1.3), (200, 2), (-30, 0.6)])
def test_shape_places_a_site_at_any_rotation_and_zoom(host, degrees, zoom):
    picture, sites = still(Phantom(seed=61, **BARRETT).surveillance, 40)
    point, affine = sites["site-1"][0], cv2.getRotationMatrix2D(sites["site-1"][0], degrees, zoom)
    affine[:, 2] += np.subtract((224, 224), point) / 2
    search = ShapeSearch(create(host, Locator, "dense").patches, attempts=1)
    found = search(moved(picture, affine), "site", [View(picture, {"site": point})]).sighting
    assert found.confidence > 0.9
    assert math.dist(found.point, affine @ (*point, 1)) <= found.radius
    assert found.zoom == pytest.approx(zoom, rel=0.15)


def test_most_flat_sites_are_found_from_white_light_to_narrow_band_and_none_in_another_patient(host):
    patients = [Phantom(seed=seed, **BARRETT) for seed in range(61, 67)]
    later = [still(each.surveillance, each.surveillance.marks[0].frame) for each in patients]
    found = 0
    for number, patient in enumerate(patients):
        locate = fitted(create(host, Locator, "dense"), marked_views(patient.diagnostic)[1:2])
        picture, sites = later[number]
        point, radius = sites["site-1"]
        for each in locate(picture):
            assert math.dist(each.point, point) <= max(each.radius, radius / picture.placement.scale_x)
            found += 1
        assert not locate(later[number - 1][0])
    assert found >= 4


def test_a_polyp_whose_fine_pattern_is_gone_is_found_and_not_confirmed(host):
    locate = fitted(create(host, Locator, "dense"), marked_views(POLYP.diagnostic))
    picture, sites = still(POLYP.surveillance, POLYP.surveillance.marks[0].frame)
    (found,) = locate(without_fine_pattern(picture))
    point, radius = sites["site-1"]
    assert found.basis == "look"
    assert math.dist(found.point, point) * picture.placement.scale_x <= radius


def test_a_site_that_has_left_the_field_gets_no_marker_though_its_scene_is_in_view(host):
    locate = fitted(create(host, Locator, "dense"), marked_views(POLYP.diagnostic))
    picture, sites = still(POLYP.diagnostic, POLYP.diagnostic.marks[0].frame)
    point, radius = sites["site-1"]
    hole = cv2.circle(np.zeros((448, 448), np.uint8), np.int32(point), round(2 * radius), 1, cv2.FILLED) > 0
    assert locate(picture)
    assert not locate(Picture.from_array(picture.rgb * ~hole[..., None], picture.mask & ~hole, picture.moment))


def test_the_mirror_image_of_a_still_is_no_match(host):
    picture, sites = still(Phantom(seed=61, **BARRETT).surveillance, 40)
    locate = fitted(create(host, Locator, "dense"), [View(picture, {"site": sites["site-1"][0]})])
    assert locate(picture)
    assert not locate(Picture.from_array(picture.rgb[:, ::-1].copy(), picture.mask[:, ::-1].copy(), picture.moment))


def test_in_video_one_search_by_shape_bridges_the_change_of_light(monkeypatch):
    patient = Phantom(seed=61, **BARRETT)
    baseline, searches = evm_platform.index(patient.diagnostic, patient.diagnostic.marks), []
    search = ShapeSearch.__call__
    monkeypatch.setattr(ShapeSearch, "__call__", lambda *given: searches.append(1) or search(*given))
    frames = evm_platform.retarget(baseline, patient.surveillance).frames
    truth = {row.frame: row for row in patient.surveillance.truth}
    markers = [(each, truth[frame.moment.number]) for frame in frames for each in frame.sightings]
    assert all(math.dist(each.point, row[2:4]) <= max(each.radius, row.radius) for each, row in markers)
    assert {each.basis for each, _ in markers} == {"look"}
    assert len(markers) > 2 * len(searches) > 0


def test_a_jump_back_in_a_video_does_not_hold_up_the_search_by_shape(host, monkeypatch):
    searched = []
    monkeypatch.setattr(ShapeSearch, "__call__", lambda _, picture, *rest: searched.append(picture.moment.time))
    locate = fitted(create(host, Locator, "dense"), [View(tissue(), {"site": SITE})])
    for time in (600, 602, 10, 12):
        locate(Picture.from_array(tissue(2).rgb, tissue(2).mask, Moment(25 * time, time)))
    assert {602, 12} <= set(searched)


def test_sites_that_share_a_view_cost_each_other_nothing():
    patient = Phantom(seed=53, frames=90, sites=4, layout="cluster", change=0.3, turn=60, spoilt=0)
    unmarked = evm_platform.index(patient.diagnostic)

    def markers_of_the_first(marks):
        baseline = evm_platform.mark(unmarked, marks, source=patient.diagnostic)
        frames = evm_platform.retarget(baseline, patient.surveillance).frames
        return sum(each.site == marks[0].site for frame in frames for each in frame.sightings)

    alone = markers_of_the_first(patient.diagnostic.marks[:1])
    assert alone > 30
    assert markers_of_the_first(patient.diagnostic.marks) >= 0.97 * alone


def test_another_polyp_in_the_same_mucosa_is_not_taken_for_the_site():
    patient = Phantom(seed=205, sites=2, decoys=2, polyps=True, soft=0.8, varied=True)
    baseline = evm_platform.index(patient.diagnostic, patient.diagnostic.marks)
    truth = {(row.frame, row.site): row for row in patient.surveillance.truth}
    right = [
        (row := truth.get((frame.moment.number, each.site))) and math.dist(each.point, row[2:4]) <= row.radius
        for frame in evm_platform.retarget(baseline, patient.surveillance).frames
        for each in frame.sightings
    ]
    assert len(right) > 100
    assert sum(map(bool, right)) >= 0.98 * len(right)
