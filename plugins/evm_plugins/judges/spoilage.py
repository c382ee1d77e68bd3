"""Looks for what spoils a frame: blur, glare and darkness."""

import cv2
import numpy as np

from evm_platform.sdk import Judge, Picture


class Spoilage(Judge):
    def clarity(self, picture: Picture) -> float:
        grey = picture.thumbnail(224)
        detail = float(np.abs(grey - cv2.blur(grey, (5, 5))).mean() / (grey.mean() + 0.05))
        return detail / (detail + 0.008)
