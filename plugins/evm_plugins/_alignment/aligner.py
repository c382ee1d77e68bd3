"""Aligns a picture with views, the likeliest first, until each site is placed or the attempts are spent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evm_platform.sdk import Kernel, Picture, Sighting, View
from evm_plugins._alignment import placing
from evm_plugins._alignment.patches import PatchMatch, most_telling_first, patches_of
from evm_plugins._alignment.refine import refine
from evm_plugins._evidence import SURE

FEWEST_MATCHES = 15
"""Patch matches that must agree on one rotation, zoom and shift."""
PROMISING = 10
"""In video, a site's further views are matched only once one has so many."""
OUT_OF_SIGHT = 0.05


@dataclass(frozen=True)
class Aligner:
    """The locator `dense` describes these settings."""

    patches: Kernel
    attempts: int
    candidates: int
    confirming: float = placing.CONFIRMING

    def ranked(self, picture: Picture, views: Sequence[View]) -> list[View]:
        """The likeliest first."""
        if not views:
            return []
        described = [patches_of(view.picture, self.patches) for view in views]
        return [views[position] for position in most_telling_first(patches_of(picture, self.patches), described)]

    def sightings(self, picture: Picture, ranked: Sequence[View]) -> dict[str, Sighting]:
        """The best sighting of each site, however weak. A view that aligns costs the other sites nothing."""
        best: dict[str, Sighting] = {}
        alignments: Counter[str] = Counter()
        failures = 0
        for view, match in self._matches(picture, ranked):
            if all(is_settled(best.get(site), alignments[site]) for site in view.sites):
                continue
            rough = match.warp()
            alignment = rough and refine(view.picture, picture, rough)
            found = placing.sightings(alignment, view, picture, self.confirming) if alignment else []
            for sighting in found:
                keep_better(best, sighting)
            alignments.update(each.site for each in found)
            failures += not found
            if failures >= self.attempts and not picture.moment.still:
                break
        return best

    def _matches(self, picture: Picture, ranked: Sequence[View]) -> list[tuple[View, PatchMatch]]:
        """Each site's likeliest views, those with the most agreeing matches first."""
        matches, taken, promising = [], Counter[str](), set[str]()
        for rank, view in enumerate(ranked if picture.moment.still else ranked[: self.candidates]):
            thorough = picture.moment.still or rank < self.attempts
            if any(taken[site] < (self.attempts if thorough or site in promising else 1) for site in view.sites):
                match = PatchMatch(patches_of(view.picture, self.patches), patches_of(picture, self.patches))
                matches.append((view, match))
                taken.update(view.sites.keys())
                promising.update(view.sites if match.agreeing >= PROMISING else ())
        enough = [(view, match) for view, match in matches if match.agreeing >= FEWEST_MATCHES]
        return sorted(enough, key=lambda pair: -pair[1].agreeing)


def is_settled(best: Sighting | None, alignments: int = 1) -> bool:
    """A second view may place a site better than the first. A third seldom does, nor any if it is out of sight."""
    return best is not None and (alignments > 1 or not OUT_OF_SIGHT < best.confidence < SURE)


def keep_better(best: dict[str, Sighting], sighting: Sighting) -> None:
    if sighting.site not in best or sighting.confidence > best[sighting.site].confidence:
        best[sighting.site] = sighting
