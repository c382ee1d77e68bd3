"""Lays out the plot of a baseline's manifold: a dot for each frame, a label for each segment, a pin for each site."""

import math
from dataclasses import dataclass

import numpy as np

from evm_platform.base.arrays import spread
from evm_platform.baseline.model import NO_SEGMENT, Baseline

MOST_DOTS = 2000
SIZE = (900, 400)
MARGIN = 30
PIN_WIDTH = 16
"""A pin that would hide another stands this far beside it."""


@dataclass(frozen=True)
class SegmentDots:
    number: int
    dots: list[list[int]]
    label: list[int]


@dataclass(frozen=True)
class ManifoldPlot:
    segments: list[SegmentDots]
    pins: dict[int, list[int]]
    """By each site's index."""
    size: tuple[int, int] = SIZE


def plot_manifold(baseline: Baseline) -> ManifoldPlot | None:
    """None if no frame is informative."""
    placed = np.flatnonzero(baseline.frames.segment != NO_SEGMENT)
    if not len(placed):
        return None
    positions, segments = baseline.frames.position[placed].astype(float), baseline.frames.segment[placed]
    centred = positions - (positions.min(axis=0) + positions.max(axis=0)) / 2
    shares = centred / np.maximum(np.ptp(positions, axis=0), 1e-12)
    points = (shares * np.subtract(SIZE, 2 * MARGIN) + np.divide(SIZE, 2)).round().astype(int)

    groups = []
    for number in np.unique(segments).tolist():
        members = points[segments == number]
        middle = members[np.linalg.norm(members - members.mean(axis=0), axis=1).argmin()]
        shown = members[spread(len(members), 1 + MOST_DOTS * len(members) // len(points))]
        groups.append(SegmentDots(number, shown.tolist(), middle.tolist()))
    pins: dict[int, list[int]] = {}
    for index, site in enumerate(baseline.sites):
        if site.marks:
            # A mark in an uninformative frame has no dot of its own, and takes that of the nearest frame.
            x, y = points[np.abs(placed + 1 - site.marks[0].frame).argmin()].tolist()
            step = PIN_WIDTH if x < SIZE[0] / 2 else -PIN_WIDTH
            while any(math.dist((x, y), other) < PIN_WIDTH for other in pins.values()):
                x += step
            pins[index] = [x, y]
    return ManifoldPlot(groups, pins)
