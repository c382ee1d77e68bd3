"""Frames for the browser: one line of JSON and then the JPEG, so that markers never travel apart from their frame."""

import json
from typing import Literal

import cv2
import numpy as np
from fastapi import Response

from evm_adapters.reporters.common.findings import marked_shot
from evm_adapters.reporters.common.shots import Shot
from evm_platform.base.errors import EvmError
from evm_platform.baseline.blanking import blanked
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.examination.frames import Moment, Pixels
from evm_platform.examination.picture import SIDE, Picture, Point
from evm_platform.stages.basis import Basis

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


def field_response(
    frame: KeyFrame,
    point: Point | None = None,
    radius: float | None = None,
    basis: Basis | Literal["hunch"] | None = None,
    **facts: object,
) -> PictureResponse:
    """The field only, with a ring round a point of the full frame. `radius` is in pixels of the full frame too."""
    ring = {"radius": radius and radius / max(frame.placement.scale_x, frame.placement.scale_y), "basis": basis}
    spots = [dict(zip("xy", frame.from_frame(point), strict=True)) | ring] if point else []
    facts = {"number": frame.moment.number, "width": SIDE, "height": SIDE, "aspect": 1, "spots": spots} | facts
    return PictureResponse(_packed(blanked(frame).jpeg, **facts))


def site_response(baseline: Baseline, name: str, view_frame: int | None = None) -> PictureResponse:
    """A site in the earlier view that matched or, without one, as it was first marked. The facts say when that was."""
    matched = [spot for site in baseline.sites if site.name == name for spot in site.views if spot.frame == view_frame]
    if matched:
        shot: Shot | None = Shot(baseline.key_frames[matched[0].frame], matched[0].point)
    else:
        baseline = baseline.reported
        shot = marked_shot(baseline, name)
    if shot is None:
        raise EvmError("This site was not looked for, so it has no earlier view.")
    past = baseline.past_of(shot.frame.moment.number)
    moment, study = past.own(shot.frame.moment), past.identity.study
    file = past.examination.clips[moment.clip].name if moment.still else None
    return field_response(shot.frame, shot.point, number=moment.number, date=study and study.date, file=file)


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
