"""Clips whose stored bytes can go into a DICOM object as they are."""

from pathlib import Path

from evm_adapters.video.container import OpenBytes
from evm_platform.examination.clips import Clip


class StreamClip(Clip):
    """Its frames are those of a video stream."""

    open_bytes: OpenBytes


class ImageClip(Clip):
    """Its frames are those of an image file."""

    path: Path
