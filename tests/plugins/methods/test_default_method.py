import math

import cv2
import numpy as np
import pytest

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform.registry.plugin import create
from evm_platform.sdk import Locator, Picture, View
from tests.pictures import moved, tissue

pytestmark = pytest.mark.slow

PATIENT = Phantom(seed=31, frames=200, sites=2, probes=2, turn=110, change=0.3, later_light="narrow")
SITE = (300.0, 140.0)


@pytest.fixture(scope="module")
def learnt():
    return evm_platform.index(PATIENT.diagnostic, PATIENT.diagnostic.marks)


@pytest.fixture(scope="module")
def later(learnt):
    return evm_platform.retarget(learnt, PATIENT.surveillance)


def markers(run):
    return {(frame.moment.number, each.site): each for frame in run.frames for each in frame.sightings}


def test_sites_marked_under_a_probe_are_found_after_a_turn_and_a_change_of_light(later):
    truth = {(row.frame, row.site): row for row in PATIENT.surveillance.truth}
    found = markers(later)
    right = {
        key for key in found.keys() & truth.keys() if math.dist(found[key].point, truth[key][2:4]) <= truth[key].radius
    }
    required = {key for key, row in truth.items() if row.required}
    assert len(right) >= 0.97 * len(found)
    assert len(right & required) >= 0.8 * len(required)


def test_spoilt_frames_are_uninformative_and_carry_no_marker(later):
    for frame, label in zip(later.frames, PATIENT.surveillance.labels, strict=True):
        assert frame.informative == (label == "informative")
        assert frame.informative or not frame.sightings


def test_another_patient_with_the_same_probe_gets_no_sighting(learnt):
    assert not markers(evm_platform.retarget(learnt, Phantom(seed=32, frames=160, sites=2, probes=2).diagnostic))


def test_a_cut_to_another_patient_takes_the_marker_away_at_once(learnt, later):
    last = max(number for (number, _), each in markers(later).items() if each.confidence > 0.95)
    stranger = Phantom(seed=33, frames=200, sites=2, turn=110, later_light="narrow", spoilt=0).surveillance
    run = evm_platform.retarget(learnt, PATIENT.surveillance[last - 10 : last] + stranger[last : last + 15])
    assert max(number for number, _ in markers(run)) == 10


def test_a_saved_baseline_gives_the_same_sightings_and_never_looks_ahead(learnt, later, tmp_path):
    learnt.save(tmp_path / "baseline.evm")
    start = markers(evm_platform.retarget(tmp_path / "baseline.evm", PATIENT.surveillance[:120]))
    assert start
    assert start == {key: each for key, each in markers(later).items() if key[0] <= 120}


@pytest.mark.parametrize("seed", range(4))
def test_the_locator_carries_a_point_through_a_known_affine_map(host, seed):
    random = np.random.default_rng(seed)
    affine = cv2.getRotationMatrix2D((224, 224), random.uniform(-12, 12), random.uniform(0.85, 1.2))
    affine[:, 2] += random.uniform(-20, 20, 2)
    view = View(tissue(), {"site": SITE, "scene": None})
    site, scene = create(host, Locator, "dense").locate(moved(tissue(), affine), [view])
    assert math.dist(site.point, affine @ (*SITE, 1)) < 2
    assert site.zoom == pytest.approx(np.linalg.det(affine[:, :2]) ** 0.5, abs=0.08)
    assert scene.point is None
    assert min(site.confidence, scene.confidence) > 0.9


def test_the_locator_refuses_a_mirror_image(host):
    mirrored = Picture.from_array(tissue().rgb[:, ::-1].copy(), tissue().mask[:, ::-1].copy())
    assert create(host, Locator, "dense").locate(mirrored, [View(tissue(), {"site": SITE})]) == []


def test_the_peer_finds_a_site_in_an_unchanged_examination(phantom):
    settings = {"views.tries": 0, "key_frames.spacing": 1}
    (mark, *_) = phantom.diagnostic.marks
    baseline = evm_platform.index(phantom.diagnostic, [mark], method="retrieve-verify", settings=settings)
    (sighting,) = markers(evm_platform.retarget(baseline, [phantom.diagnostic[mark.frame]])).values()
    truth = next(row for row in phantom.diagnostic.truth if (row.frame, row.site) == (mark.frame + 1, mark.site))
    assert math.dist(sighting.point, (truth.x, truth.y)) < truth.radius
