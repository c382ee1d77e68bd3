"""Learns a site's look from its views, and how far that look can be trusted in this examination."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evm_platform.sdk import Kernel, Picture, View, spread
from evm_plugins._alignment.detail import SIDE, to_detail
from evm_plugins._look.appearance import Appearance
from evm_plugins._look.spots import bump, contrast, spot, under_an_instrument
from evm_plugins._tuning import Looking
from evm_plugins.kernels._dino import early_tokens, in_field, late_tokens

AXES = 48
MOST_ADOPTED = 8
FEWEST_ELSEWHERE = 10


class Example(NamedTuple):
    picture: Picture
    point: np.ndarray
    """The site, in the detail image."""

    def turned(self, quarters: int) -> "Example":
        picture, point = self
        for _ in range(quarters):
            point = np.array([point[1], SIDE - 1 - point[0]])

        def turn() -> Picture:
            return Picture.from_array(np.rot90(picture.rgb, quarters).copy(), np.rot90(picture.mask, quarters).copy())

        return Example(picture.cached(f"look turned {quarters}", turn) if quarters else picture, point)


def learn(
    site: str, views: Sequence[View], places: Sequence[Picture], scene: Kernel, tuning: Looking
) -> Appearance | None:
    """None for a site that does not stand out from the mucosa around it."""
    own = [view for view in views if view.sites.get(site)]
    teachers = _teachers(site, own, tuning.teachers)
    if not teachers:
        return None
    standing_out = _standing_out(teachers, tuning)
    if standing_out <= tuning.plain:
        return None
    plainness = max(0.0, tuning.standing_out - standing_out) / max(tuning.standing_out - tuning.plain, 1e-6)
    even = tuning.even + plainness * tuning.plain_penalty / max(tuning.scene_weight, 1e-6)

    # The scenes alone tell whether the examination is all alike, so the detector waits until it is wanted.
    pictures, shown = [each.picture for each in teachers], [view.picture for view in own]
    look = _of_scenes(_unlearnt(even), pictures, _scenes(shown, scene))
    if standing_out < tuning.striking and _sameness(look, site, views, places, scene) > tuning.monotonous:
        return None
    examples = [teacher.turned(quarters) for teacher in teachers for quarters in range(4)]
    shown += [each.picture for each in examples]
    bar = _bar(look, own, places, scene, tuning)
    look = _taught(look, examples, tuning)
    look = replace(look, scenes=look.evened(_scenes(shown, scene)), even=np.array(max(even, bar)))
    if adopted := _adopted(look, views, places, scene, tuning):
        look = _of_scenes(look, pictures + adopted, _scenes(shown + adopted, scene))
    return look


def _teachers(site: str, own: list[View], most: int) -> list[Example]:
    """Marked views first: a person chose those, and put the point on the middle of the lesion."""
    teachers: list[Example] = []
    for marked in (True, False):
        group = [view for view in own if (site in view.marked) == marked]
        for position in spread(len(group), most - len(teachers)):
            picture, point = group[position].picture, group[position].sites[site]
            assert point is not None
            example = Example(picture, to_detail(picture, point))
            if in_field(picture).any() and not under_an_instrument(*example):
                teachers.append(example)
    return teachers


def _standing_out(teachers: list[Example], tuning: Looking) -> float:
    """The median contrast of three teachers. The third is not needed once two are plain."""
    contrasts = [contrast(*each) for each in teachers[:2]]
    if max(contrasts) > tuning.plain:
        contrasts += [contrast(*each) for each in teachers[2:3]]
    return float(np.median(contrasts))


def _scenes(pictures: Sequence[Picture], scene: Kernel) -> np.ndarray:
    return np.stack([picture.describe(scene) for picture in pictures])


def _unlearnt(even: float) -> Appearance:
    nothing = np.zeros(0)
    return Appearance(nothing, nothing, nothing, np.array(even), nothing, nothing)


def _of_scenes(look: Appearance, pictures: list[Picture], scenes: np.ndarray) -> Appearance:
    """With these scenes, evened out by how the tokens vary within the pictures."""
    axes, damping = _variation(pictures)
    look = replace(look, axes=axes, damping=damping)
    return replace(look, scenes=look.evened(scenes))


def _taught(look: Appearance, examples: list[Example], tuning: Looking) -> Appearance:
    spots = np.stack([spot(*each, tuning.width) for each in examples])
    return replace(look, detector=_detector(examples, tuning), spots=spots)


def _variation(pictures: list[Picture]) -> tuple[np.ndarray, np.ndarray]:
    """The tokens' principal axes, by a few rounds of subspace iteration, and the damping that whitens them."""
    tokens = np.concatenate([early_tokens(picture)[in_field(picture)] for picture in pictures])
    tokens = (tokens - tokens.mean(axis=0)) / np.float32(np.sqrt(len(tokens)))
    basis = np.random.default_rng(0).standard_normal((tokens.shape[1], AXES), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(tokens.T @ (tokens @ basis))[0]
    within = tokens @ basis
    variances, turn = np.linalg.eigh(within.T @ within)
    mean_variance = np.vdot(tokens, tokens) / tokens.shape[1] + np.float32(1e-9)
    return basis @ turn, 1 - 1 / np.sqrt(1 + np.maximum(variances, 0) / mean_variance)


def _detector(examples: list[Example], tuning: Looking) -> np.ndarray:
    """Ridge regression from each patch's token to a bump at the site."""
    tokens = np.concatenate([late_tokens(picture)[0][in_field(picture)] for picture, _ in examples])
    wanted = np.concatenate([bump(point, tuning.width)[in_field(picture)] for picture, point in examples])
    mean = tokens.mean(axis=0)
    tokens = tokens - mean
    scatter = tokens.T @ tokens
    penalty = (tuning.ridge * np.trace(scatter) / len(scatter) + 1e-6) * np.eye(len(scatter))
    weights = np.linalg.solve(scatter + penalty, tokens.T @ wanted)
    return np.append(weights, wanted.mean() - mean @ weights).astype(np.float32)


def _sameness(look: Appearance, site: str, views: Sequence[View], places: Sequence[Picture], scene: Kernel) -> float:
    """How close the rest of the examination is to the site's scene. A still counts only if it shows another site."""
    own = {view.picture.moment.number for view in views if site in view.sites}
    with_sites = {view.picture.moment.number for view in views}
    rest = [
        place
        for place in places
        if place.moment.number not in own and (not place.moment.still or place.moment.number in with_sites)
    ]
    return float(np.median(look.closeness(_scenes(rest, scene)))) if rest else 0.0


def _bar(look: Appearance, own: list[View], places: Sequence[Picture], scene: Kernel, tuning: Looking) -> float:
    """Where much of the examination resembles the site's scene, as along an oesophagus, a likeness says little."""
    times = np.array([view.picture.moment.time for view in own])
    elsewhere = [
        place
        for place in places
        if not place.moment.still and np.abs(times - place.moment.time).min() >= tuning.elsewhere
    ]
    if len(elsewhere) < FEWEST_ELSEWHERE:
        return 0.0
    return (
        float(np.quantile(look.closeness(_scenes(elsewhere, scene)), tuning.elsewhere_share)) + tuning.elsewhere_margin
    )


def _adopted(
    look: Appearance, views: Sequence[View], places: Sequence[Picture], scene: Kernel, tuning: Looking
) -> list[Picture]:
    """Key frames that are no site's views, but show this one by its look. They widen its range of scenes."""
    known = {view.picture.moment.number for view in views}
    others = [place for place in places if place.moment.number not in known]
    if not others:
        return []
    scenes = _scenes(others, scene)
    likely = np.flatnonzero(look.scene_odds(scenes, tuning) >= tuning.adopt_from - tuning.spot_weight)
    tried = likely[spread(len(likely), MOST_ADOPTED)]
    return [others[at] for at in tried if look.guess(others[at], scenes[at], tuning).log_odds >= tuning.adopt_from]
