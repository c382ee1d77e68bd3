"""Finds an image's neighbours among diagnosed ones, and lets them vote."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from evm_platform.atlas.manifest import Entry
from evm_platform.atlas.method import AtlasMethod
from evm_platform.atlas.results import Neighbour, Vote
from evm_platform.atlas.signatures import Signature
from evm_platform.atlas.verification import discriminants
from evm_platform.base.arrays import spread, stack
from evm_platform.base.errors import EvmError
from evm_platform.stages.space import Space, State

CALIBRATION_IMAGES = 200
USUAL_SHARE = 0.95


class Search:
    """`fitted` is what an earlier search of the same images learnt; without it, that is learnt now."""

    def __init__(
        self,
        method: AtlasMethod,
        entries: Sequence[Entry],
        signatures: Sequence[Signature],
        fitted: dict[str, State] | None = None,
    ) -> None:
        among = method.retrieval.among
        kinds = ["mosaics" if each.mosaic else "stills" for each in signatures]
        chosen = [index for index, kind in enumerate(kinds) if among in (kind, "either")]
        if len(chosen) < 2:
            kind = "images" if among == "either" else among
            raise EvmError(
                f"A search needs at least two {kind} in the atlas, to learn what counts as similar. Add more."
            )
        self._method = method
        self._entries, self._signatures = [entries[i] for i in chosen], [signatures[i] for i in chosen]
        counts = [len(each.descriptions) for each in self._signatures]
        self._starts = np.cumsum([0, *counts[:-1]])
        self._owners = np.repeat(np.arange(len(counts)), counts)
        self._space = Space(method.retrieval.kernel, stack([d for each in self._signatures for d in each.descriptions]))
        self._classes = np.unique([entry.label for entry in self._entries], return_inverse=True)[1]
        self.fitted = fitted or self._fit()

    def neighbours(self, query: Signature, count: int) -> list[Neighbour]:
        """The nearest similar images, up to the one that makes `count` that are no outliers."""
        distances, weights = self._distances(query), self._weights(query)
        limit = self._method.retrieval.reach * self.fitted["search"]["usual distance"].item()
        similar = np.flatnonzero((weights > 0) & (distances <= limit))
        found, voters = [], 0
        for index in similar[np.argsort(distances[similar], kind="stable")]:
            entry = self._entries[index]
            found.append(
                Neighbour(
                    image=entry.number,
                    label=entry.label,
                    mosaic=self._signatures[index].mosaic,
                    distance=distances[index],
                    weight=weights[index],
                    outlier=self._is_outlier(query, index),
                )
            )
            if not found[-1].outlier:
                voters += 1
            if voters == count:
                break
        return found

    def _distances(self, query: Signature) -> np.ndarray:
        """To each image: the mean, over the query's fields, of the distance to that image's nearest field."""
        between_fields = np.maximum(self._space.distances(stack(query.descriptions)), 0)
        return np.minimum.reduceat(between_fields, self._starts, axis=1).mean(axis=0)

    def _weights(self, query: Signature) -> np.ndarray:
        classifier = self._method.retrieval.classifier
        scores = np.zeros((len(query.descriptions), len(self._entries)))
        for row, description in zip(scores, query.descriptions, strict=True):
            for candidate in classifier.classify(self.fitted["classifier"], self._space, description):
                if not (0 <= candidate.index < len(self._owners) and 0 <= candidate.score <= 1):
                    raise classifier.fault("must name references of the space, with scores from 0 to 1.")
                owner = self._owners[candidate.index]
                row[owner] = max(row[owner], candidate.score)
        return scores.mean(axis=0)

    def _is_outlier(self, query: Signature, index: int) -> bool:
        settings, other = self._method.verification, self._signatures[index]
        # From mosaic to mosaic André et al. found that the criterion overfits.
        if not settings.reject or (query.mosaic and other.mosaic):
            return False
        discriminant = self.fitted["search"]["discriminants"][self._classes[index]]
        gap = discriminant @ (query.cooccurrence - other.cooccurrence)
        return bool(abs(gap) > (settings.mosaic_threshold if query.mosaic else settings.still_threshold))

    def _fit(self) -> dict[str, State]:
        cooccurrences = np.array([each.cooccurrence for each in self._signatures])
        return {
            "classifier": self._method.retrieval.classifier.fit(self._space, np.arange(len(self._space)) + 1),
            "search": {
                "discriminants": discriminants(cooccurrences, self._classes),
                "usual distance": np.array([self._usual_distance()]),
            },
        }

    def _usual_distance(self) -> float:
        """Within it nearly every image finds another patient's; in one patient's atlas, any other image."""
        groups = np.unique([entry.patient for entry in self._entries], return_inverse=True)[1]
        if not groups.any():
            groups = np.arange(len(groups))
        sample = spread(len(groups), CALIBRATION_IMAGES)
        nearest = [self._distances(self._signatures[index])[groups != groups[index]].min() for index in sample]
        return float(np.quantile(nearest, USUAL_SHARE))


def vote(neighbours: Sequence[Neighbour], count: int) -> Vote:
    """Of the first `count` neighbours that are no outliers."""
    return tally([(each.label, each.weight) for each in neighbours if not each.outlier][:count])


def tally(ballots: Iterable[tuple[str, float]]) -> Vote:
    totals: dict[str, float] = defaultdict(float)
    for label, weight in ballots:
        totals[label] += weight
    ranked, whole = sorted(totals, key=lambda label: -totals[label]), sum(totals.values())
    decided = len(ranked) == 1 or (len(ranked) > 1 and totals[ranked[0]] > totals[ranked[1]])
    return Vote(label=ranked[0] if decided else None, shares={label: totals[label] / whole for label in ranked})
