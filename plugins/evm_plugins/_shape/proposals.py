"""Where a site may lie in a picture, from every rotation of the picture against a few zooms of a view."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evm_platform.sdk import Picture, View
from evm_plugins._alignment.detail import to_detail
from evm_plugins._shape.matches import coherent_matches
from evm_plugins._shape.similarity import MIDDLE, Similarity
from evm_plugins._shape.tokens import Tokens, tokens_of

CELLS, LAYERS = 20, (8,)
"""The eighth layer matches best across light and viewpoint."""
ROTATIONS = tuple(range(0, 360, 60))
ZOOMS = 1, 1.7, 0.6
"""Tokens match across about 30 degrees and a zoom of 1.4, so these reach any angle, and a zoom of 2.4 either way."""
WIDTH = 22


class Proposal(NamedTuple):
    site: str
    view: View
    similarity: Similarity
    """From the view to the picture, round the site."""
    point: complex
    score: float
    rotation: int


def site_in(view: View, site: str) -> complex:
    """A site that is a whole scene is taken to lie in the middle."""
    point = view.sites[site]
    return complex(*to_detail(view.picture, point)) if point else MIDDLE


def proposals(picture: Picture, site: str, views: Sequence[View], rotations: Sequence[int]) -> list[Proposal]:
    """The best first."""
    every = (proposal for view in views for proposal in _proposals(picture, site, view, rotations))
    return sorted(every, key=lambda proposal: -proposal.score)


def _proposals(picture: Picture, site: str, view: View, rotations: Sequence[int]) -> Iterator[Proposal]:
    here = site_in(view, site)
    for zoom in ZOOMS:
        zooming = _about(here, zoom)
        source = _kept_tokens(view.picture, zooming)
        for degrees in rotations:
            rotating = Similarity.taking(MIDDLE, MIDDLE, np.exp(1j * np.radians(degrees)))
            target = _kept_tokens(picture, rotating)
            if matches := coherent_matches(source.rows @ target.rows.T, source.points, target.points):
                between, near = matches.near(zooming(here), WIDTH)
                similarity = zooming.then(between).then(rotating.inverse())
                score = float(np.sqrt(near * matches.weights.sum()))
                yield Proposal(site, view, similarity, similarity(here), score, degrees)


def _about(site: complex, zoom: float) -> Similarity:
    """An enlargement shows the site as near its middle as the view's edges allow."""
    leeway = MIDDLE.real * max(1 - 1 / zoom, 0)
    offset = complex(*np.clip([(site - MIDDLE).real, (site - MIDDLE).imag], -leeway, leeway))
    return Similarity.taking(MIDDLE + offset, MIDDLE, zoom)


def _kept_tokens(picture: Picture, similarity: Similarity) -> Tokens:
    key = f"shape tokens {complex(similarity.factor):.3f} {complex(similarity.shift) + 0j:.1f}"
    return picture.cached(key, lambda: tokens_of(picture, similarity, CELLS, LAYERS))
