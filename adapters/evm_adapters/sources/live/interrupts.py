"""Lets Ctrl-C end a feed instead of the program."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def interrupt_calls(stop: Callable[[], None]) -> Iterator[None]:
    """Signals reach only the main thread. A reader on another thread belongs to a program that handles them itself."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    before = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def first_interrupt(*_: object) -> None:
        restore()
        # The interrupted code may hold the very lock that stopping needs.
        threading.Thread(target=stop).start()

    for number in numbers:
        signal.signal(number, first_interrupt)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            restore()
