"""CSV and TOML files as people save them, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from evm_platform.base.errors import EvmError

MAX_TABLE_BYTES = 64 << 20
SEPARATORS = ",;\t|"
TITLE_ROWS = 50
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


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
        try:
            value = float(unicodedata.normalize("NFKC", cell).replace(",", "."))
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
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell := self.text(column)):
            raise self.error(f"{column} is '{cell}', which may be {value:g} or {value * 1000:.0f}. Write it plainly.")


def read_text(path: Path) -> str:
    if not path.is_file():
        raise EvmError(f"There is no file at {path}. Check the path.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise EvmError(f"{path} is over the limit of {MAX_TABLE_BYTES >> 20} MiB for a text file. Check the path.")
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise EvmError(f"{path} is not text. Save it as UTF-8.")
    return unicodedata.normalize("NFC", str(text))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise EvmError(f"{path} is not valid TOML: {error}. Put Windows paths in 'single quotes'.") from None


def read_table(path: Path, required: Collection[str]) -> list[Row]:
    """The rows below the first line that names every required column."""
    lines = io.StringIO(read_text(path), newline="").readlines()
    try:
        for position, line in enumerate(lines[:TITLE_ROWS]):
            for separator in SEPARATORS:
                header = [cell.strip().lower() for cell in next(_cells([line], separator), [])]
                if set(required) <= set(header):
                    return _rows(path, header, lines[position + 1 :], separator, position + 1)
    except csv.Error as error:
        raise EvmError(f"{path} is not a CSV file ({error}). Save it as CSV.") from None
    raise EvmError(f"{path} has no header row with the columns {', '.join(required)}. Save it as CSV with those.")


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


def _rows(path: Path, header: list[str], lines: list[str], separator: str, offset: int) -> list[Row]:
    named = [name for name in header if name]
    if repeated := {name for name in named if named.count(name) > 1}:
        raise EvmError(f"{path} has two columns named '{min(repeated)}'. Remove one.")
    reader, rows = _cells(lines, separator), []
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        row = Row(f"{path}, line {offset + reader.line_num}", dict(zip(header, cells, strict=False)))
        if any(cells[len(header) :]):
            raise row.error(f"there are more cells than columns. Put quotes round any value that holds '{separator}'.")
        rows.append(row)
    return rows
