"""A guide: takes the earlier examination to be one steady withdrawal, and finds the most similar key frame."""

from collections.abc import Sequence

import numpy as np

from evm_platform.sdk import Cue, Field, Guidance, Guide, Guiding, Move, Picture, Route, Sighting, State, View


class MyGuide(Guide):
    likeness: float = Field(default=0.8, ge=0, le=1, description="With less correlation, the position is lost.")
    near: float = Field(default=0.15, ge=0, le=1, description="A site within this share of the route is near.")

    def fit(self, places: Sequence[Picture]) -> State:
        """Called once for the examination. Return all that you learn, as numeric arrays."""
        video = [place for place in places if not place.moment.still]
        return {
            "frames": np.array([place.moment.number for place in video], int),
            "patterns": np.array([_pattern(place) for place in video]),
            "positions": np.linspace(1, 0, len(video)),
        }

    def route(self, state: State, views: Sequence[View], places: Sequence[Picture]) -> Route | None:
        """Called whenever the sites change."""
        positions = dict(zip(state["frames"].tolist(), state["positions"].tolist(), strict=True))
        on_route = [view for view in views if view.picture.moment.number in positions]
        sites = {site: positions[view.picture.moment.number] for view in on_route for site in view.marked}
        return Route(positions, sites) if len(positions) > 1 else None

    def start(self, state: State, route: Route, views: Sequence[View], places: Sequence[Picture]) -> Guiding:
        """Called for each later examination. Keep what you remember here, never on `self`."""

        def guide(picture: Picture, informative: bool, looked: bool, markers: Sequence[Sighting]) -> Guidance:
            likeness = state["patterns"] @ _pattern(picture)
            if not informative or likeness.max() < self.likeness:
                return Guidance("lost")
            here = state["positions"][likeness.argmax()]
            cues = tuple(Cue(site, self._move(there - here)) for site, there in route.sites.items())
            return Guidance("on route", here, cues)

        return guide

    def _move(self, ahead: float) -> Move:
        return "near" if abs(ahead) < self.near else "advance" if ahead > 0 else "withdraw"


def _pattern(picture: Picture) -> np.ndarray:
    """Opposite sides are subtracted, since the lumen and the lighting are alike in every place."""
    grey = picture.thumbnail(32)
    pattern = (grey - grey[::-1, ::-1]).ravel()
    return pattern / (np.linalg.norm(pattern) + 1e-6)
