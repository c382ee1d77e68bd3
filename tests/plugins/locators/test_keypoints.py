"""The locator, on pictures moved by a known map."""

import cv2
import numpy as np
import pytest

from evm_platform.registry.plugin import create
from evm_platform.sdk import Locator, Picture, View
from evm_plugins.matchers.nndr import DistanceRatio
from tests.pictures import moved, tissue

TURN_AND_ZOOM = cv2.getRotationMatrix2D((224, 224), 125, 1.3)
SITE = (150.0, 280.0)


@pytest.fixture(params=[("sift", "nndr"), ("hessian-affine", "mrf")], ids=str)
def locator(request, host):
    detector, matcher = request.param
    return create(host, Locator, {"name": "keypoints", "detector": detector, "matcher": matcher})


def test_it_carries_points_in_view_and_confirms_a_scene(locator):
    view = View(tissue(), {"point": SITE, "scene": None, "out of view": (224, 5)})
    point, scene = locator.locate(moved(tissue(), TURN_AND_ZOOM), [view])
    assert (point.site, scene.site, scene.point) == ("point", "scene", None)
    assert point.point == pytest.approx(TURN_AND_ZOOM @ (*SITE, 1), abs=1)
    assert 0.9 < point.confidence <= scene.confidence <= 1


def test_it_is_silent_on_other_tissue_a_mirror_image_and_darkness(locator):
    mirrored = moved(tissue(), np.array([[-1.0, 0, 447], [0, 1, 0]]))
    for picture in (tissue(2), tissue(3), mirrored, Picture.from_array(0 * tissue().rgb)):
        assert locator.locate(picture, [View(tissue(), {"point": SITE, "scene": None})]) == []


def test_a_point_far_from_all_evidence_is_not_marked(locator):
    image = tissue(2).rgb.copy()
    image[:, :130] = tissue().rgb[:, :130]
    view = View(tissue(), {"near": (70, 224), "far": (400, 224)})
    assert [each.site for each in locator.locate(Picture.from_array(image, tissue().mask), [view])] == ["near"]


def test_only_the_likeliest_views_are_tried(host):
    locator = create(host, Locator, {"name": "keypoints", "views": 2})
    views = [View(tissue(), sites) for sites in ({"a": SITE}, {"a": SITE, "b": SITE}, {"c": SITE})]
    assert [each.site for each in locator.locate(moved(tissue(), TURN_AND_ZOOM), views)] == ["a", "b"]


def test_methods_share_a_views_matches(host, monkeypatch):
    calls, match = [], DistanceRatio.match
    monkeypatch.setattr(DistanceRatio, "match", lambda *given: calls.append(1) or match(*given))
    picture = moved(tissue(), TURN_AND_ZOOM)
    for views in (1, 2):
        assert create(host, Locator, {"name": "keypoints", "views": views}).locate(
            picture, [View(tissue(), {"a": SITE})]
        )
    assert len(calls) == 1
