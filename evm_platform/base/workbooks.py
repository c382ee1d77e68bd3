"""The sheets of an Excel workbook, as the text that their cells stand for."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

from evm_platform.base.errors import EvmError

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class ExactNumber(str):
    """A cell that is stored as a number, so that its dot is surely a decimal point."""


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (ZIP, OLD_EXCEL)


def read_sheets(path: Path, most_bytes: int) -> dict[str, list[list[str]]]:
    """Each visible sheet's rows, by its name."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > most_bytes:
                raise EvmError(f"{path} unpacks to over {most_bytes >> 20} MiB, which is the limit. Check the path.")
        with warnings.catch_warnings(action="ignore"):
            values, formulas = dict(_sheets(path, computed=True)), dict(_sheets(path, computed=False))
    except EvmError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise EvmError(f"{path} is damaged, locked or no .xlsx workbook. Save it as .xlsx or CSV.") from error
    return {
        name: [
            [_text(*cell, path) for cell in zip(*row, strict=True)] for row in zip(rows, formulas[name], strict=True)
        ]
        for name, rows in values.items()
    }


def _sheets(path: Path, computed: bool) -> Iterator[tuple[str, list[Any]]]:
    from openpyxl import load_workbook

    with path.open("rb") as file, closing(load_workbook(file, read_only=True, data_only=computed)) as book:
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Some programs state a wrong size.
                yield sheet.title, list(sheet.iter_rows())


def _text(cell: Any, source: Any, path: Path) -> str:
    value = cell.value
    if value is None and source.data_type == "f" and cell.data_type != "str":
        raise EvmError(f"{path}: the formula in {source.coordinate} has no result. Open it in a spreadsheet and save.")
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        return _duration(value, shows_seconds="s" in cell.number_format.lower())
    if isinstance(value, float):
        return ExactNumber(f"{value:.15g}")
    return "" if value is None else str(value).removesuffix(" 00:00:00" if isinstance(value, datetime) else "")


def _duration(duration: timedelta, shows_seconds: bool) -> str:
    """Excel takes a typed 1:15 for hours and minutes, but shows it as typed. What is shown is what was meant."""
    minutes, seconds = divmod(round(duration.total_seconds(), 3), 60)
    shown = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    return f"{shown}:{seconds:06.3f}" if shows_seconds else shown
