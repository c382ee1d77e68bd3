"""From the evidence for a point to the probability that it is the site: a logistic regression.

scripts/calibrate.py fits the weights for the pattern, and benchmarks/shape_odds.py those for the shape.
Lengths are in pixels of the detail image.
"""

import math
from typing import NamedTuple

import numpy as np

SURE = 0.9
"""A sighting with this confidence needs no second view."""


class PatternEvidence(NamedTuple):
    """For a point that an alignment of the fine pattern has carried."""

    place: float
    """The log standard errors of correlation over the whole view."""
    around: float
    """The standard errors of correlation round the site."""
    gap: float
    """The log distance from the site to the blocks that were matched."""
    lighting: float
    """The log share of the median light at the site."""
    zoom: float
    """The log least stretch of the map at the site."""


class ShapeEvidence(NamedTuple):
    """For a point that matches by shape have carried."""

    near: float = 0
    """The log weight of the matches round the site that follow one similarity."""
    margin: float = 0
    """By how much a patch is more like the one where it lands than like the best one elsewhere, on average."""
    correlation: float = 0
    """Of the two pictures' coarse detail, once aligned."""
    pattern: float = 0
    """The standard errors of correlation of their fine pattern."""
    clean_detail: float = 0
    """How far both pictures' detail is structure and not noise. Such detail aligns, if it is the same tissue."""
    rotation: float = 0
    """Radians, up to a right angle. Endoscopists hold the scope much the same way each time."""
    this_view: float = 0
    """The log summed score of the view's proposals that give this point."""
    other_views: float = 0
    """The same for the best such proposal of each other view."""
    resemblance: float = 0
    """How well the patches at the site and at the point, in colour, find their like in the other picture."""
    mirror_proposal: float = 0
    mirror_matches: float = 0
    """The score of the best proposal for the view's mirror image, and the weight of that one's matches.

    A mirror image is the same kind of place in another person, so these say what anatomy alone would give.
    """


class Regression(NamedTuple):
    constant: float
    weights: tuple[float, ...]

    def __call__(self, evidence: tuple[float, ...]) -> float:
        return self.constant + float(np.dot(self.weights, evidence))


PATTERN_ODDS = Regression(13.10, PatternEvidence(place=1.86, around=0.30, gap=-4.95, lighting=1.87, zoom=-1.52))
PATTERN_RADIUS = Regression(-1.05, PatternEvidence(place=-0.40, around=-0.25, gap=1.59, lighting=-0.09, zoom=0.54))
OUTLINE_ODDS = Regression(
    7.48,
    ShapeEvidence(
        near=1.41,
        margin=49.12,
        correlation=5.18,
        pattern=0.80,
        clean_detail=-1.88,
        rotation=-1.12,
        this_view=2.23,
        mirror_proposal=-1.60,
        mirror_matches=-0.17,
    ),
)
LESION_ODDS = Regression(
    -22.14, ShapeEvidence(other_views=3.59, resemblance=47.30, mirror_proposal=-1.86, mirror_matches=-0.61)
)


def shape_odds(evidence: ShapeEvidence) -> float:
    """Log odds. Flat mucosa keeps its outlines in any light, and a raised lesion its appearance from any side."""
    return float(np.logaddexp(OUTLINE_ODDS(evidence), LESION_ODDS(evidence)))


def probability(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
