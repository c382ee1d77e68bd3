"""Turns evidence into confidence. Each curve is one half a little above the most that wrong matches reach."""

import math

from evm_plugins._alignment.landmark import Landmark

SURE = 0.9
DIMMEST = 0.35
"""Tissue with less than this share of the median light is far down the lumen, where no point can be placed."""


def same_place(evidence: float) -> float:
    """Aligning unrelated tissue gives 3.5 standard errors, and about 6 once in a thousand times."""
    return _rising(evidence, 7, 0.5)


def site_confirmed(evidence: float, lighting: float) -> float:
    """Given the place, whether the alignment holds around the site."""
    return _rising(evidence, 2.7, 0.5) * _rising(lighting, DIMMEST, 0.02)


def by_look(landmark: Landmark, still: bool) -> float:
    """Never SURE, since no pattern confirms it. Video needs more: it offers many chances both to err and to align."""
    strictness = 1 if still else 1.5
    return (SURE - 0.01) * min(
        _rising(landmark.excess / strictness, 4.8, 0.5),
        _rising(landmark.share / strictness, 0.105, 0.008),
        _rising(landmark.local_excess / strictness, 0.15, 0.04),
    )


def _rising(value: float, even: float, scale: float) -> float:
    """A logistic curve."""
    return 0.5 + 0.5 * math.tanh((value - even) / (2 * scale))
