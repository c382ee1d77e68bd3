"""The DICOM objects that hold an examination's frames, and checked references to those frames."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Self

from pydicom import Dataset, dcmread
from pydicom.uid import VideoEndoscopicImageStorage, VLEndoscopicImageStorage

from evm_adapters.dicom.header import identity_of, object_of
from evm_adapters.dicom.images import image_header, write_image
from evm_adapters.dicom.objects import EVIDENCE_NAME
from evm_adapters.dicom.placeholders import derived_uid, new_uid, patient_and_study, with_study_date
from evm_adapters.dicom.wrapping import wrapped_pixels
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import ClipInfo, DicomObject, Examination, ExaminationInfo
from evm_platform.examination.identity import Identity, Patient, Study


@dataclass(frozen=True)
class FrameReference:
    """Frames of one object, numbered within it."""

    uids: DicomObject
    clip: ClipInfo
    frames: tuple[int, ...]


@dataclass(frozen=True)
class Evidence:
    patient: Patient
    study: Study
    examination: ExaminationInfo
    objects: list[DicomObject]
    """For each clip, the object that it came from or that wraps it."""

    @classmethod
    def of(cls, examination: ExaminationInfo, identity: Identity, edition: int = 0) -> Self:
        """Names the objects and writes nothing. The same file in the same study gets the same UIDs.

        Each `edition` has others, for when the last one has been withdrawn from a PACS.
        """
        patient, study = patient_and_study(identity, examination)
        objects = [
            clip.dicom or image_uids(clip.still, study.uid, position, *_content(clip, edition))
            for position, clip in enumerate(examination.clips)
        ]
        return cls(patient, study, examination, objects)

    @cached_property
    def frames_before(self) -> list[int]:
        """For each clip, how many of the examination's frames come before it; and last, the total."""
        return list(accumulate((clip.frames for clip in self.examination.clips), initial=0))

    def frame(self, number: int) -> FrameReference:
        return self.frames([number])[0]

    def frames(self, numbers: Iterable[int]) -> list[FrameReference]:
        """A reference for each object that holds some of the examination's frames. A frame past the end is refused."""
        before, within = self.frames_before, defaultdict(list)
        for number in numbers:
            if not 1 <= number <= before[-1]:
                raise EvmError(f"Frame {number} cannot be reported: the examination has frames 1 to {before[-1]}.")
            clip = bisect_left(before, number) - 1
            within[clip].append(number - before[clip])
        return [
            FrameReference(self.objects[clip], self.examination.clips[clip], tuple(sorted(set(frames))))
            for clip, frames in sorted(within.items())
        ]


def _content(clip: ClipInfo, edition: int) -> list[str]:
    """A PACS keeps the first object under a UID, so a video as stored and the same video turned must not share one."""
    return [
        clip.sha256 or new_uid(),
        *(["turned"] if clip.turned else []),
        *([f"edition {edition}"] if edition else []),
    ]


def image_uids(still: bool, study_uid: str, *content: object) -> DicomObject:
    """A study's new stills share one series, and its new videos another."""
    sop_class = VLEndoscopicImageStorage if still else VideoEndoscopicImageStorage
    return DicomObject(
        sop_class_uid=sop_class,
        sop_instance_uid=derived_uid(study_uid, *content),
        series_uid=derived_uid(study_uid, sop_class),
        study_uid=study_uid,
    )


def gather_evidence(
    examination: Examination,
    identity: Identity,
    folder: Path,
    name: str = EVIDENCE_NAME,
    reuse: Path | None = None,
    edition: int = 0,
) -> Evidence:
    """An examination's evidence. Each clip that is not DICOM is wrapped, as NAME-NUMBER.dcm in the folder.

    If the folder `reuse`, on the same disk, holds that very object already, the two folders share the file.
    """
    evidence = Evidence.of(examination.info, with_study_date(identity, examination), edition)
    examination.check_unchanged()
    clips = zip(examination.clips, examination.info.clips, evidence.objects, strict=False)
    for number, (clip, info, uids) in enumerate(clips, 1):
        if info.dicom:
            continue
        header, path = image_header(evidence.patient, evidence.study, uids, number), folder / f"{name}-{number:06}.dcm"
        if reuse and _holds(reuse / path.name, header):
            path.hardlink_to(reuse / path.name)
        else:
            with wrapped_pixels(clip, info, folder) as pixels:
                write_image(header, pixels, path)
    examination.check_unchanged()
    return evidence


def _holds(path: Path, header: Dataset) -> bool:
    if not path.is_file():
        return False
    stored = dcmread(path, stop_before_pixels=True)
    return (object_of(stored), identity_of(stored)) == (object_of(header), identity_of(header))
