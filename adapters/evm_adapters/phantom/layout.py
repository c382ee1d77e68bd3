"""Where on the wall the sites lie, and where the scope stops to look at them."""

from typing import Literal

import numpy as np

from evm_adapters.phantom.camera import LEAD_IN, Stop

Layout = Literal["line", "ring", "cluster"]

FIRST_DEPTH = LEAD_IN + 1.5
SPACING = 2.2
GROUP = 4
CLUSTER_RADIUS = 0.4


def plan_places(random: np.random.Generator, sites: int, layout: Layout) -> np.ndarray:
    """Each site's angle and depth."""
    group, member = np.divmod(np.arange(sites), 1 if layout == "line" else GROUP)
    angles = random.uniform(0, 2 * np.pi, sites)[group]
    depths = FIRST_DEPTH + SPACING * group
    quarters = member * 2 * np.pi / GROUP
    if layout == "ring":
        angles = angles + quarters
    if layout == "cluster":
        bearings = angles + quarters
        angles, depths = angles + CLUSTER_RADIUS * np.cos(bearings), depths + CLUSTER_RADIUS * np.sin(bearings)
    return np.column_stack([angles % (2 * np.pi), depths])


def plan_stops(places: np.ndarray, girths: list[float], layout: Layout, distance: float) -> list[Stop]:
    """One stop for each group. From close by a group does not fit the view, and each site has its own."""
    size = 1 if layout == "line" or distance < 1 else GROUP
    stops = []
    for first in range(0, len(places), size):
        angles, depths = places[first : first + size].T
        angle = angles[0] if size == 1 else np.angle(np.exp(1j * angles).sum())
        all_round = layout == "ring" and len(angles) > 1
        sites = range(first, first + len(angles))
        stops.append(Stop(None if all_round else angle, depths.mean(), sites, girths[first]))
    return stops
