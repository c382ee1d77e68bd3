"""An image at growing blur: its blobs, and patches cut out around them."""

import cv2
import numpy as np

from evm_plugins.detectors._histograms import peak_offset

FINEST = 1.2
"""The least blur, as a standard deviation in pixels."""
PER_OCTAVE = 3
OCTAVES = 4


class ScaleSpace:
    def __init__(self, image: np.ndarray) -> None:
        self._octaves: list[list[np.ndarray]] = []
        """Each has half the pixels a side of the one before, and overlaps the next by two levels."""
        base = cv2.GaussianBlur(image, (0, 0), FINEST)
        for _ in range(OCTAVES):
            levels = [base]
            for level in range(1, PER_OCTAVE + 2):
                levels.append(cv2.GaussianBlur(levels[-1], (0, 0), np.sqrt(_blur(level) ** 2 - _blur(level - 1) ** 2)))
            self._octaves.append(levels)
            base = np.ascontiguousarray(levels[PER_OCTAVE][::2, ::2])

    def blobs(self, least_strength: float) -> tuple[np.ndarray, np.ndarray]:
        """Centres and scales at which the determinant of the Hessian peaks, strongest first."""
        found = []
        for octave, levels in enumerate(self._octaves):
            strength = np.stack([_hessian(image) * np.float32(_blur(level) ** 4) for level, image in enumerate(levels)])
            near = np.stack([cv2.dilate(each, np.ones((3, 3), np.uint8)) for each in strength])
            highest = np.maximum(np.maximum(near[:-2], near[1:-1]), np.maximum(near[2:], least_strength))
            peaks = np.argwhere((strength[1:-1] >= highest)[:, 1:-1, 1:-1]) + 1
            values = strength[*peaks.T]
            offsets = [
                peak_offset(strength[*(peaks - step).T], values, strength[*(peaks + step).T])
                for step in np.eye(3, dtype=int)
            ]
            level, y, x = peaks.T + offsets
            found.append(np.column_stack([np.column_stack([x, y, _blur(level)]) * 2**octave, values]))
        blobs = np.concatenate(found)
        blobs = blobs[np.argsort(-blobs[:, 3], kind="stable")]
        return blobs[:, :2], blobs[:, 2]

    def patches(self, points: np.ndarray, frames: np.ndarray, blurs: np.ndarray, side: int) -> np.ndarray:
        """Square patches, at about these blurs. A frame maps the square from -1 to 1 onto the patch in the image."""
        steps = np.linspace(-1, 1, side)
        grid = np.stack([*np.meshgrid(steps, steps), np.ones((side, side))]).reshape(3, -1).astype(np.float32)
        maps = np.concatenate([frames, points[:, :, None]], axis=2).astype(np.float32)
        levels = np.clip(np.rint(PER_OCTAVE * np.log2(blurs / FINEST)), 0, PER_OCTAVE * OCTAVES - 1).astype(int)
        patches = np.empty((len(points), side * side), np.float32)
        for each in np.unique(levels).tolist():
            octave, level = divmod(each, PER_OCTAVE)
            x, y = (maps[levels == each, axis] / 2**octave @ grid for axis in (0, 1))
            patches[levels == each] = cv2.remap(self._octaves[octave][level], x, y, cv2.INTER_LINEAR)
        return patches.reshape(-1, side, side)


def _blur(level: float | np.ndarray) -> np.ndarray:
    return FINEST * np.exp2(level / PER_OCTAVE)


def _hessian(image: np.ndarray) -> np.ndarray:
    xx, yy, xy = (cv2.Sobel(image, -1, *order, scale=1 / 4) for order in ((2, 0), (0, 2), (1, 1)))
    return xx * yy - xy * xy
