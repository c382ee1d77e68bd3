"""A matcher: regions that are each other's nearest."""

import numpy as np

from evm_platform.sdk import Matcher, Matches, Regions, euclidean


class MyMatcher(Matcher):
    def match(self, first: Regions, second: Regions) -> Matches:
        """Pairs of an index into `first` and one into `second`; a larger score is surer."""
        if not len(first) or not len(second):
            return Matches(np.empty((0, 2), int), np.empty(0))
        distances = euclidean(first.descriptors, second.descriptors)
        nearest = distances.argmin(axis=1)
        mutual = np.flatnonzero(distances.argmin(axis=0)[nearest] == np.arange(len(first)))
        return Matches(np.column_stack([mutual, nearest[mutual]]), -distances[mutual, nearest[mutual]])
