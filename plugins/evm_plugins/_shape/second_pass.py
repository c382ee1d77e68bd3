"""Warps a view as a proposal says, describes it again, and matches it again, more finely."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._alignment.warp import Warp
from evm_plugins._shape.matches import coherent_matches
from evm_plugins._shape.proposals import Proposal
from evm_plugins._shape.similarity import Similarity, as_xy
from evm_plugins._shape.tokens import tokens_of

CELLS, LAYERS = 24, (5, 8)
"""The fifth layer helps to tell one patient's tissue from another's."""
SITE_WIDTH = 14
REACH, OUTLIER = 25, 14
MATCHES_IN_A_WEIGHT = 3
"""A good match weighs about a third."""
LANDING, ELSEWHERE = 10, 20


class ShapeMatch(NamedTuple):
    point: complex
    factor: complex
    """The zoom and rotation at the site."""
    warp: Warp
    """From the view to the picture."""
    near: float
    matches: float
    margin: float


def second_pass(picture: Picture, proposal: Proposal) -> ShapeMatch | None:
    first = proposal.similarity
    source = tokens_of(proposal.view.picture, first, CELLS, LAYERS)
    target = picture.cached("shape tokens", lambda: tokens_of(picture, Similarity(), CELLS, LAYERS))
    cosines = source.rows @ target.rows.T
    if not (matches := coherent_matches(cosines, source.points, target.points)):
        return None
    second, near = matches.near(proposal.point, SITE_WIDTH)
    weights = MATCHES_IN_A_WEIGHT * matches.weights
    warp = Warp(as_xy(matches.source), as_xy(matches.target), weights, REACH, second.matrix())
    warp = warp.robust(np.ones(len(weights)), OUTLIER)
    landings = warp(as_xy(source.points)) @ (1, 1j)
    both = first.then(second)
    from_view = replace(
        warp, source=as_xy(first.inverse()(matches.source)), reach=REACH / abs(first.factor), overall=both.matrix()
    )
    margin = _margin(cosines, np.abs(landings[:, None] - target.points))
    return ShapeMatch(second(proposal.point), both.factor, from_view, near, float(matches.weights.sum()), margin)


def _margin(cosines: np.ndarray, distances: np.ndarray) -> float:
    """`distances` are from where each of the view's patches lands to each of the picture's."""
    landed = distances.min(axis=1) < LANDING
    there = cosines.max(axis=1, where=distances < LANDING, initial=0)
    elsewhere = cosines.max(axis=1, where=distances > ELSEWHERE, initial=0)
    return float((there - elsewhere)[landed].mean()) if landed.any() else -1
