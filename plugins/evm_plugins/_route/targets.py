"""Where each site lies on the chart, and which way it is from the scope."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evm_platform.sdk import Move, Picture, View, spread
from evm_plugins._alignment.detail import from_detail, to_detail
from evm_plugins._route.chart import Chart
from evm_plugins._route.pose import MIDDLE, Pose, find_pose
from evm_plugins._route.tuning import Cueing, Unrolling

VIEWS_A_SITE = 5


class Target(NamedTuple):
    depth: float
    angle: float | None
    """None for a whole scene, and for a site that was never seen together with the lumen."""


def find_targets(chart: Chart, views: Sequence[View], unrolling: Unrolling, tuning: Cueing) -> dict[str, Target]:
    """A site that was seen only away from the route is left out."""
    targets = {}
    for site in dict.fromkeys(site for view in views for site in view.sites):
        own = [view for view in views if site in view.sites]
        if target := _on_the_wall(chart, site, own, unrolling, tuning) or _by_the_time(chart, own, tuning):
            targets[site] = target
    return targets


def _on_the_wall(chart: Chart, site: str, views: list[View], unrolling: Unrolling, tuning: Cueing) -> Target | None:
    """A marked frame is seldom on the chart, but a key frame of the same moment usually is."""
    charted = []
    for view in views:
        apart = np.abs(chart.times - view.picture.moment.time)
        if (point := view.sites[site]) and apart.min() <= tuning.same_moment:
            charted.append((view.picture, point, apart.argmin()))
    estimates = []
    for picture, point, row in (charted[index] for index in spread(len(charted), VIEWS_A_SITE)):
        if pose := find_pose(picture, unrolling):
            angle, ahead = pose.to_wall(to_detail(picture, point))
            if ahead < tuning.furthest_view:
                estimates.append((chart.depths[row] + ahead, chart.turns[row] + angle))
    if not estimates:
        return None
    depths, angles = np.transpose(estimates)
    return Target(float(np.median(depths)), float(np.angle(np.exp(1j * angles).sum())))


def _by_the_time(chart: Chart, views: list[View], tuning: Cueing) -> Target | None:
    """The scope turned to the wall, and came back to the lumen at about the depth at which it had left."""
    depths = []
    for view in views:
        time = view.picture.moment.time
        around = [np.searchsorted(chart.times, time, "right") - 1, np.searchsorted(chart.times, time)]
        if around[0] < 0 or around[1] == len(chart.times):
            continue
        if np.ptp(chart.times[around]) <= tuning.detour and np.ptp(chart.depths[around]) <= tuning.near:
            depths.append(chart.depths[around].mean())
    return Target(float(np.median(depths)) + tuning.best_seen, None) if depths else None


def move_towards(ahead: float, doubt: float, tuning: Cueing) -> Move | None:
    """None if the site may well lie where another cue is right."""
    excess = max(doubt - tuning.leeway, 0)
    if ahead - excess >= tuning.near:
        return "advance"
    if ahead + excess <= tuning.passed:
        return "withdraw"
    return "near" if tuning.passed < ahead - excess and ahead + excess < tuning.near else None


def arrow(picture: Picture, pose: Pose, angle: float, ahead: float, tuning: Cueing) -> float | None:
    """Degrees clockwise from up to a place on the wall, if it lies just outside the field."""
    point = pose.to_picture(np.array(angle), np.array(ahead))
    if picture.contains(from_detail(picture, point)) or np.linalg.norm(point - MIDDLE) > tuning.reach * MIDDLE:
        return None
    return math.degrees(math.atan2(point[0] - MIDDLE, MIDDLE - point[1]))
