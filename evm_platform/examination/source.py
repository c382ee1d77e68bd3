"""The protocol of frame sources."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

from evm_platform.examination.clips import Clip
from evm_platform.registry.plugin import Plugin


class Source(Plugin):
    """Opens one kind of path or URL."""

    kind = "source"
    priority: ClassVar[int] = 0
    """Where several sources claim a location, the highest opens it."""

    @abstractmethod
    def claims(self, location: str) -> bool:
        """Whether this source can open the location. Be quick: every source is asked."""

    @abstractmethod
    def open(self, location: str, open_other: Callable[[str], list[Clip]]) -> list[Clip]:
        """The clips there, in order. `open_other` opens a part, such as a file of a folder, through any source."""
