"""What a guide gives: the route through the earlier examination, and the way along it in each new frame."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from evm_platform.registry.plugin import Plugin

Move = Literal["advance", "withdraw", "near"]
Standing = Literal["no order", "lost", "on route"]
"""There is no order to follow, as in a stomach or in stills; or the position is not known; or it is."""


@dataclass(frozen=True)
class Route:
    """Positions are those of the scope's tip. They run from 0, the shallowest place, to 1, the deepest."""

    places: Mapping[int, float]
    """By the numbers of the key frames that lie on it."""
    sites: Mapping[str, float]
    """From where each site is best seen. A site that could not be placed is left out, and gets no cue."""
    approaches: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """For each site, a few key frames that lead up to it, shallowest first."""


@dataclass(frozen=True)
class Cue:
    """Which way to move the scope to reach a site that has no marker."""

    site: str
    move: Move
    arrow: float | None = None
    """For a site just outside the field: its direction from the middle, in degrees clockwise from up."""

    def __post_init__(self) -> None:
        if self.move not in get_args(Move):
            raise ValueError(f"a cue's move is one of {', '.join(get_args(Move))}")
        if self.arrow is not None:
            if not math.isfinite(self.arrow):
                raise ValueError("a cue's arrow is finite")
            object.__setattr__(self, "arrow", float(self.arrow) % 360)


@dataclass(frozen=True)
class Guidance:
    """Where the scope is in one frame. Only on the route has it a position and cues."""

    state: Standing
    position: float | None = None
    cues: tuple[Cue, ...] = ()
    """At most one for each site. A site about which the guide is in doubt has none."""
    passed: tuple[str, ...] = ()
    """In results, the sites that the scope has passed in the last few seconds, and that have not been seen yet."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "cues", tuple(self.cues))
        if self.state not in get_args(Standing):
            raise ValueError(f"guidance's state is one of {', '.join(get_args(Standing))}")
        if self.state != "on route":
            if self.position is not None or self.cues:
                raise ValueError("guidance has no position and no cues unless it is on the route")
        elif self.position is None or not 0 <= self.position <= 1:
            raise ValueError("guidance on the route has a position from 0 to 1")
        else:
            object.__setattr__(self, "position", float(self.position))


NO_ORDER, LOST = Guidance("no order"), Guidance("lost")


def checked_route(route: Route | None, frames: Collection[int], sites: Collection[str], author: Plugin) -> Route | None:
    if route is None:
        return None
    if not isinstance(route, Route):
        raise author.fault("must return a Route, or None, from route().")
    if not all(0 <= position <= 1 for position in (*route.places.values(), *route.sites.values())):
        raise author.fault("gave a position on the route that is not from 0 to 1.")
    named_frames = set(route.places).union(*route.approaches.values())
    if not (named_frames <= set(frames) and {*route.sites, *route.approaches} <= set(sites)):
        raise author.fault("put a key frame or a site on the route that it was not shown.")
    return route


def checked_guidance(guidance: Guidance, route: Route, author: Plugin) -> Guidance:
    if not isinstance(guidance, Guidance) or not all(isinstance(cue, Cue) for cue in guidance.cues):
        raise author.fault("must return Guidance, with Cue objects as its cues.")
    names = [cue.site for cue in guidance.cues]
    if len(set(names)) < len(names) or not set(names) <= route.sites.keys():
        raise author.fault("gave two cues for one site, or a cue for a site that is not on its route.")
    return guidance
