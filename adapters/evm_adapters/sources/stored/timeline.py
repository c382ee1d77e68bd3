"""Which packet holds which frame: what counting and frame-exact seeking need."""

from collections.abc import Iterator
from itertools import chain, islice, repeat, takewhile
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from evm_adapters.sources.stored.decoding import Clock, Damage, decode, packets_of, seconds
from evm_adapters.video.container import DamagedVideoError, OpenBytes, open_video
from evm_platform.examination.clips import MAX_FRAMES

PACKET = np.dtype(
    [("stamp", "f8"), ("dts", "f8"), ("position", "i8"), ("size", "i8"), ("key", "?"), ("hidden", "?"), ("bad", "?")]
)
FRAMES_CHECKED = 24
SEEK_BY_BYTE = {"mpegts", "mpeg", "mpegvideo", "h264", "hevc", "m4v", "mjpeg", "jpeg_pipe"}
"""These have no index, and seeking them by time lands late."""
REORDERS_FREELY = {"h264", "hevc"}
"""For older codecs FFmpeg works out missing timestamps from the picture types."""
SKIPS_SAFELY = {"h264", "mpeg2video"}
"""In these, no picture depends on one that is marked as no reference."""


class Shown(NamedTuple):
    stream: av.VideoStream
    frame: av.VideoFrame
    repeated: bool
    """It stands in for a frame that cannot be decoded."""


class Timeline:
    """Built from packets alone where a short decode confirms what they say; otherwise by decoding everything once."""

    def __init__(self, open_bytes: OpenBytes, fps: float) -> None:
        self._open_bytes = open_bytes
        self.leaves_frames_out = False
        with open_video(open_bytes) as (container, stream):
            rows = map(_describe, islice(packets_of(container, stream), 2 * MAX_FRAMES + 1))
            self._packets = np.fromiter(rows, PACKET)
            reorders = stream.codec_context.name in REORDERS_FREELY and bool(stream.codec_context.has_b_frames)
        if len(self._packets) > 2 * MAX_FRAMES:  # Interlaced video may take two packets a frame.
            raise DamagedVideoError(f"has over {MAX_FRAMES:,} frames, which is the limit")
        order = self._order_by_timestamps(reorders)
        self._order = self._order_by_decoding() if order is None else order
        self._shown_at = np.full(len(self._packets), -1)
        self._shown_at[self._order] = np.arange(len(self._order))
        clock = Clock(fps)
        self.times = [clock.tick(stamp) for stamp in self._packets["stamp"][self._order].tolist()]

    def number_after(self, packet: int) -> int:
        """The number, counted from 1, of the frame that follows a packet's."""
        return int(self._shown_at[packet]) + 2

    def frames_from(self, index: int, damaged: bool = False) -> Iterator[Shown]:
        """The frames from an index (counted from 0) on. `damaged` says that the first of them may be lost."""
        if not damaged:
            for shown in takewhile(lambda shown: not shown.repeated, self._shown_from(index, exact=False)):
                yield shown
                index += 1
        yield from self._shown_from(index, exact=True)

    def _shown_from(self, index: int, exact: bool) -> Iterator[Shown]:
        """In place of a frame that does not come, the one before it is repeated, so that no number shifts."""
        if index >= len(self._order):
            return
        last = None
        for position, stream, frame in self._decoded_from(max(0, index - 1) if exact else index, exact):
            yield from repeat(last or Shown(stream, frame, repeated=True), position - index)
            if position >= index:
                yield Shown(stream, frame, repeated=False)
            index, last = max(index, position + 1), Shown(stream, frame, repeated=True)
        if last:
            yield from repeat(last, len(self._order) - index)

    def _decoded_from(self, index: int, exact: bool) -> Iterator[tuple[int, av.VideoStream, av.VideoFrame]]:
        """Frames with their indexes: from this one on if seeking reaches it, and otherwise from the first."""
        shown_by_then = (self._shown_at >= 0) & (self._shown_at <= index)
        keys = np.flatnonzero(self._packets["key"] & shown_by_then)
        if len(keys) and np.count_nonzero(self._order == self._order[index]) == 1:
            with open_video(self._open_bytes) as (container, stream):
                packets = self._skipping(stream, self._packets_from(container, stream, keys), index)
                frames = self._from_target(decode(stream, packets, exact=exact), index)
                if first := next(frames, None):
                    yield from self._placed(stream, chain([first], frames), index)
                    return
        with open_video(self._open_bytes) as (container, stream):
            yield from self._placed(stream, decode(stream, enumerate(packets_of(container, stream)), exact=exact), 0)

    def _placed(
        self, stream: av.VideoStream, frames: Iterator[tuple[int, av.VideoFrame]], expected: int
    ) -> Iterator[tuple[int, av.VideoStream, av.VideoFrame]]:
        for number, frame in frames:
            if expected >= len(self._order) or number >= len(self._packets):
                return
            # One packet may give two frames.
            position = expected if self._order[expected] == number else int(self._shown_at[number])
            if position >= expected:
                yield position, stream, frame
                expected = position + 1

    def _order_by_timestamps(self, reorders: bool) -> np.ndarray | None:
        packets = self._packets
        order = np.argsort(packets["stamp"], kind="stable")
        known_dts = packets["dts"][~np.isnan(packets["dts"])]
        regular = (np.diff(packets["stamp"][order]) > 0).all() and (np.diff(known_dts) >= 0).all()
        # AVI and bare streams stamp packets in stored order, which says nothing where the codec reorders them.
        if not regular or packets["bad"].any() or (reorders and (np.diff(order) == 1).all()):
            return None
        order = order[~packets["hidden"][order]]
        opening, damage = self._decoded_packets(FRAMES_CHECKED)
        order = order[np.argmax(order == opening[0]) :]
        expected = order[np.isin(order, opening)] if damage.lost else order[:FRAMES_CHECKED]
        return order if np.array_equal(expected, opening) else None

    def _order_by_decoding(self) -> np.ndarray:
        order, damage = self._decoded_packets(None)
        self.leaves_frames_out = damage.lost
        return order

    def _decoded_packets(self, limit: int | None, exact: bool = False) -> tuple[np.ndarray, Damage]:
        """The packets that give the first frames, in display order."""
        damage = Damage()
        with open_video(self._open_bytes) as (container, stream):
            frames = decode(stream, enumerate(packets_of(container, stream)), damage, exact)
            numbers = np.array([number for number, _ in islice(frames, limit)], int)
        return self._decoded_packets(limit, exact=True) if damage.suspect and not exact else (numbers, damage)

    def _packets_from(
        self, container: InputContainer, stream: av.VideoStream, keys: np.ndarray
    ) -> Iterator[tuple[int, av.Packet]]:
        """Numbered packets from the last of the key frames on; none if seeking cannot reach it."""
        for aim in keys[::-1][:3]:
            try:
                self._seek_before(container, stream, aim)
            except av.FFmpegError:
                return
            packets = packets_of(container, stream)
            number, packet = self._first_known(packets)
            if packet is not None and number <= keys[-1]:
                yield from islice(enumerate(chain([packet], packets), number), keys[-1] - number, None)
                return

    def _seek_before(self, container: InputContainer, stream: av.VideoStream, number: int) -> None:
        if container.format.name in SEEK_BY_BYTE:
            container.seek(int(self._packets["position"][:number].max(initial=0)), unsupported_byte_offset=True)
        else:
            container.seek(round(np.nan_to_num(self._packets["stamp"][number]) / stream.time_base), stream=stream)

    def _first_known(self, packets: Iterator[av.Packet]) -> tuple[int, av.Packet | None]:
        """Where a seek has landed. Place and size name a packet; its timestamp may differ after a seek."""
        for packet in islice(packets, FRAMES_CHECKED):
            same = np.flatnonzero((self._packets["position"] == packet.pos) & (self._packets["size"] == packet.size))
            if len(same) == 1:
                return int(same[0]), packet
        return 0, None

    def _skipping(
        self, stream: av.VideoStream, packets: Iterator[tuple[int, av.Packet]], index: int
    ) -> Iterator[tuple[int, av.Packet]]:
        """Spares the decoder the earlier pictures that nothing depends on."""
        codec = stream.codec_context
        for number, packet in packets:
            unwanted = (
                codec.name in SKIPS_SAFELY and number < len(self._packets) and 0 <= self._shown_at[number] < index
            )
            codec.skip_frame = "NONREF" if unwanted else "DEFAULT"
            yield number, packet

    def _from_target(
        self, frames: Iterator[tuple[int, av.VideoFrame]], index: int
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        """Nothing unless decoding really began at a whole picture, and then came to the frame wanted."""
        whole = False
        for number, frame in frames:
            whole = whole or frame.pict_type == av.video.frame.PictureType.I
            if self._shown_at[number] >= index:
                if whole and self._shown_at[number] == index:
                    yield number, frame
                    yield from frames
                return


def _describe(packet: av.Packet) -> tuple[float, float, int, int, bool, bool, bool]:
    dts = np.nan if packet.dts is None else packet.dts
    position = -1 if packet.pos is None else packet.pos
    return seconds(packet), dts, position, packet.size, packet.is_keyframe, packet.is_discard, packet.is_corrupt
