"""Whether two pictures show the same stretch of wall beyond chance. This is what keeps another patient silent."""

import cv2
import numpy as np

from evm_platform.sdk import Picture
from evm_plugins._alignment.detail import SIDE, grid, small_and_tissue
from evm_plugins._alignment.refine import REACH, refine
from evm_plugins._alignment.warp import IDENTITY, Warp
from evm_plugins._route.pose import Pose

NODES = 56
_NODES, _ANCHORS = grid(NODES).reshape(NODES, NODES, 2), grid(8)


def evidence(first: Picture, first_pose: Pose, second: Picture, second_pose: Pose, deeper: float, turn: float) -> float:
    """Standard errors of the fine pattern's correlation, if the second was taken so much deeper and so turned."""
    angle, ahead = first_pose.to_wall(_NODES)
    mapping = cv2.resize(second_pose.to_picture(angle - turn, ahead - deeper), (SIDE, SIDE))
    rgb, tissue = (cv2.remap(image, mapping, None, cv2.INTER_LINEAR) for image in small_and_tissue(second))
    unmoved = Warp(_ANCHORS, _ANCHORS, np.ones(len(_ANCHORS)), REACH, IDENTITY)
    alignment = refine(first, Picture.from_array(rgb, tissue > 0.99), unmoved)
    return alignment.place_evidence if alignment else 0
