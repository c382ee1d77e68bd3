"""The default locator, on generated patients whose truth is known."""

import math

import cv2
import numpy as np
import pytest

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform.registry.plugin import create
from evm_platform.sdk import Locator, Moment, Picture, View
from evm_plugins._look.arrangement import arrangement
from evm_plugins._look.spots import under_an_instrument
from evm_plugins._tuning import Looking
from tests.pictures import field_of, moved, tissue

POLYP = Phantom(seed=51, frames=80, sites=1, polyps=True, soft=0.9, varied=True, spoilt=0)
SITE = (300.0, 140.0)
NO_ALIGNMENT = {"name": "dense", "aligning": {"fewest_matches": 256}}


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
    locator = create(host, Locator, {"name": "dense", "aligning": {"zoom": 1}, "look": {"plain": 2}})
    locate, found = locator.start(locator.fit([view], []), [view]), []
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


def test_a_polyp_is_found_by_its_look_where_nothing_aligns(host):
    locate = fitted(create(host, Locator, NO_ALIGNMENT), marked_views(POLYP.diagnostic))
    picture, sites = still(POLYP.surveillance, POLYP.surveillance.marks[0].frame)
    (found,) = locate(picture)
    point, radius = sites["site-1"]
    assert found.basis == "look"
    assert found.confidence < 0.9
    assert math.dist(found.point, point) * picture.placement.scale_x <= radius


def test_a_look_is_quiet_when_its_scene_is_in_view_and_the_lesion_is_not(host):
    locate = fitted(create(host, Locator, NO_ALIGNMENT), marked_views(POLYP.diagnostic))
    picture, sites = still(POLYP.diagnostic, POLYP.diagnostic.marks[0].frame)
    point, radius = sites["site-1"]
    hole = cv2.circle(np.zeros((448, 448), np.uint8), np.int32(point), round(2 * radius), 1, cv2.FILLED) > 0
    assert locate(picture)
    assert not locate(Picture.from_array(picture.rgb * ~hole[..., None], picture.mask & ~hole, picture.moment))


@pytest.mark.parametrize("seed", range(5))
def test_matches_are_in_place_round_the_true_point_and_not_round_another(seed):
    random = np.random.default_rng(seed)
    from_site = random.uniform(-80, 80, (40, 2))
    linear = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), random.uniform(0.6, 1.6))[:, :2]
    assert arrangement(from_site, from_site @ linear.T, Looking()) == pytest.approx(math.log(41))
    assert arrangement(from_site, from_site @ linear.T + 70, Looking()) < math.log(41) - 0.8
    assert arrangement(from_site[:0], from_site[:0], Looking()) == 0


@pytest.mark.parametrize(("examination", "found"), [(0, False), (1, True)])
def test_only_an_examination_that_gave_a_site_views_says_what_other_places_look_like(host, examination, found):
    views, locator = marked_views(POLYP.diagnostic), create(host, Locator, NO_ALIGNMENT)
    picture, _ = still(POLYP.surveillance, POLYP.surveillance.marks[0].frame)
    later = [Moment(100 + step, 100.0 + step, examination=examination) for step in range(12)]
    places = [Picture.from_array(picture.rgb, picture.mask, moment) for moment in later]
    locate = locator.start(locator.fit(views, places), views)
    assert any(not each.hunch for each in locate(picture, views)) == found


def test_plain_mucosa_has_no_look(host):
    plain = Phantom(**POLYP.model_dump() | {"polyps": False})
    locate = fitted(create(host, Locator, NO_ALIGNMENT), marked_views(plain.diagnostic))
    assert not any(locate(still(plain.surveillance, number)[0]) for number in range(10, 80, 10))


def test_a_probe_on_the_site_is_not_learnt_as_its_look():
    film = Phantom(seed=52, frames=80, sites=1, probes=1, spoilt=0).diagnostic
    covered = []
    for number in film.marks[0].frame, film.marks[0].frame - 12:
        picture, sites = still(film, number)
        covered.append(under_an_instrument(picture, np.array(sites["site-1"][0]) / 2))
    assert covered == [True, False]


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
