"""The rules for detectors, matchers, locators, trackers and mosaickers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from evm_platform.atlas.protocols import Mosaic
from evm_platform.checks import samples
from evm_platform.checks.trial import Trial, require, saved
from evm_platform.examination.picture import SIDE, Picture, Point
from evm_platform.registry.plugin import create
from evm_platform.stages.basis import Basis
from evm_platform.stages.matchers import Detector, PictureMatcher
from evm_platform.stages.regions import Pairing, Regions
from evm_platform.stages.sightings import Sighting, View, checked

SITE, POINT = "site", (260.0, 200.0)
STEPS = 6
TOLERANCE = 10
"""Pixels. It is well under the distance that the camera moves, so a point that stays put is caught."""
FRAMES_TO_LET_GO = 25


def check_detector(trial: Trial) -> None:
    detector = trial.plugin()

    def detect(picture: Picture, frames: int = 0) -> Regions:
        regions = trial.call("detect", detector.detect, picture, frames=frames)
        require(isinstance(regions, Regions), "Return a Regions object, also when there are none.")
        require(regions.descriptors.dtype == np.float32, "Give the descriptors as float32.")
        require(tuple(regions.size) == (SIDE, SIDE), "Give the picture's width and height as the size.")
        require(all(map(picture.contains, regions.points)), "Keep every centre, as x and y, inside picture.mask.")
        return regions

    trial.rule("finds regions in the field, repeatably, and leaves the picture unchanged")
    regions = detect(samples.picture(), frames=1)
    require(len(regions), "It found nothing in a textured picture. Lower its threshold.")
    trial.rule("describes regions again at given angles")
    chosen = np.arange(len(regions))[::-3]
    again = trial.call("describe_at", regions.describe_at, chosen, regions.angles[chosen])
    first = regions.descriptors[chosen]
    require(np.shape(again) == first.shape, "Return one descriptor for each index, as long as those of detect().")
    advice = "At a region's own angle, in radians, describe_at() must give the descriptor that detect() gave."
    require(np.linalg.norm(again - first) <= 0.2 * np.linalg.norm(first), advice)
    trial.rule("copes with flat and black pictures")
    for picture in samples.blank_pictures():
        detect(picture)


def check_matcher(trial: Trial) -> None:
    matcher, detector = trial.plugin(), create(trial.host, Detector, {"name": "sift", "most": 200})
    pictures = [samples.picture(), samples.picture(0, STEPS), samples.blank_pictures()[0]]
    whole = isinstance(matcher, PictureMatcher)
    first, second, none = pictures if whole else map(detector.detect, pictures)
    if matcher.fits:
        trial.rule("learns named arrays, repeatably, also from a black picture")
        trial.call("fit", matcher.fit, [none])
        matcher = trial.plugin().with_state(saved(matcher.storable(trial.call("fit", matcher.fit, [first]))))

    def pair(one: Any, other: Any) -> Pairing:
        return matcher.paired(one, other, detector) if whole else Pairing(one, other, one.matched(other, matcher))

    name = "match_pictures" if whole else "match"
    trial.rule("pairs its inputs, repeatably, and leaves them unchanged")
    pairs = trial.call(name, pair, first, second, frames=1).surest_first()
    trial.rule("scores true pairs highest")
    errors = [math.dist(samples.moved(a, STEPS), b) for a, b in zip(pairs.first[:10], pairs.second, strict=False)]
    advice = "Give x and y in each picture's own pixels" if whole else "Put the first side's index first"
    require(errors and np.median(errors) < TOLERANCE, f"{advice}, and make larger mean surer.")
    trial.rule("copes with no regions, as in a black picture, on either side")
    for sides in (none, second), (first, none), (none, none):
        trial.call(name, pair, *sides)


def check_locator(trial: Trial) -> None:
    locator = trial.plugin()

    def locate(picture: Picture, view: Picture, point: Point | None = POINT, frames: int = 0) -> list[Sighting]:
        found = trial.call("locate", locator.locate, picture, [View(view, {SITE: point})], frames=frames)
        return [each for each in checked(found, [SITE], picture, locator) if not each.hunch]

    trial.rule("gives valid sightings, repeatably, and leaves its inputs unchanged")
    found = locate(samples.picture(0, STEPS), samples.picture(), frames=1)
    trial.rule("finds a site after the camera has moved")
    require(found, "It found nothing in a slightly shifted view. Lower its threshold.")
    _require_in_place(found, STEPS)
    trial.rule("gives no point for a site that is a whole scene")
    found = locate(samples.picture(0, STEPS), samples.picture(), point=None)
    require(all(each.point is None for each in found), "Where a view's point is None, give None.")
    trial.rule("finds nothing in another place, nor in flat and black pictures")
    for picture in samples.picture(1), *samples.blank_pictures():
        require(not locate(picture, samples.picture()), "Leave out a site that cannot be confirmed.")
    locate(samples.picture(), samples.blank_pictures()[0])
    trial.rule("does the same once it has been fitted, from a saved state")
    views = [View(samples.picture(), {SITE: POINT}, marked=[SITE])]
    state = trial.call("fit", locator.fit, views, [samples.picture(), samples.picture(1)])
    fitted = trial.plugin().start(saved(locator.storable(state)), views)

    def shown(picture: Picture) -> list[Sighting]:
        return [each for each in checked(fitted(picture, views), [SITE], picture, locator) if not each.hunch]

    require(found := shown(samples.picture(0, STEPS)), "What start() gave found nothing in a slightly shifted view.")
    _require_in_place(found, STEPS)
    require(not shown(samples.picture(1)), "What start() gave found the site in another place.")


def check_tracker(trial: Trial) -> None:
    tracker = trial.plugin()

    def follow(pictures: Sequence[Picture]) -> list[list[Sighting]]:
        """The site is in view up to frame STEPS."""
        tracking, answers = tracker.start(), []
        for step, picture in enumerate(pictures):
            there = [Sighting(SITE, samples.moved(POINT, step), 1.0, basis=Basis.PATTERN)] if step < STEPS else []
            answers.append(
                checked(tracking(picture, bool(picture.grey.std() > 1), there.copy), [SITE], picture, tracker)
            )
        return answers

    trial.rule("gives valid sightings, the same from each start(), and leaves the pictures unchanged")
    pan = [samples.picture(step=step) for step in range(STEPS)]
    answers = trial.call("start", follow, pan, frames=STEPS)
    trial.rule("follows a site that look() finds")
    require(any(answers), "It never gave the site. Call look(), and pass on what it finds.")
    for step, found in enumerate(answers):
        _require_in_place(found, step)
    trial.rule("lets go within a second in another place, and in black pictures")
    elsewhere = [samples.picture(1, step) for step in range(STEPS, STEPS + FRAMES_TO_LET_GO)]
    for after in elsewhere, [samples.Sample(0 * each.rgb, each.moment) for each in elsewhere]:
        require(not follow([*pan, *after])[-1], "The marker stayed. Drop a site that cannot be confirmed.")


def check_mosaicker(trial: Trial) -> None:
    mosaicker = trial.plugin()

    def mosaics(pictures: Sequence[Picture], frames: int = 0) -> list[Mosaic]:
        made = trial.call("mosaics", lambda given: list(mosaicker.mosaics(iter(given))), pictures, frames=frames)
        for each in made:
            require(isinstance(each, Mosaic), "Yield Mosaic objects.")
            sound = each.grey.dtype == np.uint8 and each.mask.dtype == bool and each.grey.shape == each.mask.shape
            require(sound, "Give grey as uint8 and mask as bool, both height x width.")
            sound = each.poses.shape == (len(each.frames), 2, 3) and np.isfinite(each.poses).all()
            require(sound, "Give a finite 2 x 3 pose for each frame.")
        return made

    trial.rule("makes mosaics, repeatably, and leaves the pictures unchanged")
    made = mosaics([samples.picture(step // STEPS, step) for step in range(2 * STEPS)], frames=2 * STEPS)
    require(made, "It made none of a slow pan. Lower its threshold.")
    trial.rule("never joins different tissue")
    require(
        all(len({(n - 1) // STEPS for n in each.frames}) == 1 for each in made), "Start anew where contact is lost."
    )
    trial.rule("puts frames in the right place")
    for each in made:
        places = [pose @ (*samples.moved(POINT, n - 1), 1) for n, pose in zip(each.frames, each.poses, strict=True)]
        require(np.ptp(places, axis=0).max() < TOLERANCE, "Make each pose take a picture's x and y to the mosaic's.")
    trial.rule("copes with no pictures, and with flat and black ones")
    mosaics([])
    mosaics(samples.blank_pictures())


def _require_in_place(sightings: list[Sighting], steps: int) -> None:
    expected = samples.moved(POINT, steps)
    for each in sightings:
        in_place = each.point is None or math.dist(each.point, expected) < TOLERANCE
        require(in_place, f"It gave {each.point} for {expected}. Give x and y in the new picture's pixels.")
