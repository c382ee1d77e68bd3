"""The slips that a plugin's author is likely to make are blamed on that plugin, and on no other."""

import numpy as np
import pytest

import evm_platform
from evm_adapters.cli.scaffold.templates.kernel import MyKernel
from evm_platform import PluginError
from evm_platform.checks import samples
from evm_platform.sdk import Candidate, Classifier, Learner, Locator, Sighting, Tracker
from tests.plugin_support import offer

FRAMES = [samples.frame(step=step) for step in range(4)]
QUICK = {"views.tries": 0, "key_frames.spacing": 0, "recognition.by": "view"}
STAGES = {MyKernel: "segments.kernel", Learner: "recognition.learner", Classifier: "recognition.classifier"}


def run(host, monkeypatch, base, methods):
    offer(host, monkeypatch, type("Trial", (base,), methods))
    settings = QUICK | {STAGES.get(base, base.kind): "trial"}
    marks = [{"site": "a", "frame": 1, "x": 200, "y": 200}]
    baseline = evm_platform.index(FRAMES, marks, method="evm", settings=settings, host=host)
    return evm_platform.retarget(baseline, FRAMES[:1], host=host)


def place(self, state, space, queries):
    return np.zeros((len(queries), 2))


@pytest.mark.parametrize(
    ("base", "methods"),
    [
        (MyKernel, {"compare": lambda self, first, second: (first @ second.T).astype(object)}),
        (MyKernel, {"compare": lambda self, first, second: first.astype(float) @ second.T * 1e300}),
        (Learner, {"fit": lambda self, space, frames: np.zeros((len(space), 2)), "place": place}),
        (Learner, {"fit": lambda self, space, frames: (np.zeros((len(space), 3)), {}), "place": place}),
        (Classifier, {"classify": lambda self, *_: [(0, 1.0)]}),
        (Classifier, {"classify": lambda self, *_: [Candidate(0.5, 1.0)]}),
        (Locator, {"locate": lambda self, *_: [Sighting("a", (200, 200, 1), 1)]}),
        (Locator, {"locate": lambda self, *_: [Sighting("a", (200, 200), None)]}),
        (Tracker, {"start": lambda self: None}),
    ],
)
def test_nonsense_is_blamed_on_its_author(host, monkeypatch, base, methods):
    with pytest.raises(PluginError, match=f"The {base.kind} 'trial'"):
        run(host, monkeypatch, base, methods)


def test_a_point_may_be_an_array(host, monkeypatch):
    found = [
        run(host.installed(), monkeypatch, Locator, {"locate": lambda self, *_, p=point: [Sighting("a", p, 1)]})
        for point in (np.array([200, 210]), (200.0, 210.0))
    ]
    assert found[0].frames[0].sightings == found[1].frames[0].sightings != ()
