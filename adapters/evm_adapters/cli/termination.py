"""Makes a request to terminate unwind the program as Ctrl-C does, so that no unfinished output is left behind."""

import atexit
import signal
from types import FrameType

SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def unwind_on_termination() -> None:
    received: list[int] = []

    def unwind(number: int, frame: FrameType | None) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)
        raise SystemExit(128 + number)

    def die_of_it() -> None:
        """A service manager tells a stop from a failure by how the process ended."""
        for number in received:
            signal.raise_signal(number)

    atexit.register(die_of_it)  # The first to be registered runs last.
    for number in SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has SIGHUP ignored.
            signal.signal(number, unwind)
