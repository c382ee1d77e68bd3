"""Lets methods share what is computed from a picture, while each behaves, and is timed, as if it were alone."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.examination.picture import Picture

T = TypeVar("T")
SHARED_KEY_FRAMES = 256


class Computed(NamedTuple):
    value: Any
    seconds: float


Shared = dict[str, Computed]
"""By the keys of a picture's memo."""


class Meter:
    """A method's clock: processor time, plus the time that it would have spent on what others computed."""

    borrowed = 0.0

    def now(self) -> float:
        return time.process_time() + self.borrowed


class SharedPicture(Picture):
    """One method's view of a picture. Its own memo holds only what that method asked for."""

    def __init__(self, picture: Picture, shared: Shared, meter: Meter) -> None:
        # Bound to the store, not to self: a cycle would keep every frame's pixels until the collector ran.
        self._borrow = partial(_borrow, shared, meter)
        load = partial(self._borrow, "pixels", lambda: (picture.rgb, picture.mask))
        super().__init__(load, picture.moment, picture.placement, dict(picture.memo))

    def cached(self, key: str, compute: Callable[[], T]) -> T:
        return super().cached(key, lambda: self._borrow(key, compute))


def _borrow(shared: Shared, meter: Meter, key: str, compute: Callable[[], Any]) -> Any:
    if key in shared:
        meter.borrowed += shared[key].seconds
    else:
        started = meter.now()
        shared[key] = Computed(compute(), meter.now() - started)
    return shared[key].value


@dataclass
class _SharedKeyFrame(KeyFrame):
    share: Callable[[Picture, bytes, float], Picture] = field(kw_only=True)

    def picture(self, turn: float = 0) -> Picture:
        return self.share(super().picture(turn), self.jpeg, turn)


class KeyFramePool:
    """Methods mostly keep the same key frames. Equal pictures are held once, and their regions are found once."""

    def __init__(self) -> None:
        self._jpegs: dict[bytes, bytes] = {}
        self._shared: Callable[[bytes, float], Shared] = lru_cache(SHARED_KEY_FRAMES)(lambda jpeg, turn: {})

    def adopt(self, baseline: Baseline, meter: Meter) -> Baseline:
        def share(picture: Picture, jpeg: bytes, turn: float) -> Picture:
            return SharedPicture(picture, self._shared(jpeg, turn), meter)

        def adopted(frame: KeyFrame) -> KeyFrame:
            values = {each.name: getattr(frame, each.name) for each in fields(KeyFrame)}
            values["jpeg"] = self._jpegs.setdefault(frame.jpeg, frame.jpeg)
            return _SharedKeyFrame(**values, share=share)

        return replace(baseline, key_frames={number: adopted(frame) for number, frame in baseline.key_frames.items()})
