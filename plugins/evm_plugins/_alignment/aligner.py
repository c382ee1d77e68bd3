"""Tries a picture against views, the likeliest first, until each site is placed or the attempts are spent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evm_platform.sdk import Kernel, Picture, Sighting, View
from evm_plugins._alignment import placing
from evm_plugins._alignment.detail import from_detail, to_detail
from evm_plugins._alignment.patches import PatchMatch, most_telling_first, patches_of
from evm_plugins._alignment.refine import refine
from evm_plugins._tuning import SURE, Aligning, Placing

ROUGH_CONFIDENCE = 0.05
"""The most for a point that rests on patch matches alone. It only serves to rank the frames of a site not seen."""
OUT_OF_SIGHT = 0.05


@dataclass(frozen=True)
class Aligner:
    """The locator `dense` describes these settings."""

    patches: Kernel
    aligning: Aligning
    placing: Placing
    attempts: int
    failures: int
    candidates: int

    def sightings(self, picture: Picture, views: Sequence[View]) -> dict[str, Sighting]:
        """The best sighting of each site. A view that aligns costs the other sites nothing."""
        best: dict[str, Sighting] = {}
        alignments: Counter[str] = Counter()
        failures = 0
        for view, match in self._matches(picture, views):
            if all(is_settled(best.get(site), alignments[site]) for site in view.sites):
                continue
            if match.agreeing < self.aligning.fewest_matches and best:
                break
            found = self._through(view, match, picture)
            for sighting in found:
                keep_better(best, sighting)
            aligned = [each.site for each in found if is_aligned(each)]
            alignments.update(aligned)
            failures += not aligned
            if failures >= self.failures and not picture.moment.still:
                break
        return best

    def _through(self, view: View, match: PatchMatch, picture: Picture) -> list[Sighting]:
        """The view's sites in the picture. If only the patches match, they are the faintest of hunches."""
        if match.agreeing >= self.aligning.fewest_matches and (rough := match.warp()):
            alignment = refine(view.picture, picture, rough, self.aligning)
            if alignment and placing.same_place(alignment, self.aligning) >= 0.5:
                return placing.sightings(alignment, view, picture, self.aligning, self.placing)
        return list(_roughly(picture, view, match))

    def _matches(self, picture: Picture, views: Sequence[View]) -> list[tuple[View, PatchMatch]]:
        """Each site's likeliest views, those with the most agreeing matches first."""
        likely = [view for view in views if view.sites]
        if not likely:
            return []
        patches = patches_of(picture, self.patches)
        described = [patches_of(view.picture, self.patches) for view in likely]
        matches, taken, promising = [], Counter[str](), set[str]()
        ranked = most_telling_first(patches, described)[: None if picture.moment.still else self.candidates]
        for rank, position in enumerate(ranked):
            view, thorough = likely[position], picture.moment.still or rank < self.attempts
            if any(taken[site] < (self.attempts if thorough or site in promising else 1) for site in view.sites):
                match = PatchMatch(described[position], patches)
                matches.append((view, match))
                taken.update(view.sites.keys())
                promising.update(view.sites if match.agreeing >= self.aligning.promising else ())
        return sorted(matches, key=lambda pair: -pair[1].agreeing)


def is_aligned(sighting: Sighting) -> bool:
    """Otherwise it rests on likeness alone."""
    return sighting.basis != "look"


def is_settled(best: Sighting | None, alignments: int) -> bool:
    """A second view may place a site better than the first. A third seldom does, nor any if it is out of sight."""
    if best is None or not alignments:
        return False
    return alignments > 1 or not OUT_OF_SIGHT < best.confidence < SURE


def _roughly(picture: Picture, view: View, match: PatchMatch) -> Iterator[Sighting]:
    if match.affine is None:
        return
    confidence = ROUGH_CONFIDENCE * match.agreeing / (match.agreeing + match.mutual)
    for site, point in view.sites.items():
        there = point and from_detail(picture, match.affine @ (*to_detail(view.picture, point), 1))
        yield Sighting(site, there, confidence, view, basis="look")


def keep_better(best: dict[str, Sighting], sighting: Sighting) -> None:
    if sighting.site not in best or sighting.confidence > best[sighting.site].confidence:
        best[sighting.site] = sighting
