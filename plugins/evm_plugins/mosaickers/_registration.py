"""Rigid registration of two frames of one probe. A pose is a 3 x 3 matrix that acts on x, y, 1."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

FINE_SIDE = 192
"""Frames are registered at this size, and searched at half of it."""
NOISE_SCALE = 1.0
SHADING_SCALE = 5.0
"""Only detail between these two, in fine pixels, counts: fibres and vignetting stay with the probe."""
LEAST_OVERLAP = 0.35
PEAK_RADIUS = 5
"""Coarse pixels round the best shift that belong to it, and hold no rival."""
LEAST_LEAD = 0.25
"""The best shift must close this share of the gap between its rival and a perfect match. Regular crypts have rivals."""
UNTIL_SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 3e-4)


@dataclass(frozen=True)
class Detail:
    """What registration needs of one frame."""

    fine: np.ndarray
    spectrum: np.ndarray
    energy: np.ndarray
    """For each shift, the frame's energy inside the overlap."""


@dataclass(frozen=True)
class Fit:
    pose: np.ndarray
    """Takes the moving frame's pixels to the fixed frame's."""
    correlation: float


class Registration:
    def __init__(self, mask: np.ndarray, least_correlation: float) -> None:
        self.width = max(mask.shape)
        self.centre = np.array([(mask.shape[1] - 1) / 2, (mask.shape[0] - 1) / 2, 1])
        self._least_correlation = least_correlation
        self._scale = FINE_SIDE / max(mask.shape)
        self._to_fine = np.diag([self._scale, self._scale, 1])
        self._to_fine[:2, 2] = (self._scale - 1) / 2
        self._inside = (self._shrunk(mask.astype(np.float32)) > 0.99).astype(np.float32)
        self._core = cv2.erode(self._inside, np.ones((5, 5)), borderValue=0).astype(np.uint8)
        self._cover = {scale: _blur(self._inside, scale) + 1e-6 for scale in (NOISE_SCALE, SHADING_SCALE)}
        self._coarse_core = self._core[::2, ::2].astype(np.float32)
        self._core_spectrum = _spectrum(self._coarse_core)
        overlap = _correlate(self._core_spectrum, self._core_spectrum)
        self._overlap = overlap / max(overlap.max(), 1)

    def detail(self, grey: np.ndarray) -> Detail:
        # The root evens out the noise, and keeps one bright vessel from deciding alone.
        image = np.sqrt(self._shrunk(grey.astype(np.float32))) * self._inside
        fine = self._smooth(image, NOISE_SCALE) - self._smooth(image, SHADING_SCALE)
        fine /= np.sqrt(self._smooth(fine**2 * self._inside, SHADING_SCALE) + np.mean(fine[self._core > 0] ** 2) + 1e-4)
        return self._detail_of(fine * self._inside)

    def register(self, fixed: Detail, moving: Detail, turn: float = 0) -> Fit | None:
        """None unless the two clearly show the same tissue. `turn` is roughly the angle between them, in radians."""
        turning = np.eye(3)
        turning[:2] = cv2.getRotationMatrix2D(self.centre[:2].tolist(), -np.degrees(turn), 1)
        turned = moving
        if turn:
            turned = self._detail_of(cv2.warpAffine(moving.fine, self._in_fine(turning), moving.fine.shape[::-1]))
        shift = self._search(fixed, turned)
        fit = None if shift is None else self._refine(fixed, moving, shift @ turning)
        return fit if fit and fit.correlation >= self._least_correlation else None

    def travel(self, pose: np.ndarray) -> float:
        """The most that a pose moves the field's rim, as a share of its width."""
        return float(np.linalg.norm(pose @ self.centre - self.centre) / self.width + abs(angle_of(pose)) / 2)

    def _detail_of(self, fine: np.ndarray) -> Detail:
        coarse = fine[::2, ::2] * self._coarse_core
        return Detail(fine, _spectrum(coarse), _correlate(_spectrum(coarse**2), self._core_spectrum))

    def _search(self, fixed: Detail, moving: Detail) -> np.ndarray | None:
        """The best of all shifts by masked correlation, if it stands out."""
        opposite = np.roll(moving.energy[::-1, ::-1], 1, axis=(0, 1))
        scores = _correlate(fixed.spectrum, moving.spectrum) / np.sqrt(np.maximum(fixed.energy * opposite, 1))
        scores[self._overlap < LEAST_OVERLAP] = 0
        row, column = np.unravel_index(scores.argmax(), scores.shape)
        best = float(scores[row, column])
        rivals = np.where(scores == cv2.dilate(scores, np.ones((3, 3))), scores, 0)
        cv2.circle(rivals, (int(column), int(row)), PEAK_RADIUS, 0, cv2.FILLED)
        pose = np.eye(3)
        pose[:2, 2] = (np.array([column, row]) - FINE_SIDE // 2) * 2 / self._scale
        return pose if best - rivals.max() > LEAST_LEAD * abs(1 - rivals.max()) else None

    def _refine(self, fixed: Detail, moving: Detail, guess: np.ndarray) -> Fit | None:
        """The shift and turn near a guess that correlate best."""
        start = self._in_fine(guess)
        try:
            correlation, found = cv2.findTransformECCWithMask(
                moving.fine, fixed.fine, self._core, self._core, start, cv2.MOTION_EUCLIDEAN, UNTIL_SETTLED, 1
            )
        except cv2.error:  # This is how OpenCV says that the two do not correlate.
            return None
        return Fit(np.linalg.inv(self._to_fine) @ np.vstack([found, (0, 0, 1)]) @ self._to_fine, correlation)

    def _in_fine(self, pose: np.ndarray) -> np.ndarray:
        return (self._to_fine @ pose @ np.linalg.inv(self._to_fine))[:2].astype(np.float32)

    def _shrunk(self, image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, None, fx=self._scale, fy=self._scale, interpolation=cv2.INTER_AREA)

    def _smooth(self, image: np.ndarray, scale: float) -> np.ndarray:
        return _blur(image, scale) / self._cover[scale]


def angle_of(pose: np.ndarray) -> float:
    return float(np.arctan2(pose[1, 0], pose[0, 0]))


def _blur(image: np.ndarray, scale: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), scale, borderType=cv2.BORDER_CONSTANT)


def _spectrum(coarse: np.ndarray) -> np.ndarray:
    return fft.rfft2(coarse, (FINE_SIDE, FINE_SIDE))


def _correlate(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """From two spectra, with no shift in the middle."""
    return fft.fftshift(fft.irfft2(first * second.conj()))
