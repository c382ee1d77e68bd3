"""The audit record, for its screen."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import AwareDatetime

from evm_adapters.hospital.workstation.access import ADMINISTRATOR, allow
from evm_adapters.hospital.workstation.station import By, Here, Number
from evm_platform.base.records import Record

ENTRIES_A_PAGE = 100

router = APIRouter()


class ShownEntry(Record):
    time: float
    actor: str
    action: str
    examination: int | None
    details: dict[str, Any]


class Entries(Record):
    entries: list[ShownEntry]
    older: int | None


@router.get("/audit")
@allow(ADMINISTRATOR)
def entries(
    station: Here,
    by: By,
    search: Annotated[str, Query(max_length=200)] = "",
    examination: Number | None = None,
    until: AwareDatetime | None = None,
    before: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
) -> Entries:
    """Newest first. `older` is the `before` of the next page, which new entries do not shift."""
    station.note_read(by, None, "read the audit record")
    found = station.workspace.audit.latest(ENTRIES_A_PAGE + 1, search, examination, until, before)
    shown = list(found.items())[:ENTRIES_A_PAGE]
    return Entries(
        entries=[
            ShownEntry.model_validate(asdict(each) | {"time": datetime.fromisoformat(each.time).timestamp()})
            for _, each in shown
        ],
        older=shown[-1][0] if len(found) > len(shown) else None,
    )
