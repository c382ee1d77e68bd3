"""Small helpers for arrays."""

from collections.abc import Sequence

import numpy as np

Descriptions = np.ndarray
"""One description along the first axis for each frame. Where shapes differ, a one-dimensional array of arrays."""


def stack(descriptions: Sequence[np.ndarray]) -> Descriptions:
    """Join descriptions along a new first axis, or as an array of arrays if their shapes differ."""
    if len({description.shape for description in descriptions}) == 1:
        return np.stack(descriptions)
    ragged = np.empty(len(descriptions), object)
    for position, description in enumerate(descriptions):
        ragged[position] = description
    return ragged


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` indices, evenly spaced over `count` items."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
