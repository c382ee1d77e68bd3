"""Each region's nearest neighbour, if it is clearly nearer than the second (Lowe's distance ratio)."""

import numpy as np

from evm_platform.sdk import Field, Matcher, Matches, Regions, euclidean
from evm_plugins.matchers._angles import NO_MATCHES


class DistanceRatio(Matcher):
    ratio: float = Field(default=0.8, gt=0, le=1, description="The largest nearest distance over second nearest.")

    def match(self, first: Regions, second: Regions) -> Matches:
        if not len(first) or len(second) < 2:
            return NO_MATCHES
        distances = euclidean(first.descriptors, second.descriptors)
        rows, nearest = np.arange(len(first)), distances.argmin(axis=1)
        best = distances[rows, nearest]
        distances[rows, nearest] = np.inf
        ratios = (best + 1e-9) / (distances.min(axis=1) + 1e-9)
        kept = ratios <= self.ratio
        return Matches(np.column_stack([rows, nearest])[kept], 1 - ratios[kept])
