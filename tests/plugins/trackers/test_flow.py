import math
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from evm_platform.registry.plugin import create
from evm_platform.sdk import Moment, Picture, Sighting, Tracker
from evm_plugins._alignment.motion import motion
from tests.pictures import moved, tissue

SITE = (260.0, 140.0)


def detected(confidence, basis="pattern", beside=0):
    return Sighting("site", (SITE[0], SITE[1] + beside), confidence, basis=basis, hunch=confidence < 0.5)


def drifting(host, detections, frames, spoilt=(), **parameters):
    """The marker in each frame, or None, while the tissue drifts right by a pixel a frame at 25 frames a second."""
    tracking, markers = create(host, Tracker, {"name": "flow", **parameters}).start(), []
    for step in range(frames):
        picture = moved(tissue(), np.array([[1.0, 0, step], [0, 1, 0]]))
        picture.moment = replace(Moment(), number=step + 1, time=step / 25, follows=step > 0)
        found = detections.get(step)
        seen = [replace(found, point=(found.point[0] + step, found.point[1]))] if found else []
        markers.append(next(iter(tracking(picture, step not in spoilt, lambda seen=seen: seen)), None))
    return markers


def test_a_sure_site_is_followed_until_the_patience_ends(host):
    markers = drifting(host, {0: detected(1)}, 30, patience=1, miss_cost=0)
    assert math.dist(markers[24].point, (SITE[0] + 24, SITE[1])) < 2
    assert markers[24].confidence == pytest.approx(0.5 ** (24 / 25 / 2))
    assert not any(markers[26:])


def test_a_marker_that_detections_keep_missing_goes_within_a_second(host):
    markers = drifting(host, {0: detected(1)}, 30)
    assert all(markers[:12])
    assert not any(markers[25:])


@pytest.mark.parametrize("basis", ["surroundings", "look"])
def test_an_unsure_site_is_tentative_until_a_second_detection_agrees(host, basis):
    once = {0: detected(0.8, basis)}
    assert [bool(each) for each in drifting(host, once | {2: detected(0.8, basis)}, 4)] == [False, False, True, True]
    assert not any(drifting(host, once, 8))
    assert not any(drifting(host, once | {2: detected(0.8, basis, beside=80)}, 8))


def test_weak_detections_alone_never_give_a_marker(host):
    assert not any(drifting(host, dict.fromkeys(range(40), detected(0.45)), 40))


def test_weak_detections_keep_a_marker_neither_confirmed_nor_alive(host):
    markers = drifting(host, dict.fromkeys(range(60), detected(0.16)) | {0: detected(1)}, 60)
    assert {each.basis for each in markers[:25]} == {"pattern"}
    assert {each.basis for each in markers[27:49]} == {"surroundings"}
    assert not any(markers[52:])


def test_a_marker_is_confirmed_only_while_its_pattern_has_matched_within_a_second(host):
    by_shape = dict.fromkeys(range(70), detected(0.9, "look"))
    markers = drifting(host, by_shape | dict.fromkeys([0, *range(60, 70)], detected(1)), 70)
    assert [markers[step].basis for step in (20, 30, 55, 69)] == ["pattern", "look", "look", "pattern"]


def test_a_sure_detection_elsewhere_moves_the_marker(host):
    markers = drifting(host, {0: detected(1)} | dict.fromkeys(range(1, 16), detected(1, beside=80)), 16)
    assert math.dist(markers[-1].point, (SITE[0] + 15, SITE[1] + 80)) < 2


def test_spoilt_frames_hide_a_marker_and_the_first_clear_one_shows_it_again(host):
    markers = drifting(host, {0: detected(1), 6: detected(1)}, 8, spoilt=range(3, 6))
    assert [bool(each) for each in markers] == [True] * 3 + [False] * 3 + [True] * 2


def test_flow_follows_the_tissue_and_not_the_blocks_of_a_codec():
    def blocky(step):
        rgb = moved(tissue(), np.array([[1.0, 0, 3 * step], [0, 1, 0]])).rgb
        jpeg = cv2.imencode(".jpg", cv2.GaussianBlur(rgb, (0, 0), 3), [cv2.IMWRITE_JPEG_QUALITY, 12])[1]
        return Picture.from_array(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), tissue().mask)

    start = point = np.divide(SITE, 2)
    for before, after in pairwise(map(blocky, range(9))):
        point = motion(before, after, point[None]).carry(point)
    assert math.dist(point, np.add(start, (12, 0))) < 3
