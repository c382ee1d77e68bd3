"""Opens stored video so that FFmpeg sees nothing but the bytes it is given."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

import av
from av.container import InputContainer

from evm_platform.examination.frames import MAX_SIDE

OpenBytes = Callable[[], BinaryIO]

# Playlists (hls, concat, sdp and others) are left out: they would make FFmpeg open the files and URLs that they name.
FORMATS = (
    "mov,matroska,avi,flv,mpegts,mpeg,asf,mxf,dv,ogg,rm,nut,ivf,yuv4mpegpipe,"
    "mpegvideo,h264,hevc,m4v,mjpeg,jpeg_pipe,mpjpeg"
)
DECODER_LIMITS = {"max_pixels": str(MAX_SIDE**2)}
BUFFER_BYTES = 1 << 17
NO_PICTURE = "is cut short, or holds no picture that can be decoded"


class DamagedVideoError(Exception):
    """The message continues a sentence that the clip begins with its name."""


class SoundOnlyError(DamagedVideoError):
    """The file is a sound recording."""


@contextmanager
def open_video(open_bytes: OpenBytes) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    allowed = {"format_whitelist": FORMATS, "protocol_whitelist": "none"}
    with (
        open_bytes() as file,
        av.open(file, "r", container_options=allowed, options=DECODER_LIMITS, buffer_size=BUFFER_BYTES) as container,
    ):
        yield container, video_stream(container)


def video_stream(container: InputContainer) -> av.VideoStream:
    """The main picture: neither sound nor cover art, and the largest if there are several."""
    cover = av.stream.Disposition.attached_pic
    streams = [each for each in container.streams.video if each.codec_context and not each.disposition & cover]
    if not streams:
        only_sound = container.streams.audio and all(each.disposition & cover for each in container.streams.video)
        raise (SoundOnlyError if only_sound else DamagedVideoError)(NO_PICTURE)
    stream = max(streams, key=lambda each: each.codec_context.width * each.codec_context.height)
    stream.codec_context.options = dict(DECODER_LIMITS)
    return stream
