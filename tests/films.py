"""Small videos in which each frame shows its own number."""

from fractions import Fraction

import av
import cv2
import numpy as np

SIZE = (160, 96)
BITS = 10


def numbered(number, size=SIZE):
    """Ten bars that spell the number, over a coloured ramp."""
    image = np.zeros((96, 160, 3), np.uint8)
    image[:48] = np.repeat([40 + 180 * (number >> bit & 1) for bit in range(BITS)], 16)[:, None]
    image[48:] = np.linspace((200, 40, 60), (40, 160, 200), 160)
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)


def number_in(pixels):
    bars = pixels.scaled((0, 0, pixels.width, pixels.height), (160, 96))[24, 8::16, 1]
    return sum(int(level > 130) << bit for bit, level in enumerate(bars))


def numbers_in(clip, start=1):
    return [number_in(pixels) for _, pixels in clip.read(start)]


def write_film(target, numbers=range(1, 41), codec="libx264", size=SIZE, *, stamps=None, sound=False, **settings):
    """`stamps` are in twenty-fifths of a second. Other settings: format, pix_fmt, options, muxer, aspect,
    metadata, and rotation, as degrees anticlockwise and whether it is then mirrored.
    """
    target = target if hasattr(target, "write") else str(target)
    with av.open(target, "w", format=settings.get("format"), container_options=settings.get("muxer")) as container:
        container.metadata.update(settings.get("metadata", {}))
        audio = container.add_stream("mp2", 48000, layout="mono") if sound else None
        options = {"g": "12", "bf": "2", "sc_threshold": "1000000000" if codec.startswith("mpeg") else "0"}
        options = {} if codec == "mjpeg" else options
        stream = container.add_stream(codec, 25, options | settings.get("options", {}))
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = *size, settings.get("pix_fmt", "yuv420p")
        stream.codec_context.thread_count = 1
        if "aspect" in settings:
            stream.codec_context.sample_aspect_ratio = settings["aspect"]
        if "rotation" in settings:
            stream.set_display_rotation(settings["rotation"][0], hflip=settings["rotation"][1])
        for position, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(numbered(number, size), format="rgb24")
            frame.pts, frame.time_base = stamps[position] if stamps else position, Fraction(1, 25)
            container.mux(stream.encode(frame))
            if audio:
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 1920), np.int16), format="s16", layout="mono")
                silence.sample_rate, silence.pts = 48000, 1920 * position
                container.mux(audio.encode(silence))
        container.mux(stream.encode(None))
    return target


def spoil_frame(path, number):
    """Overwrite the packet that holds a frame, as a bad sector does."""
    with av.open(str(path)) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
        packet = sorted(packets, key=lambda each: each.pts or 0)[number - 1]
    content = bytearray(path.read_bytes())
    start = content.index(bytes(packet), packet.pos)
    content[start : start + packet.size] = bytes(packet.size)
    path.write_bytes(content)
