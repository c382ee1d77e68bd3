"""Every pair of regions whose descriptors are alike; a region may have several partners."""

import numpy as np

from evm_platform.sdk import Field, Matcher, Matches, Regions
from evm_plugins.matchers._angles import angles_between


class Threshold(Matcher):
    angle: float = Field(default=0.2, gt=0, le=1, description="The largest between descriptors; 1 is a right angle.")

    def match(self, first: Regions, second: Regions) -> Matches:
        angles = angles_between(first, second)
        alike = angles <= self.angle
        return Matches(np.argwhere(alike), 1 - angles[alike])
