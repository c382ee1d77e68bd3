"""Looks for what spoils a frame: glare, darkness, foam, smeared colours, and lack of detail from blur or contact."""

import math
from collections import deque
from collections.abc import Callable

import cv2
import numpy as np

from evm_platform.sdk import Field, Judge, Picture, resize

SIDE = 224
"""Finer detail depends on the recorder rather than on the view, so all is measured at this size."""
WASHED_OUT = 220
DARK = 20
MID_GREY = 128
LEAST_LIT = 0.25
"""The share of the field that must be neither washed out nor dark."""
RIM_CONTRAST = 0.04
STRONGEST = 0.02
"""Contrast counts up to here, so that a few strong edges (text, a probe, a reflection) cannot stand in for texture."""
FAINTEST_COLOUR = 0.02
SHARP_FRAMES = 0.9
"""The quantile of detail that stands for an examination. Its median would sink in a long run of blurred frames."""
REMEMBERED = 500
"""Frames over which that is taken."""
NOISE_GAIN = 0.06
"""The slope that `_detail` finds in white noise whose `_grain` is 1."""


class Spoilage(Judge):
    least_detail: float = Field(
        default=0.003,
        gt=0,
        le=0.1,
        description="Change of contrast from pixel to pixel, in the smoothest direction, that is always enough.",
    )
    softest: float = Field(default=0.0019, gt=0, le=0.1, description="With less, no frame or still is informative.")
    share_of_sharp: float = Field(
        default=0.55, gt=0, le=1, description="Between the two, a frame needs this share of the sharp frames' detail."
    )
    most_glare: float = Field(default=0.35, gt=0, le=1, description="Share of the field that may be washed out.")
    most_foam: float = Field(default=0.06, gt=0, le=1, description="Share of the tissue that bubbles' rims may cover.")
    most_smear: float = Field(default=0.45, gt=0, le=2, description="One less the correlation of the colours' detail.")

    def clarity(self, picture: Picture) -> float:
        return self._scored(picture, sharp=0 if picture.moment.still else math.inf)

    def start(self) -> Callable[[Picture], float]:
        """Smooth mucosa and soft optics have little detail in their best frames, so the bar follows the examination."""
        recent: deque[float] = deque(maxlen=REMEMBERED)

        def clarity(picture: Picture) -> float:
            if picture.moment.still:
                return self.clarity(picture)
            detail, excess = self._measured(picture)
            if excess <= 1 and detail >= self.softest:
                recent.append(detail)
            return self._scored(picture, sharp=sorted(recent)[int(SHARP_FRAMES * len(recent))] if recent else 0)

        return clarity

    def _scored(self, picture: Picture, sharp: float) -> float:
        detail, excess = self._measured(picture)
        if excess > 1:
            return 1 / (1 + excess)
        enough = min(max(self.share_of_sharp * sharp, self.softest), self.least_detail)
        return detail / (detail + enough)

    def _measured(self, picture: Picture) -> tuple[float, float]:
        """The detail, and the worst of glare, foam and smear as a multiple of what is allowed."""
        return picture.cached(f"measured {self.key}", lambda: self._measure(picture))

    def _measure(self, picture: Picture) -> tuple[float, float]:
        grey = resize(picture.grey, (SIDE, SIDE))
        field = resize(picture.mask.view(np.uint8), (SIDE, SIDE))
        lighting = cv2.blur(grey, (7, 7))
        # Filters reach four pixels, and must not see the edge of the field or of a highlight.
        inner = cv2.erode(resize(picture.tissue.view(np.uint8), (SIDE, SIDE)), np.ones((9, 9), np.uint8))
        lit = cv2.bitwise_and(inner, ((lighting >= DARK) & (lighting <= WASHED_OUT)).view(np.uint8))
        if cv2.countNonZero(lit) <= LEAST_LIT * cv2.countNonZero(field):
            return 0.0, math.inf
        glare = _share(grey > WASHED_OUT, field)
        smear = 0 if picture.moment.still else _smear(picture, lit)  # Someone chose a still for what it shows.
        excess = max(glare / self.most_glare, _foam(grey, lit) / self.most_foam, smear / self.most_smear)
        if excess > 1:
            return 0.0, excess
        # The plain ratio would overrate faint marks in the dark. Light's own noise grows with its square root.
        brightness = np.sqrt((lighting + np.float32(DARK)) * (MID_GREY + DARK))
        return _detail(grey, brightness, lit, _grain(picture.grey, brightness, lit)), excess


def _share(chosen: np.ndarray, area: np.ndarray) -> float:
    return cv2.countNonZero(chosen & area) / cv2.countNonZero(area)


def _foam(grey: np.ndarray, lit: np.ndarray) -> float:
    """The share of thin bright marks, less that of thin dark ones. Mucosa has both alike; bubbles have bright rims."""
    grey, lit = resize(grey, (SIDE // 2, SIDE // 2)), lit[::2, ::2]  # At this size even a soft rim is thin.
    background = cv2.medianBlur(grey, 5).astype(np.float32)
    marks = (grey - background) / (background + DARK)
    return _share(marks > RIM_CONTRAST, lit) - _share(marks < -RIM_CONTRAST, lit)


def _smear(picture: Picture, lit: np.ndarray) -> float:
    """Some scopes take red, green and blue in turn. When they move fast, each colour shows the detail elsewhere."""
    logs = cv2.log(resize(picture.resized(SIDE), (SIDE // 2, SIDE // 2)) + np.float32(DARK))
    detail = (cv2.blur(logs, (3, 3)) - cv2.blur(logs, (9, 9))).clip(-0.1, 0.1)
    inner = cv2.erode(lit[::2, ::2], np.ones((5, 5), np.uint8))
    colours = detail[::2, ::2][inner[::2, ::2] > 0]
    # A colour with next to no detail agrees with any other.
    products = colours.T @ colours + FAINTEST_COLOUR**2 * (len(colours) + 1)
    strengths = np.sqrt(np.diag(products))
    correlations = products / np.outer(strengths, strengths)
    return float(1 - min(correlations[0, 1], correlations[1, 2]))


def _grain(full_grey: np.ndarray, brightness: np.ndarray, lit: np.ndarray) -> float:
    """The sensor's noise as a contrast, from the finest chequered pattern, of which tissue has next to nothing."""
    image = resize(full_grey, (2 * SIDE, 2 * SIDE))
    rows = image[::8].astype(np.int16) - image[1::8]  # A quarter of the rows is sample enough.
    return cv2.mean(np.abs(rows[:, ::2] - rows[:, 1::2]) / brightness[::4], lit[::4])[0]


def _detail(grey: np.ndarray, brightness: np.ndarray, lit: np.ndarray, grain: float) -> float:
    """The slope of fine texture in the direction that has least. Defocus takes it from all, and motion from one."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0)
    texture = np.clip((smooth - cv2.blur(smooth, (5, 5))) / brightness, -STRONGEST, STRONGEST)
    across, down = (cv2.Sobel(texture, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    counted = lit / np.float32(cv2.countNonZero(lit))
    xx, xy, yy = (
        np.vdot(first * counted, second) for first, second in ((across, across), (across, down), (down, down))
    )
    weakest = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    # Strong noise is clipped too, so its estimate runs high: it may take half of the slope at most.
    return float(np.sqrt(max(weakest - (NOISE_GAIN * grain) ** 2, weakest / 4, 0)))
