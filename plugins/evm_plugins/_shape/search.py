"""Looks for one site by shape: the best proposal, a second pass, the evidence, and from that a sighting."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from evm_platform.sdk import Basis, Kernel, Picture, Sighting, View
from evm_plugins._alignment import placing
from evm_plugins._alignment.detail import from_detail, pixels_of
from evm_plugins._alignment.refine import Alignment, refine
from evm_plugins._evidence import ShapeEvidence, probability, shape_odds
from evm_plugins._shape.likeness import clean_detail, coarse_correlation, resemblance
from evm_plugins._shape.proposals import ROTATIONS, Proposal, proposals, site_in
from evm_plugins._shape.second_pass import ShapeMatch, second_pass
from evm_plugins._shape.similarity import as_xy

LEAST_SCORE = 0.35
"""A proposal with less gets no second pass."""
WORTH_A_MIRROR = 0.5
"""The mirror image can only lower a confidence, so it is not searched for below this."""
FAINT = 0.01
"""The most confidence that a proposal alone gives. It serves to rank the frames of a site not seen."""
PATTERN_RANGE = 3, 10
SAME_POINT, LESION_WIDTH, RADIUS = 16, 20, 12


class Mirror(NamedTuple):
    """What the view's mirror image scores. The defaults stand in where it is not searched for."""

    proposal: float = 0.7
    matches: float = 3


class Candidate(NamedTuple):
    proposal: Proposal
    match: ShapeMatch
    alignment: Alignment | None
    evidence: ShapeEvidence

    def against(self, mirror: Mirror) -> ShapeEvidence:
        return self.evidence._replace(mirror_proposal=mirror.proposal, mirror_matches=mirror.matches)


class Result(NamedTuple):
    sighting: Sighting
    rotation: int
    """That of the picture, at which it was found."""
    mirror: Mirror | None = None


@dataclass(frozen=True)
class ShapeSearch:
    patches: Kernel
    attempts: int
    """So many of a site's views make proposals. The others only count for its resemblance."""

    def __call__(
        self,
        picture: Picture,
        site: str,
        views: Sequence[View],
        rotations: Sequence[int] = ROTATIONS,
        mirror: Mirror | None = None,
    ) -> Result | None:
        """However weak, unless nothing matches at all. The views come likeliest first.

        `mirror` is that of a moment ago, which saves a search.
        """
        if not (proposed := proposals(picture, site, views[: self.attempts], rotations)):
            return None
        best = proposed[0]
        faint = _at(picture, best, best.point, FAINT * best.score / (1 + best.score))
        if not (found := self.candidate(picture, proposed, views)):
            return Result(faint, best.rotation)
        if not mirror and probability(shape_odds(found.evidence)) >= WORTH_A_MIRROR:
            mirror = mirror_of(picture, found)
        confidence = probability(shape_odds(found.against(mirror or Mirror())))
        return Result(_sighting(picture, found, max(confidence, faint.confidence)), best.rotation, mirror)

    def candidate(self, picture: Picture, proposed: Sequence[Proposal], views: Sequence[View]) -> Candidate | None:
        """From the best proposal, with all the evidence but the mirror image's."""
        best = proposed[0]
        if best.score < LEAST_SCORE or not (match := second_pass(picture, best)):
            return None
        earlier = best.view.picture
        alignment = refine(earlier, picture, match.warp)
        agreeing = [each for each in proposed if abs(each.point - match.point) < SAME_POINT]
        scores = [[each.score for each in agreeing if each.view is view] for view in views if view is not best.view]
        evidence = ShapeEvidence(
            near=_log(match.near),
            margin=match.margin,
            correlation=coarse_correlation(earlier, picture, match.warp),
            pattern=float(np.clip(alignment.place_evidence if alignment else 0, *PATTERN_RANGE)),
            clean_detail=min(clean_detail(earlier), clean_detail(picture)),
            rotation=min(abs(cmath.phase(match.factor)), math.pi / 2),
            this_view=_log(sum(each.score for each in agreeing if each.view is best.view)),
            other_views=_log(sum(max(of_view, default=0) for of_view in scores)),
            resemblance=max(self._resemblance(picture, match.point, view, best.site) for view in views),
        )
        return Candidate(best, match, alignment, evidence)

    def _resemblance(self, picture: Picture, point: complex, view: View, site: str) -> float:
        forth = resemblance(view.picture, site_in(view, site), picture, self.patches, LESION_WIDTH)
        back = resemblance(picture, point, view.picture, self.patches, LESION_WIDTH)
        return (forth + back) / 2


def mirror_of(picture: Picture, found: Candidate) -> Mirror:
    site = found.proposal.site
    if not (proposed := proposals(picture, site, [_mirrored(found.proposal.view, site)], ROTATIONS)):
        return Mirror(0, 0)
    match = second_pass(picture, proposed[0])
    return Mirror(proposed[0].score, match.matches if match else 0)


def by_pattern(picture: Picture, found: Candidate) -> Sighting | None:
    """Where the fine pattern puts the site, if it aligns."""
    aligned = placing.sightings(found.alignment, found.proposal.view, picture) if found.alignment else []
    return next((each for each in aligned if each.site == found.proposal.site and each.confidence >= 0.5), None)


def _sighting(picture: Picture, found: Candidate, confidence: float) -> Sighting:
    # A search through so many rotations and zooms can chance on a pattern, so that only sharpens and confirms.
    if confidence >= 0.5 and (aligned := by_pattern(picture, found)):
        return replace(aligned, confidence=max(aligned.confidence, confidence))
    return _at(picture, found.proposal, found.match.point, confidence, abs(found.match.factor))


def _log(weight: float) -> float:
    """Where there are hardly any matches, fewer still say nothing more."""
    return math.log(weight + 0.5)


def _mirrored(view: View, site: str) -> View:
    picture, point = view.picture, view.sites[site]
    mirror = picture.cached(
        "mirror", lambda: Picture.from_array(cv2.flip(picture.rgb, 1), picture.mask[:, ::-1].copy())
    )
    return View(mirror, {site: point and (picture.mask.shape[1] - 1 - point[0], point[1])})


def _at(picture: Picture, proposal: Proposal, point: complex, confidence: float, zoom: float = 1) -> Sighting:
    site, view = proposal.site, proposal.view
    if view.sites[site] is None:
        return Sighting(site, None, confidence, view, basis=Basis.LOOK)
    there, radius = from_detail(picture, as_xy(point)), pixels_of(picture, RADIUS)
    return Sighting(site, there, confidence, view, zoom=zoom, radius=radius, basis=Basis.LOOK)
