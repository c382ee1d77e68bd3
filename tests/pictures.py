"""Pictures of the phantom's tissue, and made-up regions, for the tests of matching."""

from functools import cache

import cv2
import numpy as np

from evm_adapters.phantom import Phantom
from evm_platform.examination.field import FieldCutter
from evm_platform.examination.frames import ArrayPixels, Frame, Moment
from evm_platform.sdk import Picture, Regions


def field_of(frame):
    return FieldCutter().cut(Frame(Moment(), ArrayPixels(frame)))


@cache
def tissue(seed=1):
    return field_of(Phantom(seed=seed, frames=40, sites=1).diagnostic[0])


def moved(picture, affine):
    rgb, mask = (cv2.warpAffine(each, affine, picture.mask.shape[::-1]) for each in (picture.rgb, picture.mask * 1.0))
    return Picture.from_array(rgb, mask > 0.99)


def made_up_regions(points, patterns, angles=None):
    """Each region's descriptor is its pattern, a closed curve, read from the angle onwards."""
    angles = np.zeros(len(points)) if angles is None else angles

    def describe_at(indices, turns):
        phases = (turns[:, None] + np.arange(16) * np.pi / 8)[:, :, None] * np.arange(1, patterns.shape[1] + 1)
        values = np.exp((patterns[indices, None, :] * np.exp(1j * phases)).real.sum(axis=2))
        return (values / np.linalg.norm(values, axis=1, keepdims=True)).astype(np.float32)

    shapes = np.tile(3 * np.eye(2), (len(points), 1, 1))
    return Regions(points, shapes, angles, describe_at(np.arange(len(points)), angles), (100, 100), describe_at)


def random_patterns(random, count):
    return 0.5 * (random.normal(size=(count, 3)) + 1j * random.normal(size=(count, 3)))
