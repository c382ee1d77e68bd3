"""SIFT's histograms of gradients, for whole batches of patches."""

from collections.abc import Callable

import cv2
import numpy as np

CELLS = 4
BINS = 8
LENGTH = CELLS * CELLS * BINS
ORIENTATION_BINS = 36
LARGEST_ENTRY = 0.2

Describe = Callable[[np.ndarray, np.ndarray], np.ndarray]


def gradients(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes along x and y: a row for each square patch, without the patch's rim."""
    across = patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]
    down = patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]
    inside = (patches.shape[1] - 2) ** 2
    return across.reshape(-1, inside), down.reshape(-1, inside)


def window(patches: np.ndarray, width: float) -> np.ndarray:
    """Gaussian weights for `gradients`, with a standard deviation of `width` times half the patch's side."""
    profile = np.exp(-0.5 * (np.linspace(-1, 1, patches.shape[1] - 2, dtype=np.float32) / width) ** 2)
    return np.outer(profile, profile).ravel()


def dominant_angles(patches: np.ndarray) -> np.ndarray:
    """The commonest direction of the gradient in each patch, in radians."""
    votes = _by_direction(patches, ORIENTATION_BINS) @ window(patches, 0.4)
    for _ in range(6):
        votes = np.roll(votes, 1, axis=1) + votes + np.roll(votes, -1, axis=1)
    peak = votes.argmax(axis=1)
    around = (votes[np.arange(len(votes)), (peak + step) % ORIENTATION_BINS] for step in (-1, 0, 1))
    return (peak + peak_offset(*around)) * (2 * np.pi / ORIENTATION_BINS)


def peak_offset(before: np.ndarray, peak: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Where a parabola through three samples is highest, from the middle one."""
    return 0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-20)


def sift_descriptors(patches: np.ndarray) -> np.ndarray:
    """Lowe's descriptor of each patch, laid out as OpenCV's."""
    side = patches.shape[1] - 2
    in_cells = (np.arange(side) + 0.5) * CELLS / side - 0.5
    along = np.maximum(1 - np.abs(in_cells[:, None] - np.arange(CELLS)), 0).astype(np.float32)
    pooling = np.kron(along, along) * window(patches, 1)[:, None]
    pooled = (_by_direction(patches, BINS).reshape(-1, side * side) @ pooling).reshape(-1, BINS, CELLS * CELLS)
    histograms = pooled[:, -np.arange(BINS)].transpose(0, 2, 1).reshape(-1, LENGTH)
    return normalised(np.minimum(normalised(histograms), LARGEST_ENTRY))


def normalised(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def sharing_quarter_turns(describe: Describe) -> Describe:
    """`describe`, called once for all angles that lie right angles apart: such a turn only reorders a descriptor."""
    entries = np.arange(LENGTH).reshape(CELLS, CELLS, BINS)
    orders = [np.roll(np.rot90(entries, turn), turn * BINS // 4, axis=2).ravel() for turn in range(4)]
    steps = 2**16  # In a quarter turn.

    def describe_at(indices: np.ndarray, angles: np.ndarray) -> np.ndarray:
        quarters, rest = np.divmod(np.rint(np.asarray(angles) * (2 * steps / np.pi)).astype(int), steps)
        distinct, which = np.unique(np.asarray(indices, int) * steps + rest, return_inverse=True)
        described = describe(distinct // steps, distinct % steps * (np.pi / 2 / steps))
        return np.stack([described.take(order, axis=1) for order in orders])[quarters % 4, which]

    return describe_at


def _by_direction(patches: np.ndarray, bins: int) -> np.ndarray:
    """Patches x bins x pixels: each gradient's length, shared between the two nearest directions."""
    length, angle = cv2.cartToPolar(*gradients(patches))
    position = angle * np.float32(bins / (2 * np.pi))
    lower = np.floor(position)
    upper_part = length * (position - lower)
    count, pixels = length.shape
    channels = np.zeros((count, bins + 2, pixels), np.float32)
    places = (lower.astype(int) + (bins + 2) * np.arange(count)[:, None]) * pixels + np.arange(pixels)
    channels.ravel()[places] = length - upper_part
    channels.ravel()[places + pixels] = upper_part
    channels[:, :2] += channels[:, bins:]
    return channels[:, :bins]
