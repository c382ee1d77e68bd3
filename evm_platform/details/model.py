"""Details of a site, and of a Barrett's segment, as one examination found them."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import lru_cache
from itertools import takewhile
from operator import attrgetter
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, model_serializer

from evm_platform.base.records import Record
from evm_platform.details import typed
from evm_platform.details.terms import severity

MAX_TEXT_LENGTH = 200
MAX_NOTE_LENGTH = 2000


def _as_typed(read: Callable[[object], object]) -> BeforeValidator:
    return BeforeValidator(lambda value: None if typed.is_nothing(value) else read(value))


Line = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Note = Annotated[str, Field(max_length=MAX_NOTE_LENGTH)]
Centimetres = Annotated[float | None, _as_typed(typed.centimetres)]


class _Sparse(Record):
    """Stores only the details that are known."""

    @model_serializer(mode="wrap")
    def _without_unknown(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if value is not None or name not in COLUMNS}


class Details(_Sparse):
    """What one examination found of a site. Each value may be given as people type it."""

    organ: Annotated[Line | None, _as_typed(typed.organ)] = Field(default=None, description="Such as oesophagus.")
    distance_cm: Centimetres = Field(default=None, description="From the incisors, or from the anus.")
    clock: Annotated[float | None, _as_typed(typed.clock)] = Field(
        default=None, description="The clock position, from 1 to 12.5 in half hours."
    )
    size_mm: Annotated[float | None, _as_typed(typed.millimetres)] = Field(
        default=None, description="The longest side."
    )
    paris: Annotated[str | None, _as_typed(typed.paris)] = Field(
        default=None, description="The Paris class, such as 0-IIa or 0-IIa+IIc."
    )
    specimen: Annotated[Line | None, _as_typed(typed.text)] = Field(default=None, description="The specimen's number.")
    histology: Annotated[Line | None, _as_typed(typed.histology)] = Field(
        default=None, description="Of the specimen that this examination took."
    )
    treatment: Annotated[Line | None, _as_typed(typed.text)] = Field(default=None, description="Such as EMR.")
    note: Annotated[Note | None, _as_typed(typed.text)] = Field(default=None, description="Any other remark.")
    next_surveillance: Annotated[date | None, _as_typed(typed.day)] = Field(
        default=None, description="When it is to be looked at again, as YYYY-MM-DD."
    )

    @property
    def known(self) -> dict[str, Any]:
        """By column."""
        return {name: value for name in SITE_COLUMNS if (value := getattr(self, name)) is not None}


class Extent(_Sparse):
    """A Barrett's segment, as one examination measured it."""

    prague: Annotated[str | None, _as_typed(typed.prague)] = Field(
        default=None, description="The examination's Prague class, such as C2M5."
    )
    junction_cm: Centimetres = Field(
        default=None, description="From the incisors to the top of the gastric folds, above which C and M are measured."
    )

    @property
    def lengths(self) -> tuple[float, float] | None:
        """C and M, in centimetres."""
        return typed.prague_lengths(self.prague) if self.prague else None


SITE_COLUMNS = tuple(Details.model_fields)
COLUMNS = (*SITE_COLUMNS, *Extent.model_fields)


class Occasion(Record):
    """The examination at which something was found."""

    date: str = Field(default="", description="When it took place, as YYYYMMDD; empty if that is not known.")
    examination: str = Field(default="", description="The SHA-256 of its first clip, if that is a file.")
    current: bool = Field(default=False, description="Whether it is the one that the run searched.")

    def is_that_of(self, other: "Occasion") -> bool:
        return (self.examination, self.date, self.current) == (other.examination, other.date, other.current)

    def of(self, found: Details) -> "DatedDetails":
        return DatedDetails(**dict(self), **found.known)

    def of_extent(self, found: Extent) -> "DatedExtent":
        return DatedExtent(**dict(self), prague=found.prague, junction_cm=found.junction_cm)


class DatedDetails(Details, Occasion):
    """What one examination found of a site. In a workspace it may have several, one for each specimen."""


class DatedExtent(Extent, Occasion):
    """A Barrett's segment, as one examination measured it."""


def latest(history: Sequence[DatedDetails]) -> Details:
    """Each detail from the last examination that states it. `history` goes from the oldest to the newest."""
    stating = {column: last_with(history, column) for column in SITE_COLUMNS}
    return Details.model_construct(**{column: getattr(found, column) for column, found in stating.items() if found})


def last_with(history: Sequence[DatedDetails], column: str) -> DatedDetails | None:
    """Of several findings in that examination: the worse histology, the earlier date, and otherwise the last."""
    if column == "histology":
        return next(iter(last_diagnosed(history)), None)
    together = _of_last_examination([each for each in history if getattr(each, column) is not None])
    if column == "next_surveillance":
        return min(together, key=attrgetter(column), default=None)
    return together[-1] if together else None


def last_diagnosed(history: Sequence[DatedDetails]) -> list[DatedDetails]:
    """The findings with histology of the last examination that has any, the worst first."""
    together = _of_last_examination([each for each in history if each.histology])
    return sorted(together, key=lambda each: severity(each.histology or ""), reverse=True)


def awaits_histology(history: Sequence[DatedDetails]) -> bool:
    """Whether a specimen of the last examination that took any has no result yet."""
    specimens = _of_last_examination([each for each in history if each.specimen or each.histology])
    return any(not each.histology for each in specimens)


def settles(examined: date, due: date, given: date) -> bool:
    """Whether an examination is the one that was due. Appointments vary, so the interval's last quarter counts."""
    return examined > given and examined >= due - (due - given) / 4


@lru_cache(1024)
def calendar_day(dicom_date: str) -> date | None:
    try:
        return datetime.strptime(dicom_date[:8], "%Y%m%d").date()
    except ValueError:
        return None


def _of_last_examination(history: Sequence[DatedDetails]) -> list[DatedDetails]:
    if not (history and history[-1].examination):
        return list(history[-1:])
    return list(takewhile(history[-1].is_that_of, reversed(history)))[::-1]
