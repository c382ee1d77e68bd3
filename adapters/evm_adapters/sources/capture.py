"""Live video: capture cards, RTSP, RTP, UDP, named pipes, and replay:FILE."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from evm_platform.examination.clips import Clip
from evm_platform.examination.source import Source

LIVE = re.compile(r"(rtsp|rtp|udp)://|(v4l2|dshow|avfoundation|replay):|/dev/(video\d|v4l/)")


class CaptureSource(Source):
    def claims(self, location: str) -> bool:
        path = location.partition("?")[0]
        return bool(LIVE.match(location)) or (os.path.exists(path) and Path(path).is_fifo())

    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        from evm_adapters.sources.live.feed import LiveClip
        from evm_adapters.sources.live.locations import signal_at

        return [LiveClip(signal_at(location, open_other))]
