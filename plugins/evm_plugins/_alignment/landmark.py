"""Recognises a site by its look alone, for viewpoints too far apart for the fine pattern to align."""

from dataclasses import dataclass

import cv2
import numpy as np

from evm_plugins._alignment.detail import SIDE
from evm_plugins._alignment.patches import PatchMatch

SITE_WIDTH = 12
SURROUNDINGS_WIDTH = 25
SHARPNESS = 30


@dataclass(frozen=True)
class Landmark:
    point: np.ndarray | None
    excess: float
    """By how much the matches beat what the same patches find in other places, summed over the picture."""
    share: float
    """That excess as a share of all the likeness. It is small between stretches of wall that all look alike."""
    local_excess: float
    """The part that lies around the site in both pictures."""


def find_landmark(
    match: PatchMatch, site: np.ndarray | None, ordinary: np.ndarray, distinctive: np.ndarray
) -> Landmark:
    """`site` is a point of the view's detail image, or None for the whole scene. `ordinary` is for each match."""
    cells = round(len(match.centres) ** 0.5)
    excess = np.maximum(match.likeness - ordinary, 0)
    excess *= cv2.resize(distinctive, (cells, cells), interpolation=cv2.INTER_AREA).ravel()[match.in_view]
    total, share = float(excess.sum()), float(excess.sum() / (match.likeness.sum() + 1e-6))
    if site is None:
        return Landmark(None, total, share, total)
    point = _elect(match, site, cells)
    nearby = _near(match.centres[match.in_view], site, SURROUNDINGS_WIDTH)
    nearby *= _near(match.centres[match.in_picture], point, SURROUNDINGS_WIDTH)
    return Landmark(point, total, share, float(excess @ nearby))


def _elect(match: PatchMatch, site: np.ndarray, cells: int) -> np.ndarray:
    """Each patch at the site votes for where it is in the picture."""
    votes = np.exp(SHARPNESS * (match.cosines - match.cosines.max(axis=1, keepdims=True)))
    voters = _near(match.centres, site, SITE_WIDTH) * match.cosines.any(axis=1)
    tally = ((voters / votes.sum(axis=1)) @ votes).reshape(cells, cells)
    peak = match.centres[cv2.GaussianBlur(tally, (0, 0), 1, borderType=cv2.BORDER_CONSTANT).argmax()]
    around_peak = tally.ravel() * _near(match.centres, peak, SIDE / cells) + 1e-12
    return around_peak @ match.centres / around_peak.sum()


def _near(points: np.ndarray, centre: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((points - centre) ** 2).sum(axis=1) / width**2)
