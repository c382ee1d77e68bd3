"""CSV, Excel and TOML files as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import logging
import math
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chardet

from evm_platform.base.errors import EvmError
from evm_platform.base.workbooks import ExactNumber, is_workbook, read_sheets

MAX_TABLE_BYTES = 64 << 20
SEPARATORS = ",;\t|"
TITLE_ROWS = 50
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "iso8859-9", "cp1256", "cp874"),
    *("cp932", "gb18030", "cp949", "big5hkscs"),
)
"""Unicode, and what Windows saves in each part of the world. Rarer ones would often win on a few short names."""
GROUPED_DIGITS = re.compile(r"[-+]?\d{1,3}([ '\u2019]\d{3})+([.,]\d+)?")
OTHER_SPACES = re.compile(r"[\u00a0\u2000-\u200a\u202f\u205f]")
INVISIBLE = re.compile(r"[\u200b\u2060\ufeff]")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

log = logging.getLogger("evm")


@dataclass(frozen=True)
class Row:
    """Cells by lower-case column name. An absent column reads as empty."""

    where: str
    cells: dict[str, str]

    def error(self, problem: str) -> EvmError:
        return EvmError(f"{self.where}: {problem}")

    def text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        return cell[1:] if cell.startswith("'") and _is_formula(cell) else cell

    def number(self, column: str) -> float | None:
        if not (cell := self.text(column)):
            return None
        plain = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
        if GROUPED_DIGITS.fullmatch(plain):
            plain = re.sub(r"[ '\u2019]", "", plain)
        try:
            value = float(plain.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is '{cell}', which is not a number.")
        # A value from 10 up with three decimals is too large to be a pixel if read as thousands.
        if value < 10:
            self._refuse_thousands(column, value)
        return value

    def whole(self, column: str) -> int | None:
        if (value := self.number(column)) is None:
            return None
        self._refuse_thousands(column, value)
        if not value.is_integer():
            raise self.error(f"{column} is '{self.text(column)}', which is not a whole number.")
        return int(value)

    def _refuse_thousands(self, column: str, value: float) -> None:
        cell = self.text(column)
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell) and not isinstance(cell, ExactNumber):
            raise self.error(f"{column} is '{cell}', which may be {value:g} or {value * 1000:.0f}. Write it plainly.")


def read_text(path: Path) -> str:
    _check_file(path)
    content = path.read_bytes()
    encoding = chardet.detect(content, include_encodings=ENCODINGS, max_bytes=MAX_TABLE_BYTES)["encoding"] or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        raise EvmError(f"{path} is not text. Save it as UTF-8.") from None
    if not encoding.lower().startswith(("ascii", "utf")):
        log.warning("%s is not Unicode, and is read as %s. If a name looks wrong, save it as UTF-8.", path, encoding)
    return unicodedata.normalize("NFC", text)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise EvmError(f"{path} is not valid TOML: {error}. Put Windows paths in 'single quotes'.") from None


def read_table(path: Path, required: Collection[str]) -> list[Row]:
    """The rows below the first line that names every required column, of a CSV file or an Excel workbook."""
    _check_file(path)
    tables = list(_sheet_tables(path, required) if is_workbook(path) else _csv_table(path, required))
    if not tables:
        raise EvmError(f"{path} has no header row with the columns {', '.join(required)}. Save it as CSV with those.")
    filled = [rows for rows in tables if rows]
    if len(filled) > 1:
        raise EvmError(
            f"{path} has {len(filled)} sheets with the columns {', '.join(required)}. Keep or show only one."
        )
    return filled[0] if filled else []


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `Row.text` takes off again."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            writer.writerow(f"'{c}" if isinstance(c, str) and _is_formula(c) else c for c in row)


def _is_formula(text: str) -> bool:
    return text.lstrip("'").startswith(FORMULA_STARTS)


def _cells(lines: list[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise EvmError(f"There is no file at {path}. Check the path.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise EvmError(f"{path} is over the limit of {MAX_TABLE_BYTES >> 20} MiB for a text file. Check the path.")


def _csv_table(path: Path, required: Collection[str]) -> Iterator[list[Row]]:
    lines = io.StringIO(read_text(path), newline="").readlines()
    try:
        for number, line in enumerate(lines[:TITLE_ROWS], 1):
            for separator in SEPARATORS:
                if header := _header(next(_cells([line], separator), []), required):
                    reader = _cells(lines[number:], separator)
                    body = ((f"{path}, line {number + reader.line_num}", cells) for cells in reader)
                    yield _rows(path, header, body, f"Put quotes round any value that holds '{separator}'.")
                    return
    except csv.Error as error:
        raise EvmError(f"{path} is not a CSV file ({error}). Save it as CSV.") from None


def _sheet_tables(path: Path, required: Collection[str]) -> Iterator[list[Row]]:
    for name, lines in read_sheets(path, MAX_TABLE_BYTES).items():
        for number, line in enumerate(lines[:TITLE_ROWS], 1):
            if header := _header(line, required):
                # Rows end at their last cell, and a remark beside the table is no fault.
                width, below = len(header), enumerate(lines[number:], number + 1)
                body = ((f"{path}, sheet '{name}', row {row}", (cells + [""] * width)[:width]) for row, cells in below)
                yield _rows(path, header, body)
                break


def _as_it_looks(cell: str) -> str:
    """Names that look alike must be one name, whichever space or form of accent was typed."""
    return unicodedata.normalize("NFC", OTHER_SPACES.sub(" ", INVISIBLE.sub("", cell)).strip())


def _header(cells: list[str], required: Collection[str]) -> list[str] | None:
    header = [_as_it_looks(cell).lower() for cell in cells]
    return header if set(required) <= set(header) else None


def _rows(path: Path, header: list[str], body: Iterable[tuple[str, list[str]]], cure: str = "") -> list[Row]:
    named = [name for name in header if name]
    if repeated := {name for name in named if named.count(name) > 1}:
        raise EvmError(f"{path} has two columns named '{min(repeated)}'. Remove one.")
    rows = []
    for where, raw in body:
        cells = [cell if isinstance(cell, ExactNumber) else _as_it_looks(cell) for cell in raw]
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        row = Row(where, dict(zip(header, cells, strict=False)))
        if any(cells[len(header) :]):
            raise row.error(f"there are more cells than columns. {cure}")
        rows.append(row)
    return rows
