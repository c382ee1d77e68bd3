"""Carries a site through an alignment, and says how far the point can be trusted."""

import math
from typing import NamedTuple

import numpy as np

from evm_platform.sdk import Picture, Point, Sighting, View
from evm_plugins._alignment.detail import from_detail, lighting_at, pixels_of, to_detail
from evm_plugins._alignment.refine import Alignment
from evm_plugins._tuning import Aligning, Placing, Weights

AMPLE_EVIDENCE = 6
"""More standard errors than this say no more about where exactly the point lies."""


class Support(NamedTuple):
    """What speaks for one point. `Weights` describes each."""

    place: float
    evidence: float
    gap: float
    lighting: float
    zoom: float

    def weighed(self, weights: Weights) -> float:
        return weights.constant + sum(getattr(weights, name) * value for name, value in self._asdict().items())


def probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)


def same_place(alignment: Alignment, tuning: Aligning) -> float:
    """Aligning unrelated tissue gives 3.5 standard errors, and about 6 once in a thousand times."""
    return probability(tuning.slope * (alignment.place_evidence - tuning.even))


def carried(
    alignment: Alignment, view: View, point: Point, picture: Picture, tuning: Aligning
) -> tuple[Point, Support]:
    here, warp = to_detail(view.picture, point), alignment.warp
    there = alignment.settle(here, tuning.settle_correlation)
    support = Support(
        place=math.log(max(alignment.place_evidence, 1)),
        evidence=min(alignment.evidence_around(here, tuning.site_width), AMPLE_EVIDENCE),
        gap=math.log(max(warp.gap(here), tuning.own_width)),
        lighting=math.log(np.clip(lighting_at(picture, there), 0.05, 1)),
        zoom=math.log(np.clip(warp.zoom(here), 0.1, 10)),
    )
    return from_detail(picture, there), support


def sightings(
    alignment: Alignment, view: View, picture: Picture, aligning: Aligning, placing: Placing
) -> list[Sighting]:
    """Of all the view's sites, however weak."""
    place, found = same_place(alignment, aligning), []
    for site, point in view.sites.items():
        if point is None:
            found.append(Sighting(site, None, place, view))
            continue
        there, support = carried(alignment, view, point, picture, aligning)
        confidence = place * probability(support.weighed(placing.odds))
        if math.exp(support.lighting) < placing.dimmest:
            confidence /= 3
        own_evidence = alignment.evidence_around(to_detail(view.picture, point), aligning.own_width)
        found.append(
            Sighting(
                site,
                there,
                confidence,
                view,
                zoom=math.exp(support.zoom),
                radius=pixels_of(picture, math.hypot(math.exp(support.weighed(placing.radius)), placing.view_error)),
                basis="pattern" if own_evidence >= aligning.own_evidence else "surroundings",
            )
        )
    return found
