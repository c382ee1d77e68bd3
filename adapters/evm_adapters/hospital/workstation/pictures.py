"""Frames for the browser: one line of JSON and then the JPEG, so that markers never travel apart from their frame."""

import json

import cv2
import numpy as np
from fastapi import Response

from evm_adapters.reporters.common.findings import marked_shot
from evm_platform.base.errors import EvmError
from evm_platform.baseline.blanking import blanked
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.examination.frames import Moment, Pixels
from evm_platform.examination.picture import SIDE, Picture, Point

JPEG_QUALITY = 88
WIDEST = 1920


class PictureResponse(Response):
    media_type = "application/octet-stream"


def pack_frame(pixels: Pixels, number: int, widest: int = WIDEST, **facts: object) -> bytes:
    """The whole frame. Positions among the facts are its pixels, however much the JPEG is shrunk."""
    width, height = pixels.width, pixels.height
    shrunk = widest, max(1, height * widest // width)
    rgb = pixels.scaled((0, 0, width, height), shrunk) if width > widest else pixels.rgb()
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return _packed(jpeg.tobytes(), number=number, width=width, height=height, aspect=pixels.aspect, **facts)


def field_response(frame: KeyFrame, point: Point | None = None) -> PictureResponse:
    """The field only, with a ring round a point of the full frame."""
    spots = [dict(zip("xy", frame.from_frame(point), strict=True))] if point else []
    number = frame.moment.number
    return PictureResponse(_packed(blanked(frame).jpeg, number=number, width=SIDE, height=SIDE, aspect=1, spots=spots))


def site_response(baseline: Baseline, site: str) -> PictureResponse:
    """A site as it was marked in the earlier examination."""
    if (shot := marked_shot(baseline.reported, site)) is None:
        raise EvmError("This site was not looked for, so it has no earlier view.")
    return field_response(shot.frame, shot.point)


def cut_like(model: KeyFrame, pixels: Pixels, number: int) -> KeyFrame:
    """A frame's field, taken to lie where that of a key frame near it does."""
    (left, top), place = model.placement.to_frame((0, 0)), model.placement
    to_frame = np.array([[place.scale_x, 0, left], [0, place.scale_y, top]])
    rgb = cv2.warpAffine(pixels.rgb(), to_frame, (SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    mask = model.picture().mask
    return KeyFrame.of(Picture.from_array(rgb * mask[..., None], mask, Moment(number), place))


def nearest_key_frame(baseline: Baseline, frame: int) -> KeyFrame:
    """It stands for the frame's field, so that the video need not be read."""
    clip, _ = baseline.examination.find(frame)
    return min(baseline.key_frames.values(), key=lambda key: (key.moment.clip != clip, abs(key.moment.number - frame)))


def _packed(jpeg: bytes, **facts: object) -> bytes:
    return json.dumps(facts, default=float).encode() + b"\n" + jpeg
