"""Carries a site through an alignment of the fine pattern, and says how far the point can be trusted."""

import math

import numpy as np

from evm_platform.sdk import Basis, Picture, Point, Sighting, View
from evm_plugins._alignment.detail import from_detail, lighting_at, pixels_of, to_detail
from evm_plugins._alignment.refine import Alignment
from evm_plugins._evidence import PATTERN_ODDS, PATTERN_RADIUS, PatternEvidence, probability

PLACE_MIDPOINT, PLACE_SLOPE = 7, 2
"""In standard errors of correlation. Aligning unrelated tissue gives 3.5, and about 6 once in a thousand times."""
AMPLE_EVIDENCE = 6
"""More standard errors than this say no more about where exactly the point lies."""
SURROUNDINGS_WIDTH, SITE_WIDTH = 26, 12
CONFIRMING = 1.5
"""Standard errors from which the site's own pattern confirms it."""
MARK_ERROR = 4.5
"""Added to every radius, in squares: a mark is not exact either."""
DIMMEST = 0.35
"""With less of the median light, tissue is too far down the lumen for a marker."""


def same_place(alignment: Alignment) -> float:
    return probability(PLACE_SLOPE * (alignment.place_evidence - PLACE_MIDPOINT))


def carried(alignment: Alignment, view: View, point: Point, picture: Picture) -> tuple[Point, PatternEvidence]:
    here, warp = to_detail(view.picture, point), alignment.warp
    there = alignment.settle(here)
    evidence = PatternEvidence(
        place=math.log(max(alignment.place_evidence, 1)),
        around=min(alignment.evidence_around(here, SURROUNDINGS_WIDTH), AMPLE_EVIDENCE),
        gap=math.log(max(warp.gap(here), SITE_WIDTH)),
        lighting=math.log(np.clip(lighting_at(picture, there), 0.05, 1)),
        zoom=math.log(np.clip(warp.zoom(here), 0.1, 10)),
    )
    return from_detail(picture, there), evidence


def sightings(alignment: Alignment, view: View, picture: Picture, confirming: float = CONFIRMING) -> list[Sighting]:
    """Of all the view's sites, however weak. Empty unless the two show the same place."""
    place, found = same_place(alignment), []
    for site, point in view.sites.items() if place >= 0.5 else ():
        if point is None:
            found.append(Sighting(site, None, place, view, basis=Basis.PATTERN))
            continue
        there, evidence = carried(alignment, view, point, picture)
        confidence = place * probability(PATTERN_ODDS(evidence))
        if math.exp(evidence.lighting) < DIMMEST:
            confidence /= 3
        radius = math.hypot(math.exp(PATTERN_RADIUS(evidence)), MARK_ERROR)
        confirmed = alignment.evidence_around(to_detail(view.picture, point), SITE_WIDTH) >= confirming
        found.append(
            Sighting(
                site,
                there,
                confidence,
                view,
                zoom=math.exp(evidence.zoom),
                radius=pixels_of(picture, radius),
                basis=Basis.PATTERN if confirmed else Basis.SURROUNDINGS,
            )
        )
    return found
