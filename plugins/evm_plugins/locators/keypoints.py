"""Matches regions between a view and the picture, and carries the view's sites by one robust affine fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from evm_platform.sdk import (
    Basis,
    Detector,
    Field,
    Locating,
    Locator,
    Matcher,
    Picture,
    PictureMatcher,
    Point,
    Sighting,
    State,
    View,
    named,
    spread,
)

FEWEST_INLIERS = 10
"""Any three matches fit an affine map, and a matcher that keeps neighbours together adds several by chance."""
MOST_ZOOM = 4
MOST_STRETCH = 2.5
NARROWEST_SPREAD = 0.015
"""Inliers on a line or in a clump leave the map undetermined. A share of the picture's side."""
NEAR = 0.1
"""A match has a vote on points within this share of the picture's side."""
PICTURES_TO_FIT = 50
"""For a matcher that learns: at most so many views, and as many other places."""


@dataclass(frozen=True)
class Fit:
    affine: np.ndarray
    points: np.ndarray
    """The matches' points in the view."""
    agrees: np.ndarray
    """Whether each is an inlier."""

    def carry(self, point: Point) -> Point:
        x, y = self.affine @ (*point, 1)
        return float(x), float(y)

    def confidence(self, point: Point | None, side: int) -> float:
        """The inliers speak for the scene. Tissue is not flat, so the matches near a point vote on the map there."""
        scene = 1 / (1 + (3 / int(self.agrees.sum())) ** 2)
        if point is None:
            return scene
        weights = np.exp(-0.5 * (np.linalg.norm(self.points - point, axis=1) / (NEAR * side)) ** 2)
        majority = weights @ np.where(self.agrees, 1, -1)
        return scene * float(1 + np.tanh(majority / 2)) / 2


class Keypoints(Locator):
    detector: Detector = named("sift", "Finds and describes regions.")
    matcher: Matcher = named("nndr", "Pairs them.")
    views: int = Field(default=3, ge=1, le=100, description="Try this many of the likeliest views.")
    tolerance: float = Field(default=0.015, gt=0, le=0.2, description="An inlier's error, over the picture's side.")
    least_confidence: float = Field(default=0.5, ge=0, le=1, description="Leave out sightings that are less sure.")

    def idle(self) -> dict[str, str]:
        if not isinstance(self.matcher, PictureMatcher):
            return {}
        unused = ["detector", *(f"detector.{name}" for name in self.detector.recipe())]
        return dict.fromkeys(unused, "this matcher takes whole pictures")

    def fit(self, views: Sequence[View], places: Sequence[Picture]) -> State:
        if not self.matcher.fits:
            return {}
        groups = [view.picture for view in views], places
        pictures = [group[position] for group in groups for position in spread(len(group), PICTURES_TO_FIT)]
        return self.matcher.fitted(pictures, self.detector).state

    def start(self, state: State, views: Sequence[View]) -> Locating:
        return self.model_copy(update={"matcher": self.matcher.with_state(state)}).locate if state else self.locate

    def locate(self, picture: Picture, views: Sequence[View]) -> list[Sighting]:
        best: dict[str, Sighting] = {}
        for view in views[: self.views]:
            for sighting in self._sightings(picture, view):
                if sighting.site not in best or sighting.confidence > best[sighting.site].confidence:
                    best[sighting.site] = sighting
        return [sighting for sighting in best.values() if sighting.confidence >= self.least_confidence]

    def _sightings(self, picture: Picture, view: View) -> list[Sighting]:
        side = max(picture.mask.shape)
        fit = _fit(*self._matched_points(view.picture, picture), self.tolerance * side, side)
        if fit is None:
            return []
        carried = [
            Sighting(
                site, None if point is None else fit.carry(point), fit.confidence(point, side), basis=Basis.PATTERN
            )
            for site, point in view.sites.items()
        ]
        return [sighting for sighting in carried if sighting.point is None or picture.contains(sighting.point)]

    def _matched_points(self, earlier: Picture, picture: Picture) -> tuple[np.ndarray, np.ndarray]:
        # Keeping the pixels beside their matches stops their id from being given to other pixels.
        _, pairs = picture.cached(
            f"{self.matcher.key} on {self.detector.key} from {id(earlier.rgb)}",
            lambda: (earlier.rgb, self.matcher.paired(earlier, picture, self.detector).surest_first()),
        )
        source, target = pairs.first, pairs.second
        # A point that was matched several times, or described at several angles, is one piece of evidence.
        once = np.intersect1d(_first_occurrences(source), _first_occurrences(target))
        return source[once], target[once]


def _first_occurrences(points: np.ndarray) -> np.ndarray:
    return np.unique(points.round(), axis=0, return_index=True)[1]


def _fit(source: np.ndarray, target: np.ndarray, tolerance: float, side: int) -> Fit | None:
    """The affine map that most matches agree on, unless no movement of a scope could cause it."""
    if len(source) < FEWEST_INLIERS:
        return None
    affine, agree = cv2.estimateAffine2D(source, target, ransacReprojThreshold=tolerance)
    if affine is None or agree.sum() < FEWEST_INLIERS or not np.isfinite(affine).all():
        return None
    fit = Fit(affine, source, agree.ravel() > 0)
    longest, shortest = np.linalg.svd(affine[:, :2], compute_uv=False)
    plausible = (
        np.linalg.det(affine[:, :2]) > 0
        and 1 / MOST_ZOOM <= shortest <= longest <= min(MOST_ZOOM, MOST_STRETCH * shortest)
        and np.linalg.eigvalsh(np.cov(source[fit.agrees].T))[0] >= (NARROWEST_SPREAD * side) ** 2
    )
    return fit if plausible else None
