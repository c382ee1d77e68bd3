"""Tells from one picture alone whether its odd and even lines were taken at different moments."""

import numpy as np

COLUMNS_SAMPLED = 128
TEETH = 8
"""So many steps from line to line, each against the last, make a comb."""
LEAST_STEP = 3
LEAST_SHARE = 0.001
LEAST_COMBS = 8


def is_combed(luma: np.ndarray) -> bool:
    """Noise and fine texture zigzag too, but no less within one field or along the lines. Combing does neither."""
    step = max(1, luma.shape[1] // COLUMNS_SAMPLED)
    columns = luma[:, ::step]
    combs = _combs(columns)
    found = np.count_nonzero(combs)
    if found < max(LEAST_COMBS, LEAST_SHARE * combs.size):
        return False
    within_fields = np.count_nonzero(_combs(columns[0::2])) + np.count_nonzero(_combs(columns[1::2]))
    along_lines = np.count_nonzero(_combs(luma[::step].T))
    return bool(found >= 2 * max(within_fields, along_lines) + LEAST_COMBS)


def _combs(columns: np.ndarray) -> np.ndarray:
    """For each stretch of each column, whether it zigzags all along."""
    steps = np.diff(columns.astype(np.int16), axis=0)
    steps[1::2] *= -1
    count = len(steps) // TEETH
    stretches = steps[: count * TEETH].reshape(count, TEETH, columns.shape[1])
    return (stretches.min(axis=1) >= LEAST_STEP) | (stretches.max(axis=1) <= -LEAST_STEP)
