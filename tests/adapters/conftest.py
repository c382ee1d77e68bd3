"""These tests search the same few frames again and again, for sites and for text. Each answer is computed once."""

import pytest

from evm_platform.examination.field import text
from evm_plugins.detectors.hessian_affine import HessianAffine
from evm_plugins.matchers.mrf import MarkovRandomField
from tests.remembering import digest, remembering


def _picture_key(detector, picture):
    return detector.key, digest(picture.rgb, picture.mask)


def _regions_key(matcher, *both):
    return matcher.key, *((each.size, digest(each.points, each.shapes, each.angles, each.descriptors)) for each in both)


_detect = remembering(HessianAffine.detect, _picture_key)
_match = remembering(MarkovRandomField.match, _regions_key)
_run_text_network = remembering(text._run, lambda model, rgb: (model, digest(rgb)))


@pytest.fixture(autouse=True)
def remembered_answers(monkeypatch):
    monkeypatch.setattr(HessianAffine, "detect", _detect)
    monkeypatch.setattr(MarkovRandomField, "match", _match)
    monkeypatch.setattr(text, "_run", _run_text_network)
