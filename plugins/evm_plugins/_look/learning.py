"""Learns a site's look from its views, and how far that look can be trusted in this examination."""

from collections.abc import Sequence

import numpy as np

from evm_platform.sdk import Kernel, Picture, View, spread
from evm_plugins._look.appearance import Appearance, Example
from evm_plugins._look.detector import effort, fit_detector
from evm_plugins._look.scenes import Scenes, scenes_of
from evm_plugins._look.spots import contrast, spot, under_an_instrument
from evm_plugins._tuning import Looking
from evm_plugins.kernels._dino import in_field

FEWEST_ELSEWHERE = 10


def learn(
    site: str, views: Sequence[View], places: Sequence[Picture], scene: Kernel, tuning: Looking
) -> Appearance | None:
    """None for a site that does not stand out from the mucosa around it."""
    own = [view for view in views if view.sites.get(site)]
    teachers = _teachers(site, own, tuning.teachers)
    if not teachers or (standing_out := _standing_out(teachers, tuning)) <= tuning.plain:
        return None
    pictures, shown = [each.picture for each in teachers], [view.picture for view in own]
    scenes = Scenes.of(scenes_of(shown, scene), pictures)

    def closeness(others: list[Picture]) -> np.ndarray:
        return scenes.closeness(scenes_of(others, scene)) if others else np.zeros(0)

    elsewhere = closeness(_elsewhere(own, places, tuning.elsewhere))
    rest = np.concatenate([elsewhere, closeness(_stills_of_others(site, views))])
    if standing_out < tuning.striking and len(rest) and np.median(rest) > tuning.monotonous:
        return None

    turned = [teacher.turned(quarters) for teacher in teachers for quarters in range(4)]
    detector = fit_detector(turned, tuning)
    if effort(detector) > tuning.most_effort:
        return None
    return Appearance(
        scenes=scenes.knowing(scenes_of(shown + [each.picture for each in turned], scene)),
        bar=np.array(_bar(elsewhere, tuning)),
        detector=detector,
        spots=np.stack([spot(*each, tuning.width) for each in turned]),
        samples=np.array([position for position, view in enumerate(own) if _is_uncovered(Example.of(view, site))]),
    )


def _teachers(site: str, own: list[View], most: int) -> list[Example]:
    """Marked views first: a person chose those, and put the point on the middle of the lesion."""
    teachers: list[Example] = []
    for marked in (True, False):
        group = [view for view in own if (site in view.marked) == marked]
        chosen = (Example.of(group[position], site) for position in spread(len(group), most - len(teachers)))
        teachers += filter(_is_uncovered, chosen)
    return teachers


def _is_uncovered(example: Example) -> bool:
    return bool(in_field(example.picture).any()) and not under_an_instrument(*example)


def _standing_out(teachers: list[Example], tuning: Looking) -> float:
    """The median contrast of three teachers. The third is not needed once two are plain."""
    contrasts = [contrast(*each) for each in teachers[:2]]
    if max(contrasts) > tuning.plain:
        contrasts += [contrast(*each) for each in teachers[2:3]]
    return float(np.median(contrasts))


def _elsewhere(own: list[View], places: Sequence[Picture], seconds: float) -> list[Picture]:
    """Key frames of video that were taken long enough before or after the site's views to show other places.

    An examination that gave it no view may show it anywhere.
    """
    times = np.array([view.picture.moment.time for view in own])
    examinations = {view.picture.moment.examination for view in own}
    filmed = [place for place in places if place.moment.examination in examinations and not place.moment.still]
    return [place for place in filmed if np.abs(times - place.moment.time).min() >= seconds]


def _stills_of_others(site: str, views: Sequence[View]) -> list[Picture]:
    return [view.picture for view in views if view.picture.moment.still and site not in view.sites]


def _bar(elsewhere: np.ndarray, tuning: Looking) -> float:
    """Where much of the examination resembles the site's scene, as along an oesophagus, a likeness says little."""
    if len(elsewhere) < FEWEST_ELSEWHERE:
        return 0.0
    return float(np.quantile(elsewhere, tuning.elsewhere_share)) + tuning.elsewhere_margin
