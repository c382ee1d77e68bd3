"""What marking says of a site's chances, and what a run says of a site that it did not see."""

import cv2
import numpy as np
import pytest

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform.baseline.sites import Site
from evm_platform.examination.frames import Moment
from evm_platform.pipeline.retarget.candidate_frames import CandidateFrames
from evm_platform.sdk import Picture, Sighting

pytestmark = pytest.mark.slow

PATIENT = Phantom(seed=62, frames=100, sites=1, spoilt=0, size=(400, 300))


@pytest.fixture(scope="module")
def learnt():
    return evm_platform.index(PATIENT.diagnostic, PATIENT.diagnostic.marks)


def test_a_site_that_is_found_in_frames_it_was_not_learnt_from_is_good(learnt):
    findability = learnt.sites[0].findability
    assert (findability.grade, findability.tried, findability.advice) == ("good", 4, "")


def test_a_site_in_one_frame_among_other_tissue_is_poor_and_says_what_helps():
    (mark,) = PATIENT.diagnostic.marks
    elsewhere = Phantom(seed=63, frames=30, sites=1, spoilt=0, size=(400, 300)).diagnostic[:]
    frames = [*elsewhere, PATIENT.diagnostic[mark.frame - 1]]
    (site,) = evm_platform.index(frames, [mark.model_copy(update={"frame": len(frames)})]).sites
    assert site.findability.grade == "poor"
    assert "one frame only" in site.findability.advice


def test_a_site_seen_only_down_the_lumen_asks_for_a_closer_frame():
    far = max((row for row in PATIENT.diagnostic.truth if not row.required), key=lambda row: row.frame)
    frames = PATIENT.diagnostic[far.frame - 3 : far.frame]
    (site,) = evm_platform.index(frames, [{"site": "far", "frame": 3, "x": far.x, "y": far.y}]).sites
    assert site.findability.advice == "seen only from far away: mark a closer frame"


def test_a_blank_still_is_not_among_the_likeliest(learnt, tmp_path):
    for name, level in ("1.png", 0), ("2.png", 128):
        cv2.imwrite(str(tmp_path / name), np.full((300, 400, 3), level, np.uint8))
    (site,) = evm_platform.retarget(learnt, tmp_path).result.sites
    assert site.not_seen and not site.likeliest


def test_a_still_that_the_judge_rejects_is_informative_only_if_it_shows_a_site(tmp_path):
    (mark,) = PATIENT.diagnostic.marks
    stranger = Phantom(seed=63, frames=30, sites=1, spoilt=0, size=(400, 300)).diagnostic
    for name, frame in ("1.png", PATIENT.diagnostic[mark.frame - 1]), ("2.png", stranger[0]):
        cv2.imwrite(str(tmp_path / name), frame[..., ::-1])
    fussy = ["quality.judge.softest=0.1", "quality.judge.least_detail=0.1"]
    baseline = evm_platform.index(tmp_path / "1.png", [mark.model_copy(update={"frame": 1})], settings=fussy)
    assert [frame.informative for frame in evm_platform.retarget(baseline, tmp_path).frames] == [True, False]


def test_a_mark_in_a_frame_that_the_judge_rejects_is_still_found_there():
    (mark,) = PATIENT.diagnostic.marks
    frames = PATIENT.diagnostic[: mark.frame + 15]
    soft = range(mark.frame - 15, len(frames))
    frames = [cv2.GaussianBlur(frame, (0, 0), 4) if index in soft else frame for index, frame in enumerate(frames)]
    baseline = evm_platform.index(frames, [mark])
    assert not baseline.frames.informative[mark.frame - 1]
    assert evm_platform.retarget(baseline, frames).frames[mark.frame + 3].sightings


def test_an_examination_without_a_clear_frame_says_so(learnt):
    blurred = [cv2.GaussianBlur(frame, (0, 0), 12) for frame in PATIENT.surveillance[:20]]
    (site,) = evm_platform.retarget(learnt, blurred).result.sites
    assert "0 of 20 frames showed tissue clearly" in site.not_seen.reason


def test_another_place_gives_likeliest_frames_with_their_pictures_but_no_visit(learnt):
    run = evm_platform.retarget(learnt, Phantom(seed=63, frames=100, sites=1, spoilt=0, size=(400, 300)).surveillance)
    (site,) = run.result.sites
    assert not site.visits
    assert "No frame resembled" in site.not_seen.reason
    assert site.not_seen.likeliest
    assert {each.frame for each in site.not_seen.likeliest} == run.best_frames.keys()


@pytest.mark.parametrize("seed", range(5))
def test_the_likeliest_frames_begin_with_the_best_and_lie_seconds_apart(seed):
    confidences, candidates = np.random.default_rng(seed).uniform(0, 0.5, 200), CandidateFrames()
    for index, confidence in enumerate(confidences):
        picture = Picture.from_array(np.zeros((2, 2), np.uint8), moment=Moment(index + 1, index / 25))
        candidates.add(Sighting("a", (0, 0), confidence, hunch=True), picture)
    likeliest = candidates.not_seen(Site(name="a", tracking_uid="1.2", marks=[]), 200, 200, None).likeliest
    assert len(likeliest) == 3
    assert likeliest[0].frame == confidences.argmax() + 1
    assert np.diff(sorted(each.time for each in likeliest)).min() >= 1 - 1e-9
