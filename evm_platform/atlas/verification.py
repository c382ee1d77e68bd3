"""Spatial verification: images of one class should agree in how often each word lies next to itself."""

import numpy as np

from evm_platform.atlas.protocols import WordMap


def cooccurrence(word_map: WordMap) -> np.ndarray:
    """The diagonal of the co-occurrence matrix: for each word, the share of 8-adjacent pairs with it on both sides."""
    grid = word_map.words
    sides = (
        (grid[:, :-1], grid[:, 1:]),
        (grid[:-1], grid[1:]),
        (grid[:-1, :-1], grid[1:, 1:]),
        (grid[:-1, 1:], grid[1:, :-1]),
    )
    first, second = (np.concatenate([side[end].ravel() for side in sides]) for end in (0, 1))
    paired = (first >= 0) & (second >= 0)
    counts = np.bincount(first[paired & (first == second)], minlength=word_map.count)
    return (counts / max(paired.sum(), 1)).astype(np.float32)


def discriminants(cooccurrences: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Classes x words: the LDA weights of each class against the rest. Classes count from 0, and none is empty.

    They are scaled as if the two sides were of one size, so that a threshold means the same for any number of classes.
    """
    from sklearn.covariance import ledoit_wolf_shrinkage, shrunk_covariance

    centred = cooccurrences - cooccurrences.mean(axis=0, dtype=float)
    members = classes == np.arange(classes.max() + 1)[:, None]
    if len(members) == 1 or not centred.any():
        return np.zeros((len(members), centred.shape[1]))
    # With about as many weights as images the criterion would fit the atlas's own images, and reject most others.
    images, words = centred.shape
    shrinkage = max(ledoit_wolf_shrinkage(centred), words / (words + images))
    covariance = shrunk_covariance(centred.T @ centred / len(centred), shrinkage)
    # With a share p of the images in a class, this is 4 p (1 - p) times the difference of the two means.
    differences = 4 * members @ centred / len(centred)
    weights = np.linalg.solve(covariance, differences.T).T
    # Without shrinkage the criterion's variance equals the gap between its class means. Restore that scale.
    gaps, variances = (weights * differences).sum(axis=1), (centred @ weights.T).var(axis=0)
    return weights * (gaps / (variances + 1e-12))[:, None]
