"""The truth is the phantom's own geometry, in radii of its tube."""

import math
from dataclasses import replace

import numpy as np
import pytest

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform.checks import samples
from evm_platform.pipeline.mark.carrying import without_sites
from evm_platform.registry.plugin import create
from evm_platform.sdk import Guide, Moment, Picture, Sighting, View
from evm_plugins._route.pose import Pose

pytestmark = pytest.mark.slow

PATIENT = Phantom(seed=51, frames=150, sites=3, size=(400, 300), turn=120, change=0.3, later_light="narrow")
RIGHT = {"advance": (1.2, math.inf), "withdraw": (-math.inf, 0.9), "near": (-0.5, 3.4)}
QUICK = {"views.tries": 0}
DEPTHS = np.linspace(0, 8, 25)


@pytest.fixture(scope="module")
def learnt():
    return evm_platform.index(PATIENT.diagnostic, PATIENT.diagnostic.marks, settings=QUICK)


@pytest.fixture(scope="module")
def later(learnt):
    return evm_platform.retarget(learnt, PATIENT.surveillance)


def from_the_tip(film, number, site):
    return film.tubes[number - 1].point(*film.places[site]) - film.cameras[number - 1].position


def cues(run):
    return [(frame.moment.number, cue) for frame in run.frames for cue in frame.guidance.cues]


def share_right(run):
    ahead = [(cue.move, from_the_tip(PATIENT.surveillance, number, cue.site)[2]) for number, cue in cues(run)]
    return np.mean([RIGHT[move][0] < distance < RIGHT[move][1] for move, distance in ahead])


def test_the_route_has_the_places_and_the_sites_in_their_true_order(learnt):
    route = learnt.route
    depths = [PATIENT.diagnostic.cameras[number - 1].position[2] for number in route.places]
    assert np.corrcoef(depths, list(route.places.values()))[0, 1] > 0.99
    assert sorted(route.sites, key=route.sites.get) == ["site-1", "site-2", "site-3"]
    approach = [route.places[number] for number in route.approaches["site-3"]]
    assert len(approach) == 4
    assert approach == sorted(approach)
    assert approach[-1] == pytest.approx(route.sites["site-3"], abs=0.1)


def test_cues_are_right_after_a_turn_and_a_change_of_light(later):
    assert share_right(later) >= 0.98
    assert {cue.move for _, cue in cues(later)} == set(RIGHT)
    clear = [frame for frame in later.frames if frame.informative]
    assert np.mean([len(frame.guidance.cues) + len(frame.sightings) for frame in clear]) >= 0.85 * 3


def test_an_arrow_points_to_its_site(later):
    arrows = [(number, cue) for number, cue in cues(later) if cue.arrow is not None]
    assert arrows
    for number, cue in arrows:
        film = PATIENT.surveillance
        right, down, _ = film.cameras[number - 1].axes @ from_the_tip(film, number, cue.site)
        assert abs((cue.arrow - math.degrees(math.atan2(right, -down)) + 180) % 360 - 180) < 30


def test_another_patient_gets_no_position(learnt):
    stranger = Phantom(seed=52, frames=80, sites=2, size=(400, 300)).surveillance
    assert {frame.guidance.state for frame in evm_platform.retarget(learnt, stranger).frames} == {"lost"}


def test_a_saved_baseline_gives_the_same_guidance_and_never_looks_ahead(learnt, later, tmp_path):
    learnt.save(tmp_path / "baseline.evm")
    start = evm_platform.retarget(tmp_path / "baseline.evm", PATIENT.surveillance[:40])
    assert cues(start)
    assert [frame.guidance for frame in start.frames] == [frame.guidance for frame in later.frames[:40]]


def test_the_other_sites_keep_their_positions_when_one_is_closed(learnt):
    left = without_sites(learnt, ["site-1"]).route.sites
    assert left == {site: learnt.route.sites[site] for site in ("site-2", "site-3")}


def test_two_examinations_make_one_route(learnt):
    both = evm_platform.carry(learnt, PATIENT.first_run)
    assert {both.past_of(number).frames_before for number in both.route.places} == {0, 150}
    assert share_right(evm_platform.retarget(both, PATIENT.surveillance)) >= 0.98


def test_a_flat_wall_and_a_scope_that_stays_put_have_no_order(host):
    guide = create(host, Guide, "lumen")
    for places in [samples.picture(step=step) for step in range(0, 40, 5)], samples.tube(1 + np.sin(DEPTHS[:10])):
        assert guide.route(guide.fit(places), [], places) is None


def test_insertion_and_withdrawal_are_joined_across_a_break(host):
    """Neither pass alone spans the tube, and a minute lies between them."""
    depths = [*DEPTHS[:16], *DEPTHS[:8:-1]]
    places = samples.tube(depths)
    for place in places[16:]:
        place.moment = replace(place.moment, time=place.moment.time + 60)
    guide = create(host, Guide, "lumen")
    route = guide.route(guide.fit(places), [], places)
    assert list(route.places.values()) == pytest.approx(np.divide(depths, 8), abs=0.05)


@pytest.mark.parametrize(("pause", "joined"), [(1, True), (30, False)])
def test_stretches_that_share_no_wall_are_joined_end_to_end_only_after_a_short_gap(host, pause, joined):
    first, second = samples.tube(DEPTHS[:16]), samples.tube(DEPTHS[:10], scene=1)
    for place, moment in zip(second, map(samples.tube_moment, range(16, 26)), strict=True):
        place.moment = replace(moment, time=moment.time + pause)
    guide = create(host, Guide, "lumen")
    positions = list(guide.route(guide.fit(first + second), [], first + second).places.values())
    assert len(positions) == (26 if joined else 16)
    assert positions == sorted(positions)


@pytest.fixture
def in_a_tube(host):
    """Guides along the sample tube, with a site that is marked from the depth 2."""
    guide, places = create(host, Guide, "lumen"), samples.tube(DEPTHS)
    state, views = guide.fit(places), [View(places[6], {"site": (380, 224)})]
    return guide.start(state, guide.route(state, views, places), views, places)


def test_the_position_is_kept_through_spoilt_frames_while_cues_in_doubt_go(in_a_tube):
    (picture,) = samples.tube([2])
    assert [cue.move for cue in in_a_tube(picture, True, True, []).cues] == ["near"]
    black = Picture.from_array(0 * picture.rgb, moment=Moment(26, 1.0, follows=True))
    guidance = in_a_tube(black, False, False, [])
    assert (guidance.position, guidance.cues) == (pytest.approx(0.25, abs=0.05), ())


def test_a_marker_on_a_site_that_should_lie_behind_ends_the_position(in_a_tube):
    first, second = samples.tube([7, 7])
    assert in_a_tube(first, True, True, []).state == "on route"
    assert in_a_tube(second, True, True, [Sighting("site", (380, 224), 0.99)]).state == "lost"


@pytest.mark.parametrize(("confidence", "state"), [(0.99, "on route"), (0.6, "lost")])
def test_a_sure_marker_stands_in_for_a_confirmation(host, confidence, state):
    guide, places = create(host, Guide, {"name": "lumen", "following": {"finding": 100}}), samples.tube(DEPTHS)
    fitted, views = guide.fit(places), [View(places[6], {"site": (380, 224)})]
    guiding = guide.start(fitted, guide.route(fitted, views, places), views, places)
    assert guiding(places[6], True, True, [Sighting("site", (380, 224), confidence)]).state == state


@pytest.mark.parametrize("seed", range(5))
def test_a_place_on_the_wall_comes_back_from_its_point_in_the_picture(seed):
    random = np.random.default_rng(seed)
    pose = Pose(random.uniform(50, 170, 2), random.uniform(-0.3, 0.3, 2), random.uniform(90, 150))
    angle, ahead = random.uniform(-3, 3, 20), random.uniform(0, 4, 20)
    assert np.allclose(pose.to_wall(pose.to_picture(angle, ahead)), (angle, ahead), atol=1e-3)
