"""Each region's nearest neighbour, if their descriptors are alike."""

import numpy as np

from evm_platform.sdk import Field, Matcher, Matches, Regions
from evm_plugins.matchers._angles import NO_MATCHES, angles_between


class NearestNeighbour(Matcher):
    angle: float = Field(default=0.25, gt=0, le=1, description="The largest between descriptors; 1 is a right angle.")

    def match(self, first: Regions, second: Regions) -> Matches:
        if not len(first) or not len(second):
            return NO_MATCHES
        angles = angles_between(first, second)
        best = angles.min(axis=1)
        alike = best <= self.angle
        return Matches(np.column_stack([np.arange(len(first)), angles.argmin(axis=1)])[alike], 1 - best[alike])
