"""Textons, for the atlas: visual words of Varma and Zisserman's eight rotation-invariant filter responses."""

from functools import cache

import cv2
import numpy as np

from evm_platform.sdk import Features, Picture, resize
from evm_plugins.kernels._words import BagOfWords

SHRINK = 2
STRIDE = 3
"""Responses are kept at every third pixel of the halved picture."""
REACH = 24
WEBER = 0.03


class Textons(BagOfWords):
    def extract(self, picture: Picture) -> Features:
        size = max(picture.mask.shape[1] // SHRINK, 1), max(picture.mask.shape[0] // SHRINK, 1)
        grey = resize(picture.grey, size).astype(np.float32)
        inside = resize(picture.mask.view(np.uint8), size)
        mean, deviation = (float(value.item()) for value in cv2.meanStdDev(grey, mask=inside))
        grey = (grey - mean) * inside / (deviation + 1e-3)
        chosen = cv2.erode(inside, np.ones((REACH // 2 + 1,) * 2, np.uint8))[::STRIDE, ::STRIDE] > 0

        def strongest(filters: list[np.ndarray]) -> np.ndarray:
            responses = np.array([cv2.filter2D(grey, -1, each)[::STRIDE, ::STRIDE][chosen] for each in filters])
            return responses[0] if len(filters) == 1 else np.abs(responses).max(axis=0)

        responses = np.column_stack([strongest(filters) for filters in _filter_bank()])
        length = np.linalg.norm(responses, axis=1, keepdims=True) + 1e-9
        return {"responses": responses * np.log1p(length / WEBER) / length}


@cache
def _filter_bank() -> list[list[np.ndarray]]:
    """Edges and bars at three scales, each in six directions; a Gaussian; and its Laplacian."""
    places = np.arange(-REACH, REACH + 1) + 1j * np.arange(-REACH, REACH + 1)[:, None]
    bank = []
    for scale in (1, 2, 4):
        turned = [places * np.exp(1j * np.pi * step / 6) / scale for step in range(6)]
        envelopes = [(z.imag, np.exp(-((z.real / 3) ** 2 + z.imag**2) / 2)) for z in turned]
        bank.append([_balanced(across * envelope) for across, envelope in envelopes])
        bank.append([_balanced((across**2 - 1) * envelope) for across, envelope in envelopes])
    squares = np.abs(places / 10) ** 2
    gaussian = np.exp(-squares / 2)
    return [*bank, [gaussian / gaussian.sum()], [_balanced((squares - 2) * gaussian)]]


def _balanced(weights: np.ndarray) -> np.ndarray:
    centred = weights - weights.mean()
    return centred / np.abs(centred).sum()
