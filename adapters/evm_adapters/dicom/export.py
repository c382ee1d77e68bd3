"""An examination for a study: new objects that hold the field, pseudonyms, and nothing else of the source."""

import tempfile
from collections import deque
from collections.abc import Iterator
from functools import reduce
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset

from evm_adapters.dicom import codes
from evm_adapters.dicom.encoding import encode_still, encode_video, of_one_size
from evm_adapters.dicom.evidence import Evidence, image_uids
from evm_adapters.dicom.images import image_header, write_image
from evm_adapters.dicom.objects import PRODUCT, code_sequence, dataset
from evm_adapters.dicom.placeholders import with_study_date
from evm_adapters.dicom.pseudonyms import Pseudonyms
from evm_platform import __version__
from evm_platform.base.errors import EvmError
from evm_platform.base.files import staged_folder
from evm_platform.base.progress import Progress, silent
from evm_platform.examination.clips import Clip, Examination
from evm_platform.examination.field.finder import FieldFinder
from evm_platform.examination.field.text import find_text
from evm_platform.examination.frames import ArrayPixels, Pixels
from evm_platform.examination.identity import Patient

FRAMES_AHEAD = 50
"""The field finder takes some frames to be sure of new text or a new border, so blanking starts this much earlier."""
TEXT_FRAMES_AROUND = 8
"""A highlight can hide text from the search in one frame, but hardly in all of these."""

METHODS = (
    codes.standard("113100", "Basic Application Confidentiality Profile"),
    codes.standard("113101", "Clean Pixel Data Option"),
    codes.standard("113107", "Retain Longitudinal Temporal Information Modified Dates Option"),
)


def export_deidentified(
    examination: Examination,
    folder: Path,
    pseudonyms: Pseudonyms,
    patient_id: str | None = None,
    progress: Progress = silent,
) -> Patient:
    """Write an object for each clip, with frame numbers and pixel positions kept. Returns the patient's pseudonym."""
    if examination.live:
        raise EvmError("A live feed cannot be exported. Record it first.")
    identity = examination.identity.with_patient_id(patient_id)
    with staged_folder(folder) as scratch:
        for frame in examination.frames():
            progress("Counting frames", frame.moment.number, examination.expected_frames)
        source = Evidence.of(examination.info, with_study_date(identity, examination))
        patient, study = pseudonyms.patient(source.patient), pseudonyms.study(source.study, source.patient)

        def frames_of(position: int) -> Iterator[tuple[float, Pixels]]:
            for number, frame in enumerate(_blanked(examination.clips[position]), source.frames_before[position] + 1):
                progress("Exporting", number, source.frames_before[-1])
                yield frame

        for position, clip in enumerate(examination.clips):
            original = source.objects[position].sop_instance_uid
            uids = image_uids(clip.still, study.uid, pseudonyms.uid(original), __version__)
            header = image_header(patient, study, uids, position + 1)
            del header.InstanceCreationDate, header.InstanceCreationTime
            header.update(_declarations())
            frames = frames_of(position)
            with tempfile.TemporaryFile(dir=scratch) as file:
                pixels = encode_still(next(frames)[1]) if clip.still else encode_video(frames, clip.fps, file)
                write_image(header, pixels, scratch / f"{study.uid[-12:]}-{position + 1:06}.dcm")
        examination.check_unchanged()
    return patient


def _declarations() -> Dataset:
    return dataset(
        Manufacturer="",  # Our name marks an object as a result, and this is an examination.
        PatientIdentityRemoved="YES",
        DeidentificationMethod=f"{PRODUCT} export",
        DeidentificationMethodCodeSequence=[item for method in METHODS for item in code_sequence(method)],
        LongitudinalTemporalInformationModified="MODIFIED",
        BurnedInAnnotation="NO",
    )


def _blanked(clip: Clip) -> Iterator[tuple[float, Pixels]]:
    """Each frame, black wherever it or one of the next few frames is not field, and where those round it show text."""
    ahead = enumerate(_outside_the_field(clip), 1)
    last_outside = np.zeros((1, 1), np.int32)
    texts = (find_text(pixels.rgb()) for _, pixels in clip.read())
    texts_around: deque[np.ndarray] = deque(islice(texts, TEXT_FRAMES_AROUND), maxlen=2 * TEXT_FRAMES_AROUND + 1)
    for number, (time, pixels) in enumerate(clip.read(), 1):
        for later, outside in islice(ahead, FRAMES_AHEAD if number == 1 else 1):
            last_outside = np.where(outside, np.int32(later), last_outside)
        texts_around.extend(islice(texts, 1))
        shown = (last_outside < number) & ~reduce(np.logical_or, texts_around)
        yield time, ArrayPixels(cv2.copyTo(pixels.rgb(), shown.view(np.uint8)), pixels.aspect)


def _outside_the_field(clip: Clip) -> Iterator[np.ndarray]:
    """Looks at every frame, unlike the pipeline: text that shows for a moment must not get through."""
    finder = None
    for _, pixels in of_one_size(clip.read()):
        finder = finder or FieldFinder(pixels)
        finder.look(pixels)
        yield ~finder.layout.frame_mask if finder.layout else np.ones((pixels.height, pixels.width), bool)
