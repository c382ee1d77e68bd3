"""Brings samples of any depth to eight bits."""

import numpy as np


def eight_bit(samples: np.ndarray, bits: int | None = None) -> np.ndarray:
    """Without `bits`, the fewest that hold the samples are assumed: 12 bits stored as 16 would otherwise look black."""
    if samples.dtype == np.uint8:
        return samples
    levels = np.nan_to_num(samples.astype(np.float32), posinf=0).clip(0)
    peak = float(levels.max() if samples.dtype.kind == "f" else max(0, samples.max()))
    white = 1 if samples.dtype.kind == "f" and peak <= 1 else 2 ** (bits or max(8, int(peak).bit_length())) - 1
    return np.rint(levels * (255 / white)).clip(0, 255).astype(np.uint8)
