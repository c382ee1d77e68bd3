"""Finds the part of each frame that shows tissue, and cuts it out."""

import cv2
import numpy as np

from evm_platform.frames import Frame
from evm_platform.picture import SIDE, Picture, Placement


class FieldCutter:
    """Give it the frames of one examination in order. It never looks ahead."""

    def cut(self, frame: Frame) -> Picture:
        pixels = frame.pixels
        if not frame.moment.follows or not hasattr(self, "_box"):
            lit = cv2.morphologyEx((pixels.rgb().max(axis=2) > 14).astype(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9)))
            contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            field = np.full_like(lit, 0 if contours else 255)
            if contours:
                cv2.fillConvexPoly(field, cv2.convexHull(max(contours, key=cv2.contourArea)), 255)
            self._box = left, top, width, height = cv2.boundingRect(field)
            scale = max(width, height) / SIDE
            self._size = round(width / scale), round(height / scale)
            x, y = (SIDE - self._size[0]) // 2, (SIDE - self._size[1]) // 2
            self._window = np.s_[y : y + self._size[1], x : x + self._size[0]]
            self._mask = np.zeros((SIDE, SIDE), np.uint8)
            self._mask[self._window] = cv2.resize(field[top : top + height, left : left + width], self._size)
            self._mask = cv2.erode(self._mask, np.ones((5, 5))) > 127
            self._placement = Placement(left - x * scale, top - y * scale, scale, scale)
        rgb = np.zeros((SIDE, SIDE, 3), np.uint8)
        rgb[self._window] = pixels.scaled(self._box, self._size)
        rgb = cv2.copyTo(rgb, self._mask.view(np.uint8))
        return Picture.from_array(rgb, self._mask, frame.moment, self._placement)
