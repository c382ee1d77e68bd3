"""What a live examination looks for. Whatever goes wrong in finding that out, recording starts."""

import logging
import time
from dataclasses import dataclass

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.history import Sought, SoughtBaseline
from evm_platform.base.errors import UnreadableError
from evm_platform.baseline.sites import MAX_SITES

MARKS_WAIT = 30.0
"""Seconds for marks that have just been made. An index takes minutes, and is not waited for."""
POLL_SECONDS = 0.1

log = logging.getLogger("evm")


@dataclass(frozen=True)
class LiveSearch:
    sought: Sought
    baseline: SoughtBaseline | None

    @classmethod
    def prepare(cls, workspace: Workspace, examination: int) -> "LiveSearch":
        sought = _after_marks(workspace, examination)
        # Each failure notes one more baseline as damaged, which is then no source.
        for _ in sought.sources[:]:
            try:
                return cls(sought, workspace.history.baseline(sought))
            except UnreadableError as error:
                log.warning("Examination %d, live: %s", examination, error)
                sought = workspace.history.before(examination)
        return cls(sought, None)

    @property
    def warnings(self) -> list[str]:
        """The gravest first."""
        record, stored = self.sought.record, self.sought.examination
        with_sites = [each for each in record.before(stored) if record.attestations[each.id]]
        warnings = [
            f"Examination {each.id} is damaged on the disk, so its pictures are not used."
            for each in with_sites
            if each.damaged
        ]
        warnings += [
            f"Examination {each.id} was still being prepared, so its newest marks are not used."
            for each in self.sought.unsettled
            if not each.damaged
        ]
        if len(self.sought.names) > MAX_SITES == len(self.sought.inputs.looked_for):
            warnings.append(f"Only {MAX_SITES} of {len(self.sought.names)} open sites are looked for.")
        return warnings + [
            f"The date of examination {each.id} is in doubt. Check it, and this computer's clock."
            for each in record.examinations
            if each.doubt
        ]


def _after_marks(workspace: Workspace, examination: int) -> Sought:
    deadline = time.monotonic() + MARKS_WAIT
    while True:
        sought = workspace.history.before(examination)
        soon_done = [each for each in sought.unsettled if all(job.kind != "index" for job in each.jobs)]
        if not soon_done or time.monotonic() > deadline:
            return sought
        time.sleep(POLL_SECONDS)
