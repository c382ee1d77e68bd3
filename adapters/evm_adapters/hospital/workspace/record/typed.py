"""Reads the columns that a person has changed in a form."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from evm_adapters.hospital.workspace.record.errors import ConflictError, FieldError
from evm_platform.details.model import Details, Extent
from evm_platform.details.wording import LABELS

Found = TypeVar("Found", Details, Extent)

FIELD_LABELS = LABELS | {"prague": "Prague class", "junction_cm": "Junction"}


def read_typed(model: type[Found], values: Mapping[str, Any]) -> Found:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise refusal(str(fault["loc"][0]), f"{fault['msg'].removeprefix('Value error, ')}.") from None


def refusal(column: str, why: str) -> FieldError:
    return FieldError(f"{FIELD_LABELS.get(column, column)}: {why}", column)


def check_unchanged(before: Mapping[str, str], now: Mapping[str, str], wanted: Mapping[str, str]) -> None:
    """`before` is what the person saw in the columns that they have changed. All three are in words."""
    for column, seen in before.items():
        if (present := now.get(column, "")) not in (seen, wanted.get(column, "")):
            change = f"entered '{present}'" if present else "cleared it"
            cure = "If yours still holds, type it again."
            raise ConflictError(f"{FIELD_LABELS.get(column, column)}: someone has meanwhile {change}. {cure}", column)
