"""Why a site was not seen, and the frames in which it came closest."""

from typing import NamedTuple

from evm_platform.baseline.sites import Site
from evm_platform.examination.picture import Picture
from evm_platform.pipeline.retarget.results import CandidateFrame, NotSeen, Stretch, stored_values
from evm_platform.stages.basis import Basis
from evm_platform.stages.sightings import Sighting

KEPT = 3
APART = 1.0
"""Seconds between two candidate frames in one video, so that they are not three of one moment."""
WORTH_A_WORD = 0.1
"""A hunch with less confidence than this is no reason to say that something like the site appeared."""
FEW_CLEAR = 0.25
NO_LIKENESS = "No frame resembled its earlier views closely enough."
ON_THE_ROUTE: dict[Stretch, str] = {
    "passed": "The scope passed its stretch of the route.",
    "reached": "The scope came near it on the route, but did not go past it.",
    "not reached": "While its position was known, the scope did not reach its stretch of the route.",
}


class Hunch(NamedTuple):
    sighting: Sighting
    picture: Picture


class CandidateFrames:
    """The strongest hunches of one site."""

    def __init__(self) -> None:
        self.kept: list[Hunch] = []

    def add(self, sighting: Sighting, picture: Picture) -> None:
        same_moment = [each for each in self.kept if _same_moment(each.picture, picture)]
        if any(each.sighting.confidence >= sighting.confidence for each in same_moment):
            return
        others = [each for each in self.kept if not _same_moment(each.picture, picture)]
        hunch = Hunch(sighting, picture.bare())
        self.kept = sorted([*others, hunch], key=lambda each: -each.sighting.confidence)[:KEPT]

    def not_seen(self, site: Site, clear_frames: int, frames: int, stretch: Stretch | None) -> NotSeen:
        reason = self._reason(clear_frames, frames, stretch)
        if stretch:
            reason += f" {ON_THE_ROUTE[stretch]}"
        if site.findability and site.findability.grade == "poor":
            reason += " It was already hard to find in the examination in which it was marked."
        return NotSeen(reason=reason, stretch=stretch, likeliest=[_candidate_frame(*each) for each in self.kept])

    def _reason(self, clear_frames: int, frames: int, stretch: Stretch | None) -> str:
        best = self.kept[0].sighting if self.kept else None
        if best and best.confidence >= WORTH_A_WORD:
            if best.unverified:
                return "Some frames looked like its scene, as other places may, but the tissue did not confirm it."
            if best.basis is Basis.LOOK:
                return "Something like it came into view, but the likeness was too weak for a marker."
            return "Its surroundings may have come into view, but the site could not be placed in them."
        if clear_frames < FEW_CLEAR * frames:
            return f"Only {clear_frames} of {frames} frames showed tissue clearly, and none of those was recognised."
        if stretch:
            return NO_LIKENESS
        return f"{NO_LIKENESS} The scope may not have passed it, or saw it differently."


def _same_moment(first: Picture, second: Picture) -> bool:
    one, other = first.moment, second.moment
    return not (one.still or other.still) and abs(one.time - other.time) < APART


def _candidate_frame(sighting: Sighting, picture: Picture) -> CandidateFrame:
    return CandidateFrame(frame=picture.moment.number, time=picture.moment.time, **stored_values(sighting))
