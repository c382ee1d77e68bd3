"""Turns a clip that is not DICOM into pixel data, without encoding it again where it fits a transfer syntax."""

import io
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.container import InputContainer
from PIL import ExifTags, Image, JpegImagePlugin
from pydicom import uid

from evm_adapters.dicom.encoding import encode_still, encode_video
from evm_adapters.dicom.images import PixelData
from evm_adapters.video.clips import ImageClip, StreamClip
from evm_adapters.video.container import open_video
from evm_adapters.video.encoding import TICK
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import Clip, ClipInfo

H264_PROFILES = ("Constrained Baseline", "Main", "High")
"""A High Profile decoder must read all three."""
STREAM_SYNTAXES = (
    ("h264", H264_PROFILES, range(42), uid.MPEG4HP41),
    ("h264", H264_PROFILES, (42,), uid.MPEG4HP422D),
    ("hevc", ("Main",), range(154), uid.HEVCMP51),
    ("hevc", ("Main 10",), range(154), uid.HEVCM10P51),
    ("mpeg2video", ("Main",), (8, 10), uid.MPEG2MPML),
    ("mpeg2video", ("Main",), (4, 6), uid.MPEG2MPHL),
)
"""Codec, profiles and levels as FFmpeg reports them, and the transfer syntax that they fit (PS3.5, 8.2)."""
WITHOUT_DISPLAY_TIMES = ("avi", "h264", "hevc")
"""Containers that do not say in which order frames are shown."""
MPEG2_HIGH_SIZES = ((1280, 720), (1920, 1080))
SUBSAMPLED = (1, 2)
"""Pillow's numbers for 4:2:2 and 4:2:0: an endoscopic JPEG must be YBR_FULL_422."""


@contextmanager
def wrapped_pixels(clip: Clip, info: ClipInfo, scratch: Path) -> Iterator[PixelData]:
    """Pixel data whose frame N is the clip's frame N. A video waits in a nameless file in the `scratch` folder."""
    clip = clip.stored()
    if clip.still:
        yield _wrap_still(clip, info)
        return
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as file:
        pixels = None
        if isinstance(clip, StreamClip):
            with suppress(av.FFmpegError):
                pixels = _copy_stream(clip, info, file)
        if pixels is None:
            file.seek(0)
            file.truncate()
            pixels = encode_video(clip.read(), info.fps, file)
        if (pixels.frames, pixels.width, pixels.height) != (info.frames, info.width, info.height):
            raise EvmError(f"{clip.path or 'The clip'} has changed since it was read. Run the command again.")
        yield pixels


def _wrap_still(clip: Clip, info: ClipInfo) -> PixelData:
    lossy = False
    if isinstance(clip, ImageClip):
        with Image.open(clip.path) as image:
            lossy = isinstance(image, JpegImagePlugin.JpegImageFile)
            if isinstance(image, JpegImagePlugin.JpegImageFile) and _is_plain_baseline(image):
                data = clip.path.read_bytes()
                return PixelData(uid.JPEGBaseline8Bit, io.BytesIO(data), [len(data)], info.width, info.height)
    return encode_still(next(clip.read())[1], lossy)


def _is_plain_baseline(image: JpegImagePlugin.JpegImageFile) -> bool:
    return (
        image.format == "JPEG"
        and JpegImagePlugin.get_sampling(image) in SUBSAMPLED
        and not image.info.get("progressive")
        and all(max(table) <= 255 for table in image.quantization.values())
        and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    )


def _copy_stream(clip: StreamClip, info: ClipInfo, file: IO[bytes]) -> PixelData | None:
    """Moves the video's packets into an MP4, leaving sound and metadata behind.

    They pass at the even rate that the header states, since viewers find frame N by that.
    """
    if (places := _display_places(clip, info)) is None:
        return None
    ticks = 1 / (info.fps * TICK)
    delay = max(index - place for index, place in enumerate(places))
    with open_video(clip.open_bytes) as (source, stream), av.open(file, "w", format="mp4") as target:
        if (syntax := _syntax_of(stream)) is None:
            return None
        aspect = float(stream.sample_aspect_ratio or 1)
        copy = target.add_stream_from_template(stream)
        copy.time_base = TICK
        for index, (packet, place) in enumerate(zip(_packets(source, stream), places, strict=False)):
            packet.stream, packet.time_base = copy, TICK
            packet.pts, packet.dts = round(place * ticks), round((index - delay) * ticks)
            packet.duration = round(ticks)
            target.mux(packet)
    return PixelData(syntax, file, [file.seek(0, io.SEEK_END)], info.width, info.height, len(places), info.fps, aspect)


def _display_places(clip: StreamClip, info: ClipInfo) -> list[int] | None:
    """For each packet, how many frames are shown before its own.

    None unless the stream fits a syntax and each packet is one frame as it was read. After an edit list, a cut in
    mid-GOP or damage it is not, and viewers would disagree about which frame a number means.
    """
    stamps: list[int] = []
    with open_video(clip.open_bytes) as (source, stream):
        unordered = stream.codec_context.has_b_frames and source.format.name in WITHOUT_DISPLAY_TIMES
        if info.losses or info.turned or unordered or _syntax_of(stream) is None:
            return None
        last_dts = -math.inf
        for packet in _packets(source, stream):
            if packet.pts is None or packet.is_discard or (packet.is_keyframe and not _upright(stream, packet, info)):
                return None
            if packet.dts is not None:
                if packet.dts < last_dts:  # The clock starts again where two recordings were joined.
                    return None
                last_dts = packet.dts
            stamps.append(packet.pts)
    if not len(set(stamps)) == len(stamps) == info.frames or min(stamps) < stamps[0]:
        return None
    return np.argsort(np.argsort(stamps)).tolist()


def _packets(source: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    return (packet for packet in source.demux(stream) if packet.size)


def _syntax_of(stream: av.VideoStream) -> uid.UID | None:
    decoder = stream.codec_context
    for codec, profiles, levels, syntax in STREAM_SYNTAXES:
        if decoder.name == codec and decoder.profile in profiles and decoder.level in levels:
            square = stream.sample_aspect_ratio in (0, 1)
            if syntax == uid.MPEG2MPHL and (decoder.width, decoder.height) not in MPEG2_HIGH_SIZES:
                return None
            return syntax if square or syntax == uid.MPEG2MPML else None
    return None


def _upright(stream: av.VideoStream, key_packet: av.Packet, info: ClipInfo) -> bool:
    """Whether a key frame is stored as it was read: of the same size, and not to be turned."""
    decoder = stream.codec_context
    frames = [*decoder.decode(key_packet), *decoder.decode(None)]
    decoder.flush_buffers()
    return all((frame.width, frame.height, frame.rotation) == (info.width, info.height, 0) for frame in frames)
