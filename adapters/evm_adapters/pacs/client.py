"""What a PACS can be asked, whichever protocol reaches it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydicom import Dataset

from evm_adapters.audit import record_by_hand
from evm_adapters.configuration import Configuration, Pacs
from evm_platform.base.errors import EvmError

Level = Literal["STUDY", "SERIES", "IMAGE"]

MAX_ANSWERS = 10_000
MAX_FETCHED_BYTES = 64 << 30
"""For one object."""


class UnavailableError(EvmError):
    """The PACS is down or refuses. The same request may succeed later."""


class Client(ABC):
    def __init__(self, name: str, pacs: Pacs, configuration: Configuration) -> None:
        self.name, self.pacs, self.configuration = name, pacs, configuration

    @abstractmethod
    def echo(self) -> None:
        """Return if the PACS answers."""

    @abstractmethod
    def find(self, level: Level, **keys: str) -> list[Dataset]:
        """Match attributes by keyword. An empty value asks for that attribute."""

    @abstractmethod
    def worklist(self, query: Dataset) -> list[Dataset]:
        """The scheduled procedure steps that match."""

    @abstractmethod
    def fetch(self, folder: Path, study: str, series: str = "") -> list[Path]:
        """Write each object of a study or a series into the folder, as UID.dcm."""

    @abstractmethod
    def send(self, files: Sequence[Path]) -> None:
        """Return once the PACS has confirmed each file, in order."""

    def audit(self, action: str, **details: object) -> None:
        """Record what this machine's user did by hand, if the configuration's workspace exists."""
        record_by_hand(self.configuration, action, pacs=self.name, **details)

    def unavailable(self, what: str) -> UnavailableError:
        return UnavailableError(f"The PACS {self.name} {what}")

    def too_many(self) -> EvmError:
        return EvmError(f"The PACS {self.name} has over {MAX_ANSWERS:,} matches. Narrow the search.")


def checked_uid(uid: object) -> str:
    """A UID that is safe as a file's name and in a URL."""
    if not re.fullmatch(r"(?=.{1,64}\Z)[0-9]+(\.[0-9]+)*", text := str(uid)):
        raise EvmError(f"{text[:80]!r} is no UID. A UID has digits and dots; `evm pacs find` shows them.")
    return text
