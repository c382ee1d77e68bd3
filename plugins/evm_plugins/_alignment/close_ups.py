"""Enlarged copies of a site's views. Patches match across a zoom of about 1.5, and a scope comes closer than that."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np

from evm_platform.sdk import Kernel, Picture, State, View, spread

ZOOM = 2
FOR_A_SITE = 3
IN_MEMORY = 24


def describe_close_ups(views: Sequence[View], patches: Kernel) -> State:
    def described(view: View, site: str) -> np.ndarray:
        key = f"close-up {view.sites[site]} {patches.key}"
        return view.picture.cached(key, lambda: _close_up(view, site).picture.describe(patches))

    return {f"close-up.{number}": described(*each) for number, each in enumerate(_chosen(views))}


class CloseUps:
    """From the state that `describe_close_ups` made of the same views."""

    def __init__(self, state: State, views: Sequence[View], patches: Kernel) -> None:
        chosen = list(_chosen(views)) if state else []
        self._sites = [site for _, site in chosen]

        @lru_cache(IN_MEMORY)
        def described(number: int) -> View:
            view = _close_up(*chosen[number])
            view.picture.memo[patches.key] = state[f"close-up.{number}"]
            return view

        self._described = described

    def of(self, sites: Collection[str]) -> list[View]:
        return [self._described(number) for number, site in enumerate(self._sites) if site in sites]


def _chosen(views: Sequence[View]) -> Iterator[tuple[View, str]]:
    for site in dict.fromkeys(site for view in views for site, point in view.sites.items() if point):
        own = [view for view in views if view.sites.get(site)]
        for position in spread(len(own), FOR_A_SITE):
            yield own[position], site


def _close_up(view: View, site: str) -> View:
    """The site stays where it is in the picture, so the copy shows nothing that lay outside."""
    point = view.sites[site]
    assert point is not None
    affine = cv2.getRotationMatrix2D(point, 0, ZOOM)

    def load() -> tuple[np.ndarray, np.ndarray]:
        picture = view.picture
        size = picture.mask.shape[::-1]
        mask = cv2.warpAffine(picture.mask.view(np.uint8) * np.uint8(255), affine, size) == 255
        return cv2.warpAffine(picture.rgb, affine, size) * mask[..., None], mask

    return View(Picture(load, view.picture.moment), {site: point})
