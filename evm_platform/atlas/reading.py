"""Takes stills and mosaics from a source."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import NamedTuple

import cv2
import numpy as np

from evm_platform.atlas.images import Image
from evm_platform.atlas.method import Images
from evm_platform.atlas.mosaic_file import mosaic_field_width
from evm_platform.atlas.protocols import FIELD_OF_VIEW, Micrograph, Mosaic, Mosaicker
from evm_platform.base.errors import EvmError
from evm_platform.base.progress import Progress
from evm_platform.examination.clips import Examination
from evm_platform.examination.field.circle import ProbeField, find_field, grey_of
from evm_platform.examination.field.text import find_text
from evm_platform.examination.frames import Frame, Moment

FRAMES_FOR_FIELD = 48
LEAST_CONTRAST = 1.0
"""A field whose grey levels deviate less shows nothing."""
LEAST_SHARE = 0.1
"""Of the frames of a clip's longest mosaic. Shorter ones come from a probe that is slipping or lifting off."""


class Shot(NamedTuple):
    moment: Moment
    grey: np.ndarray


def read_images(
    examination: Examination, settings: Images, field_of_view: float | None, progress: Progress
) -> Iterator[Image]:
    """Every still that shows something, and each clip's mosaics or stills."""
    microns_across = settings.field_of_view if field_of_view is None else field_of_view
    if not 0 < microns_across < np.inf:
        raise EvmError(f"A field of view of {microns_across:g} µm is impossible. State the field's diameter.")
    for first, field, shots in _runs(examination, progress):
        clip = examination.clips[first.clip]
        pictures = _pictures(shots, field, microns_across)
        scale = microns_across / field.width / settings.microns
        if first.still and (width := mosaic_field_width(clip.path)):
            ((_, grey),) = shots
            yield Image.of(grey, grey > 0, microns_across / width / settings.microns, True, (first.number,))
        elif first.still or settings.clips == "stills":
            for still in _spaced(filter(_shows_something, pictures), settings.spacing):
                yield Image.of(still.grey, still.mask, scale, False, (still.moment.number,))
        else:
            mosaics = _checked(settings.mosaicker, pictures)
            images = [Image.of(each.grey, each.mask, scale, True, each.frames) for each in mosaics]
            longest = max((len(image.frames) for image in images), default=0)
            yield from (image for image in images if len(image.frames) >= LEAST_SHARE * longest)


def read_mosaics(
    examination: Examination, mosaicker: Mosaicker, progress: Progress
) -> Iterator[tuple[Mosaic, ProbeField]]:
    """Every mosaic, at the source's own scale."""
    for _, field, shots in _runs(examination, progress):
        for mosaic in _checked(mosaicker, _pictures(shots, field, FIELD_OF_VIEW)):
            yield mosaic, field


def _runs(examination: Examination, progress: Progress) -> Iterator[tuple[Moment, ProbeField, Iterator[Shot]]]:
    """Each still or unbroken run of frames in which something is lit: its first moment, its field and its frames."""
    if examination.live:
        raise EvmError("A live feed has no last frame. Record the clip first.")
    start = 0

    def run_of(frame: Frame) -> tuple[int, int, int]:
        nonlocal start
        progress("Reading", frame.moment.number, examination.expected_frames)
        start = start if frame.moment.follows else frame.moment.number
        return start, frame.pixels.width, frame.pixels.height

    for _, frames in groupby(examination.frames(), run_of):
        shots = (Shot(frame.moment, grey_of(frame.pixels)) for frame in frames)
        while first := list(islice(shots, FRAMES_FOR_FIELD)):
            mean = np.asarray(np.mean([shot.grey for shot in first], axis=0), np.uint8)
            if field := find_field(mean):
                moment = first[0].moment
                yield moment, field if moment.still else _without_text(field, mean), chain(first, shots)
                break


def _without_text(field: ProbeField, mean: np.ndarray) -> ProbeField:
    """A mosaic would smear text too much for a search, but perhaps not too much for a reader."""
    text = find_text(cv2.cvtColor(field.cut(mean), cv2.COLOR_GRAY2RGB))
    return replace(field, mask=field.mask & ~text)


def _pictures(shots: Iterable[Shot], field: ProbeField, microns_across: float) -> Iterator[Micrograph]:
    return (Micrograph(field.cut(grey), field.mask, microns_across / field.width, moment) for moment, grey in shots)


def _shows_something(picture: Micrograph) -> bool:
    return cv2.meanStdDev(picture.grey, mask=picture.mask.view(np.uint8))[1].item() >= LEAST_CONTRAST


def _spaced(pictures: Iterable[Micrograph], seconds: float) -> Iterator[Micrograph]:
    due = -np.inf
    for picture in pictures:
        if picture.moment.time >= due:
            due = picture.moment.time + seconds - 1e-6
            yield picture


def _checked(mosaicker: Mosaicker, pictures: Iterable[Micrograph]) -> Iterator[Mosaic]:
    for mosaic in mosaicker.mosaics(pictures):
        grey, mask = mosaic.grey, mosaic.mask
        if (grey.dtype, grey.ndim, mask.dtype, mask.shape) != (np.uint8, 2, bool, grey.shape):
            raise mosaicker.fault("must give a grey uint8 image and a bool mask of the same shape.")
        if not mosaic.frames or mosaic.poses.shape != (len(mosaic.frames), 2, 3):
            raise mosaicker.fault("must give one or more frame numbers, and a 2 x 3 pose for each.")
        yield mosaic
