"""Visual words of dense discs at two scales, for the atlas (André et al.)."""

import numpy as np

from evm_platform.sdk import Detector, Features, Picture, State, WordKernel, WordMap, named
from evm_plugins.kernels._words import BagOfWords, nearest_words

FINEST_GRID = 4.0
"""Pixels between a map's nodes, if the detector's regions lie on no grid."""


class DenseWords(BagOfWords, WordKernel):
    large: Detector = named({"name": "dense", "radius": 19.2}, "Describes groups of cells.")
    small: Detector = named({"name": "dense", "radius": 7.2}, "Describes single cells.")

    def extract(self, picture: Picture) -> Features:
        large, small = picture.detect(self.large), picture.detect(self.small)
        # Half precision: an evaluation holds the features of every image.
        described = {"large": large.descriptors.astype(np.float16), "small": small.descriptors.astype(np.float16)}
        return described | {"points": large.points}

    def word_map(self, state: State, features: Features) -> WordMap:
        points, count = features["points"], len(state["large"])
        if not len(points):
            return WordMap(np.full((1, 1), -1), count, (0, 0), FINEST_GRID)
        steps = np.concatenate([np.diff(np.unique(axis)) for axis in points.T])
        spacing = max(float(min(steps, default=0)), FINEST_GRID)
        origin = points.min(axis=0)
        columns, rows = np.rint((points - origin) / spacing).astype(int).T
        words = np.full((rows.max() + 1, columns.max() + 1), -1)
        words[rows, columns] = nearest_words(state["large"], features["large"])
        return WordMap(words, count, (float(origin[0]), float(origin[1])), spacing)
