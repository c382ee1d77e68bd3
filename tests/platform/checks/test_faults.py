"""Each fault is one change to a sound template, and must break the rule that it is listed with."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from pydantic import create_model

from evm_platform import Component, hookimpl
from evm_platform.checks import assert_conforms, check
from evm_platform.sdk import Candidate, Cue, Field, FittedKernel, Guidance, Matches, Route, Sighting
from tests.plugin_support import offer

random = np.random.default_rng(0)
AHEAD = Guidance("on route", 0, (Cue("site", "advance"),))


def template(kind):
    return getattr(import_module(f"evm_adapters.cli.scaffold.templates.{kind}"), f"My{kind.title()}")


def spoil(array):
    array[...] = 0
    return array


def sticky(tracking):
    shown = []

    def follow(*frame):
        shown[:] = tracking(*frame) or shown
        return list(shown)

    return follow


def shifted(sightings):
    return [replace(each, point=each.point and (each.point[0] + 30, each.point[1])) for each in sightings]


def flat(picture):
    return np.ptp(picture.grey[picture.mask]) == 0


# The kind, the method, what becomes of its answer (given the plugin and the arguments), and words of the outcome.
FAULTS = [
    ("kernel", "describe", lambda a, *_: list(a), "NumPy array"),
    ("kernel", "describe", lambda a, *_: a.reshape(32, 32), "ravel"),
    ("kernel", "describe", lambda a, *_: a * np.nan, "not finite"),
    ("kernel", "describe", lambda a, *_: a + random.random(len(a)), "not repeatable"),
    ("kernel", "describe", lambda a, _, p: (spoil(p.rgb), a)[1], "changed its input"),
    ("kernel", "describe", lambda a, _, p: (spoil(p.thumbnail(32)), a)[1], "changed its input"),
    ("kernel", "describe", lambda a, _, p: a * np.nan if flat(p) else a, "FAIL  describes flat and black"),
    ("kernel", "describe", lambda a, _, p: a[: 1 // p.grey.max().item() + 999], "ZeroDivisionError"),
    ("kernel", "describe", lambda a, _, p: a[: 999 + flat(p)], "vectors = False"),
    ("kernel", "describe", lambda a, *_: np.ones(4), "depend on what the pictures show"),
    ("kernel", "compare", lambda a, *_: a.T, "len(first) x len(second)"),
    ("kernel", "compare", lambda a, *_: a * np.inf, "not finite"),
    ("kernel", "compare", lambda a, _, first, second: (spoil(first), a)[1], "changed its input"),
    ("kernel", "compare", lambda a, *_: -a, "Set larger_is_closer = False"),
    ("kernel", "compare", lambda a, _, first, second: a + 9 * first[:, 500:501], "symmetric = False"),
    ("kernel", "compare", lambda a, *_: a / a.sum(), "across the block"),
    ("kernel", "compare", lambda a, _, first, second: a * first.flags.writeable, "survive saving"),
    ("judge", "clarity", lambda a, *_: 100 * a, "from 0 to 1"),
    ("judge", "clarity", lambda a, *_: 0.9, "FAIL  calls flat and black"),
    ("judge", "clarity", lambda a, *_: 0.4 - 0.4 * a, "clearer score higher"),
    ("learner", "fit", lambda a, *_: (a[0][1:], a[1]), "one row of coordinates"),
    ("learner", "fit", lambda a, *_: (a[0], a[1] | {"model": object()}), "dict of numeric"),
    ("learner", "fit", lambda a, _, space, frames: (a[0] * np.nan, a[1]) if len(space) < 5 else a, "FAIL  copes"),
    ("learner", "fit", lambda a, _, space, frames: (np.einsum("ij->i", space.descriptions), a)[1], "needs_vectors"),
    ("learner", "place", lambda a, *_: a[:, ::-1], "the axes and the scale"),
    ("learner", "place", lambda a, _, state, *__: a * state["landmarks"].flags.writeable, "saved state"),
    ("clusterer", "label", lambda a, *_: a.astype(float), "integer array"),
    ("clusterer", "label", lambda a, *_: 0 * a, "far apart"),
    ("clusterer", "label", lambda a, _, points: a + 0 * a[11], "FAIL  copes with few points"),
    ("classifier", "classify", lambda a, *_: [each.index for each in a], "list of Candidate"),
    ("classifier", "classify", lambda a, *_: a[::-1], "highest score first"),
    ("classifier", "classify", lambda a, *_: [Candidate(0, 2.5)], "from 0 to 1"),
    ("classifier", "classify", lambda a, *_: [Candidate(999, 1)], "among the references"),
    ("classifier", "classify", lambda a, *_: [], "FAIL  recognises a reference"),
    ("classifier", "classify", lambda a, _, state, space, query: (space.descriptions[1], a)[1], "single reference"),
    ("detector", "detect", lambda a, *_: a.points, "Regions object"),
    ("detector", "detect", lambda a, *_: replace(a, angles=a.angles[1:]), "n angles"),
    ("detector", "detect", lambda a, *_: replace(a, descriptors=a.descriptors * np.nan), "finite"),
    ("detector", "detect", lambda a, *_: replace(a, points=2 * a.points), "inside picture.mask"),
    ("detector", "detect", lambda a, *_: replace(a, angles=a.angles + 2), "own angle"),
    ("detector", "detect", lambda a, *_: (a.points[0], a)[1], "FAIL  copes with flat and black"),
    ("matcher", "match", lambda a, *_: Matches(a.pairs.astype(float), a.scores), "whole numbers"),
    ("matcher", "match", lambda a, *_: Matches(a.pairs + 999, a.scores), "index into each side"),
    ("matcher", "match", lambda a, *_: Matches(a.pairs * (1, 0), a.scores), "FAIL  scores true pairs"),
    ("matcher", "match", lambda a, *_: (a.scores.max(), a)[1], "FAIL  copes with no regions"),
    ("locator", "locate", lambda a, *_: [Sighting("other", None, 1)], "not shown"),
    ("locator", "locate", lambda a, *_: [replace(each, confidence=87) for each in a], "from 0 to 1"),
    ("locator", "locate", lambda a, *_: shifted(a), "new picture's pixels"),
    ("locator", "locate", lambda a, *_: [], "found nothing"),
    ("locator", "locate", lambda a, *_: [replace(each, point=(236, 188)) for each in a], "give None"),
    ("locator", "locate", lambda a, *_: a or [Sighting("site", (200, 200), 0.5)], "cannot be confirmed"),
    ("tracker", "start", lambda a, *_: lambda *frame: [], "never gave the site"),
    ("tracker", "start", lambda a, *_: lambda *frame: shifted(a(*frame)), "new picture's pixels"),
    ("tracker", "start", lambda a, *_: sticky(a), "marker stayed"),
    ("tracker", "start", lambda a, plugin: vars(plugin).setdefault("kept", sticky(a)), "not repeatable"),
    ("guide", "fit", lambda a, *_: a | {"model": object()}, "dict of numeric"),
    ("guide", "fit", lambda a, *_: a | {"positions": 2 * a["positions"]}, "not from 0 to 1"),
    ("guide", "fit", lambda a, *_: a | {"positions": 1 - a["positions"]}, "deepest place"),
    ("guide", "route", lambda a, *_: None, "gave no route"),
    ("guide", "route", lambda a, *_: replace(a, sites={"other": 0.5}), "not shown"),
    ("guide", "route", lambda a, *_: a or Route({}, {}), "places are stills"),
    ("guide", "start", lambda a, *_: lambda *frame: a(*frame).cues, "must return Guidance"),
    ("guide", "start", lambda a, *_: lambda *frame: AHEAD, "'withdraw' is right"),
    ("guide", "start", lambda a, *_: lambda *frame: a(*frame) if a(*frame).cues else AHEAD, "another patient"),
    ("guide", "start", lambda a, *_: lambda *frame: a(*frame) if frame[1] else AHEAD, "kept its position"),
    ("mosaicker", "mosaics", lambda a, *_: [replace(each, grey=each.grey / 255) for each in a], "uint8"),
    ("mosaicker", "mosaics", lambda a, *_: [replace(m, frames=(*m.frames[1:], 12)) for m in a], "contact is lost"),
    ("mosaicker", "mosaics", lambda a, *_: [replace(m, poses=m.poses[::-1]) for m in a], "each pose"),
    ("mosaicker", "mosaics", lambda a, *_: [next(a)], "FAIL  copes with no pictures"),
    ("reporter", "write", lambda a, _, run, folder: (folder / "summary.txt").unlink(), "wrote nothing"),
    ("reporter", "write", lambda a, _, run, folder: run.result.sites.clear(), "changed the result"),
    ("reporter", "write", lambda a, _, run, folder: run.result.sites[0].visits[0], "FAIL  writes a run in which noth"),
    ("source", "claims", lambda a, *_: True, "only your own"),
]


def outcome_of(plugin_class, host, monkeypatch, **options):
    offer(host, monkeypatch, plugin_class)
    return check(host, host.find(plugin_class.kind, "trial"), **options)


@pytest.mark.parametrize(("kind", "method", "fault", "words"), FAULTS, ids=[f"{f[0]}: {f[3]}" for f in FAULTS])
def test_a_fault_is_caught(kind, method, fault, words, host, monkeypatch):
    def faulty(self, *inputs):
        return fault(getattr(template(kind), method)(self, *inputs), self, *inputs)

    outcome = outcome_of(type("Faulty", (template(kind),), {method: faulty}), host, monkeypatch)
    assert outcome.failure
    assert words in f"FAIL  {outcome.rules[-1]} {outcome.failure}"


@pytest.mark.parametrize(
    ("field", "advice"), [(Field(default=1, ge=0), "Describe the"), (Field(default=1, description="A."), "Bound the")]
)
def test_a_parameter_needs_a_description_and_bounds(field, advice, host, monkeypatch):
    vague = create_model("Vague", __base__=template("kernel"), size=(int, field))
    assert advice in outcome_of(vague, host, monkeypatch).failure


def test_state_that_is_kept_on_the_object_is_caught(host, monkeypatch):
    class Secretive(FittedKernel, template("kernel")):
        def extract(self, picture):
            return {"grey": picture.thumbnail(4).ravel()}

        def fit(self, features):
            vars(self)["mean"] = np.mean([each["grey"] for each in features], axis=0)
            return {}

        def encode(self, state, features):
            return features["grey"] - vars(self).get("mean", 0)

    assert "keep nothing" in outcome_of(Secretive, host, monkeypatch).failure


def test_a_source_that_counts_from_zero_is_caught(host, monkeypatch, tmp_path):
    clip = import_module("evm_adapters.cli.scaffold.templates.source").MyClip
    read = clip.read
    np.save(tmp_path / "a.npy", random.integers(0, 256, (20, 8, 8, 3), np.uint8))
    monkeypatch.setattr(clip, "read", lambda self, start=1: read(self, start + (start > 1)))
    outcome = outcome_of(template("source"), host, monkeypatch, sample=str(tmp_path / "a.npy"))
    assert "counted from 1" in outcome.failure


def test_a_method_with_a_misspelt_stage_is_caught(host, tmp_path):
    (recipe := tmp_path / "odd.toml").write_text('extends = "evm"\n[segments]\nkernel = "nncc"')
    hooks = type("Hooks", (), {"EVM_API": 1, "evm_methods": hookimpl(lambda self: [Component("odd", recipe, "")])})
    host.add(hooks())
    with pytest.raises(AssertionError, match="Did you mean 'ncc'"):
        assert_conforms("odd", host=host)


def test_a_slow_plugin_passes_with_its_cost_shown(host, monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr("evm_platform.checks.trial.perf_counter", lambda: next(ticks) / 20)
    outcome = outcome_of(template("kernel"), host, monkeypatch)
    assert outcome.failure is None
    assert "100.0 ms per frame, of a budget of 40 ms: too slow" in str(outcome)
