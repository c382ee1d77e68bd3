"""What a PACS can be asked, whichever protocol reaches it."""

import logging
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydicom import Dataset

from evm_adapters.audit import record_by_hand
from evm_adapters.configuration import Configuration, Pacs
from evm_adapters.dicom.kinds import concerns_us, kind_of
from evm_platform.base.errors import EvmError

Level = Literal["STUDY", "SERIES", "IMAGE"]

MAX_ANSWERS = 10_000
MAX_FETCHED_BYTES = 64 << 30
"""For one object."""
DUPLICATE_INSTANCE = 0x0111
"""The status with which some archives answer an object that they have already."""

log = logging.getLogger("evm")


class UnavailableError(EvmError):
    """The PACS is down or refuses. The same request may succeed later."""


class NotOfferedError(UnavailableError):
    """The PACS says that it has no such service. An outage, a timeout or a refused request never means this."""


@dataclass(frozen=True)
class ListedSeries:
    uid: str
    wanted: list[str]
    """The UIDs of its endoscopy pictures and documents."""
    whole: bool
    """It holds nothing else."""


class Client(ABC):
    def __init__(self, name: str, pacs: Pacs, configuration: Configuration) -> None:
        self.name, self.pacs, self.configuration = name, pacs, configuration

    @abstractmethod
    def echo(self) -> None:
        """Return if the PACS answers."""

    def find(self, level: Level, **keys: str) -> list[Dataset]:
        """Match attributes by keyword. An empty value asks for that attribute."""
        if not self.pacs.queries:
            raise self.not_offered("takes no queries, as its configuration says.")
        return self._find(level, keys)

    @abstractmethod
    def _find(self, level: Level, keys: dict[str, str]) -> list[Dataset]: ...

    @abstractmethod
    def worklist(self, query: Dataset) -> list[Dataset]:
        """The scheduled procedure steps that match."""

    @abstractmethod
    def fetch(self, folder: Path, study: str, series: str = "") -> list[Path]:
        """Write the endoscopy pictures and the documents of a study or a series into the folder, as UID.dcm."""

    @abstractmethod
    def send(self, files: Sequence[Path]) -> None:
        """Return once the PACS has confirmed each file, in order."""

    def contents(self, study: str, series: str = "") -> list[ListedSeries]:
        """What there is to fetch of a study or a series. The rest is named in the log."""
        study, series = checked_uid(study), series and checked_uid(series)
        listed, others = [], []
        for parent in self.find("SERIES", StudyInstanceUID=study, SeriesInstanceUID=series, Modality=""):
            uid = checked_uid(parent.get("SeriesInstanceUID"))
            if series not in ("", uid):
                continue
            objects = self.find(
                "IMAGE", StudyInstanceUID=study, SeriesInstanceUID=uid, SOPInstanceUID="", SOPClassUID=""
            )
            for each in objects:
                each.Modality = parent.get("Modality")
            wanted = [checked_uid(each.get("SOPInstanceUID")) for each in objects if concerns_us(each)]
            others += [each for each in objects if not concerns_us(each)]
            listed.append(ListedSeries(uid, wanted, whole=len(wanted) == len(objects)))
        log_passed_over(others)
        return listed

    def audit(self, action: str, **details: object) -> None:
        """Record what this machine's user did by hand, if the configuration's workspace exists."""
        record_by_hand(self.configuration, action, pacs=self.name, **details)

    def unavailable(self, what: str) -> UnavailableError:
        return UnavailableError(f"The PACS {self.name} {what}")

    def not_offered(self, what: str) -> NotOfferedError:
        return NotOfferedError(f"The PACS {self.name} {what}")

    def too_many(self) -> EvmError:
        return EvmError(f"The PACS {self.name} has over {MAX_ANSWERS:,} matches. Narrow the search.")


def log_passed_over(headers: Sequence[Dataset]) -> None:
    for kind, count in Counter(map(kind_of, headers)).items():
        log.warning("Passed over as no endoscopy: %d x %s.", count, kind)


def checked_uid(uid: object) -> str:
    """A UID that is safe as a file's name and in a URL."""
    if not re.fullmatch(r"(?=.{1,64}\Z)[0-9]+(\.[0-9]+)*", text := str(uid)):
        raise EvmError(f"{text[:80]!r} is no UID. A UID has digits and dots; `evm pacs find` shows them.")
    return text
