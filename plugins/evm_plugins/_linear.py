"""Linear algebra that learners and clusterers share."""

import numpy as np

SPARE_AXES = 10
POWER_STEPS = 2


def principal_axes(centred: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At least one and at most `most` axes of greatest variance, as columns, and the deviation along each.

    A randomised SVD (Halko, Martinsson and Tropp). scikit-learn's takes longer to import than this takes to run.
    """
    probes = np.random.default_rng(0).standard_normal((centred.shape[1], most + SPARE_AXES), dtype=np.float32)
    basis = np.linalg.qr(centred @ probes)[0]
    for _ in range(POWER_STEPS):
        basis = np.linalg.qr(centred @ (centred.T @ basis))[0]
    axes, lengths, _ = np.linalg.svd(centred.T @ basis, full_matrices=False)
    count = np.clip(np.count_nonzero(lengths > 1e-4 * lengths[0]), 1, most)
    return fix_signs(axes[:, :count]), lengths[:count] / np.sqrt(len(centred))


def fix_signs(columns: np.ndarray) -> np.ndarray:
    """Make the largest entry of each eigenvector positive, since a solver may return either sign."""
    largest = columns[np.abs(columns).argmax(axis=0), np.arange(columns.shape[1])]
    return np.where(largest < 0, -columns, columns)
