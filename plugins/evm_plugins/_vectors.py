"""Arithmetic that several kinds of plugin share."""

import numpy as np


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Each of length 1 along the last axis. A zero stays zero."""
    vectors = vectors.astype(np.result_type(vectors, np.float32), copy=False)  # Squares of integers would overflow.
    return vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + np.float32(1e-9))
