"""A route as the named arrays that a baseline keeps. Sites go by tracking UID: they may be renamed or closed."""

from collections.abc import Sequence

import numpy as np

from evm_platform.baseline.sites import Site
from evm_platform.stages.guidance import Route
from evm_platform.stages.space import State

ROUTE = "route"
"""The name of its state."""


def route_as_state(route: Route, sites: Sequence[Site]) -> State:
    placed = [site for site in sites if site.name in route.sites]
    approaches = [(row, frame) for row, site in enumerate(placed) for frame in route.approaches.get(site.name, ())]
    return {
        "frames": np.array(list(route.places), np.int64),
        "positions": np.array(list(route.places.values()), float),
        "uids": np.frombuffer(" ".join(site.tracking_uid for site in placed).encode(), np.uint8),
        "sites": np.array([route.sites[site.name] for site in placed], float),
        "approaches": np.array(approaches, np.int64).reshape(-1, 2),
    }


def route_from_state(state: State, sites: Sequence[Site]) -> Route:
    stored = {uid: row for row, uid in enumerate(state["uids"].tobytes().decode().split())}
    rows = {site.name: stored[site.tracking_uid] for site in sites if site.tracking_uid in stored}
    owners, frames = state["approaches"].T
    return Route(
        places=dict(zip(state["frames"].tolist(), state["positions"].tolist(), strict=True)),
        sites={name: float(state["sites"][row]) for name, row in rows.items()},
        approaches={name: tuple(frames[owners == row].tolist()) for name, row in rows.items()},
    )
