"""Each stage is broken in turn, in a method that is otherwise right, and must get the blame."""

from dataclasses import replace
from typing import Literal

import cv2
import pytest

from evm_platform import Host, compare
from evm_platform.base.tables import write_table
from evm_platform.checks import samples
from evm_platform.sdk import Candidate, Classifier, Field, Judge, Locator, Sighting, Tracker

FRAMES, IN_VIEW, POINT = 12, range(2, 11), (200.0, 200.0)


class Fussy(Judge):
    until: int = Field(default=0, ge=0, description="It rejects the frames from 4 to this one.")

    def clarity(self, picture):
        return 0.0 if 4 <= picture.moment.number <= self.until else 1.0


class Forgetful(Classifier):
    answers: bool = Field(default=True, description="Whether it names any.")

    def classify(self, state, space, query):
        return [Candidate(0, 1.0)] if self.answers else []


class Oracle(Locator):
    flaw: Literal["", "blind", "off", "credulous"] = Field(default="", description="Its flaw.")

    def locate(self, picture, views):
        sees = self.flaw == "credulous" or (self.flaw != "blind" and picture.moment.number in IN_VIEW)
        point = picture.placement.from_frame((POINT[0] + 50 * (self.flaw == "off"), POINT[1]))
        return [Sighting("a", point, 1.0)] if sees else []


class Holding(Tracker):
    every: int = Field(default=1, ge=1, description="It looks at frame 1, and then once in so many.")
    drift: float = Field(default=0, ge=0, description="Pixels for each frame between looks.")

    def start(self):
        held = []

        def track(picture, informative, look):
            if (picture.moment.number - 1) % self.every == 0:
                held[:] = look() if informative else []
            else:
                held[:] = [replace(each, point=(each.point[0] + self.drift, each.point[1])) for each in held]
            return list(held)

        return track


SOUND = {
    "quality.judge": "fussy",
    "quality.decide": "frame",
    "recognition.classifier": "forgetful",
    "recognition.by": "view",
    "locator": "oracle",
    "tracker": "holding",
    "views.tries": 0,
}
SELDOM = {"tracker.every": 3}  # Frames 1, 4, 7 and 10.
BROKEN = {
    "sound": ({}, {}),
    "judge": ({"quality.judge.until": 6}, {("missed", "judge"): 3}),
    "shortlist": ({"recognition.classifier.answers": False}, {("missed", "shortlist"): 9}),
    "blind": ({"locator.flaw": "blind"}, {("missed", "locator"): 9}),
    "off": ({"locator.flaw": "off"}, {("misplaced", "locator"): 9}),
    "credulous": ({"locator.flaw": "credulous"}, {("false", "locator"): 3}),
    "late": (SELDOM, {("missed", "tracker"): 2, ("false", "tracker"): 2}),
    "blind between looks": (SELDOM | {"locator.flaw": "blind"}, {("missed", "tracker"): 2, ("missed", "locator"): 7}),
    "drifting": (
        SELDOM | {"tracker.drift": 8},
        {("missed", "tracker"): 2, ("misplaced", "tracker"): 2, ("false", "tracker"): 2},
    ),
    "segments": (
        {"recognition.by": "segment", "locator.flaw": "blind"},
        {("missed", "locator"): 9, ("false", "shortlist"): 3},
    ),
}


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    folder, host = tmp_path_factory.mktemp("losses"), Host.installed(allowed=[])
    for plugin in Fussy, Forgetful, Oracle, Holding:
        host.register(plugin, plugin.__name__.lower())
    for name, count in ("diagnostic", 1), ("surveillance", FRAMES):
        (folder / name).mkdir()
        for step in range(count):
            cv2.imwrite(str(folder / name / f"{step}.bmp"), samples.frame(0, step)[..., ::-1])
    write_table(folder / "sites.csv", ["site", "frame", "x", "y"], [("a", 1, *POINT)])
    write_table(folder / "truth.csv", ["frame", "site", "x", "y", "radius"], [(n, "a", *POINT, 10) for n in IN_VIEW])
    methods = [{"method": "image-space", "name": name, "set": SOUND | each} for name, (each, _) in BROKEN.items()]
    study = {"cases": [{"folder": str(folder), "fps": 25}], "methods": methods, "matchers": [], "cluster_counts": []}
    return compare(study, folder / "out", host=host)


@pytest.mark.parametrize("name", BROKEN)
def test_the_stage_that_was_broken_is_blamed(comparison, name):
    assert not comparison.troubles
    assert {(each.verdict, each.stage): each.markers for each in comparison.losses if each.method == name} == BROKEN[
        name
    ][1]


def test_silence_has_no_precision_in_the_table_and_no_curve(comparison):
    assert ("blind", "marker_precision") not in comparison.summary
    assert (comparison.summary["blind", "marker_f"].mean, comparison.curves["blind"]) == (0, [])
