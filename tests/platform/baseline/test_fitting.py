"""What plugins fit on a baseline is kept in it, and is fitted again when their revision changes."""

import gc
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform import Baseline, Component, hookimpl
from evm_platform.sdk import FittedKernel, Locator, Sighting

PATIENT = Phantom(seed=61, frames=30, sites=1, spoilt=0, size=(320, 240))
SETTINGS = {
    "recognition.kernel": "centred",
    "locator": "remembering",
    "tracker": "none",
    "views.tries": 0,
    "guide": "",
    "key_frames.spacing": 0,
}


class Centred(FittedKernel):
    larger_is_closer = False

    def extract(self, picture):
        return {"grey": picture.thumbnail(4).ravel()}

    def fit(self, features):
        return {"mean": np.mean([each["grey"] for each in features], axis=0)}

    def encode(self, state, features):
        return (features["grey"] - state["mean"]) * self.revision

    def compare(self, first, second):
        return np.linalg.norm(first[:, None] - second, axis=2)


class Remembering(Locator):
    """Always gives the point that it was fitted on, moved right by its revision."""

    def fit(self, views, places):
        return {"point": np.add(views[0].sites["site-1"], (self.revision, 0))}

    def start(self, state, views):
        return lambda picture, shortlist: [Sighting("site-1", state["point"], 1)]

    def locate(self, picture, views):
        return []


@pytest.fixture
def stored(host, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fitting_plugins", SimpleNamespace(**globals()))
    plugin = SimpleNamespace(
        EVM_API=1,
        evm_kernels=hookimpl(lambda: [Component("centred", "fitting_plugins:Centred", "")]),
        evm_locators=hookimpl(lambda: [Component("remembering", "fitting_plugins:Remembering", "")]),
    )
    host.add(plugin)
    evm_platform.index(PATIENT.diagnostic, PATIENT.diagnostic.marks, tmp_path / "b.evm", settings=SETTINGS, host=host)
    return tmp_path / "b.evm"


def shift_from_the_mark(baseline):
    (mark,) = baseline.sites[0].marks
    frame = baseline.key_frames[mark.frame]
    (sighting,) = evm_platform.Retargeter(baseline).step(frame.picture()).sightings
    return (sighting.point[0] - mark.x) / frame.placement.scale_x


def descriptions(baseline):
    return np.array([frame.describe([baseline.method.recognition_kernel])[0] for frame in baseline.key_frames.values()])


def test_a_kernel_and_a_locator_keep_their_arrays_in_the_file(stored, host, monkeypatch):
    for plugin in Centred, Remembering:
        monkeypatch.setattr(plugin, "fit", lambda *_: pytest.fail("It was fitted again."))
    baseline = Baseline.load(stored, host)
    assert shift_from_the_mark(baseline) == pytest.approx(1)
    thumbnails = np.array([frame.picture().thumbnail(4).ravel() for frame in baseline.key_frames.values()])
    np.testing.assert_allclose(descriptions(baseline), thumbnails - thumbnails.mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("revised", [Centred, Remembering])
def test_a_new_revision_is_brought_up_to_date_and_keeps_the_sites(stored, host, monkeypatch, revised):
    before = Baseline.load(stored, host)
    described = descriptions(before)
    monkeypatch.setattr(revised, "revision", 3)
    after = Baseline.load(stored, host)
    assert after.sites == before.sites
    assert shift_from_the_mark(after) == pytest.approx(Remembering.revision)
    np.testing.assert_allclose(descriptions(after), described * Centred.revision, atol=1e-5)


def test_a_finished_run_frees_its_baseline_without_the_cycle_collector():
    baseline = evm_platform.index(PATIENT.diagnostic, PATIENT.diagnostic.marks)
    gc.collect()
    gc.disable()
    try:
        evm_platform.retarget(baseline, PATIENT.surveillance)
        alive = weakref.ref(baseline)
        del baseline
        assert alive() is None
    finally:
        gc.enable()
