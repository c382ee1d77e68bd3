"""Whether matched patches lie round a point of a picture as they lie round the site in a view."""

import numpy as np

from evm_plugins._tuning import Looking

ZOOMS = 0.35, 3
SHORTEST_LEVER = 14
"""A match nearer than one patch to the site says nothing about turn and zoom."""


def arrangement(from_site: np.ndarray, from_point: np.ndarray, tuning: Looking) -> float:
    """The log of how many matches fit one turn and zoom, given each one's offset in the view and in the picture.

    With the site pinned to the point, a single match fixes that map, so each is tried.
    """
    before, after = from_site @ (1, 1j), from_point @ (1, 1j)
    levers = np.abs(before) > SHORTEST_LEVER
    maps = after[levers] / before[levers]
    maps = maps[(np.abs(maps) > ZOOMS[0]) & (np.abs(maps) < ZOOMS[1])]
    errors = np.abs(after - maps[:, None] * before) / (tuning.slack + tuning.stretch * np.abs(after))
    return float(np.log1p(np.maximum(1 - errors**2, 0).sum(axis=1).max(initial=0)))
