"""How long work says where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how many steps are done, and how many there are if that is known."""


def silent(task: str, done: int, total: int | None) -> None:
    """Shows nothing."""
