"""Reads the small tables that users supply, as frames or as files however they were saved."""

import codecs
import csv
import io
import os
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from liushui._errors import Error
from liushui._native import core
from liushui._options import to_seconds

TableLike: TypeAlias = Any
"""A pandas, Polars or Arrow table, or the path of a CSV or Parquet file."""

_SECONDS_PER_DAY = 86_400
_BLANKS = {"", "nan", "nat", "none", "null", "na", "n/a", "<na>", "-", "--", "0000-00-00"}
_HEADER_SEARCH_LINES = 20
_GROUPED_NUMBER = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+\.\d+")
_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9]\d{0,2}[,.]\d{3}")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


@dataclass(frozen=True)
class UserTable:
    """Columns have lower-case names. Readers raise errors that name the table and the value."""

    name: str
    frame: pd.DataFrame

    def __contains__(self, column: str) -> bool:
        return column in self.frame.columns

    def __len__(self) -> int:
        return len(self.frame)

    def require(self, *columns: str) -> None:
        for column in columns:
            if column not in self:
                found = ", ".join(self.frame.columns)
                raise Error(f"{self.name} has no {column!r} column. It has: {found}.")

    def texts(self, column: str) -> list[str]:
        """Blank cells are empty, and whole floats lose their '.0'."""
        return [_text(value) for value in self.frame[column].tolist()]

    def symbols(self) -> list[str]:
        texts = self.texts("symbol")
        if "" in texts:
            raise Error(f"{self.name} has a row without a symbol.")
        # Exports write ="000001" or '000001, to keep a spreadsheet from dropping the zeros.
        return [core.canonical_symbol(restore_zeros(text.strip("='\""))) for text in texts]

    def numbers(self, column: str) -> NDArray[np.float64]:
        """NaN where blank or absent."""
        if column not in self:
            return np.full(len(self), np.nan)
        if self.frame[column].dtype == np.float32:
            return self.frame[column].to_numpy().astype(str).astype(np.float64)
        texts = self.texts(column)
        if any(map(_GROUPED_NUMBER.fullmatch, texts)):
            texts = [re.sub(r",(?=\d{3}\b)", "", text) for text in texts]
        return np.array([self._number(column, text) for text in texts], np.float64)

    def days(self, column: str) -> NDArray[np.float64]:
        return np.floor(self.seconds(column) / _SECONDS_PER_DAY)

    def seconds(self, column: str) -> NDArray[np.float64]:
        """Since 1970; NaN where blank or absent."""
        if column not in self:
            return np.full(len(self), np.nan)
        texts = self.texts(column)
        by_text = {text: self._time(column, text) for text in dict.fromkeys(texts)}
        return np.array([by_text[text] for text in texts], np.float64)

    def _number(self, column: str, text: str) -> float:
        try:
            number = float(text or "nan")
        except ValueError:
            number = np.inf
        if np.isinf(number):
            raise Error(f"{self.name}: {column!r} holds {text!r}. Write numbers as 1234.5.")
        return number

    def _time(self, column: str, text: str) -> float:
        if not text:
            return np.nan
        plain = re.sub("[年月]", "-", text).replace("日", "")
        return to_seconds(f"{self.name}: {column!r}", plain)


def read_table(table: TableLike, what: str, known: Collection[str]) -> UserTable:
    """`known` are column names, by which a CSV file's header line is found."""
    if isinstance(table, str | os.PathLike):
        what = os.fspath(table)
        frame = _read_file(Path(table), known)
    elif isinstance(table, pd.DataFrame):
        frame = table
    else:
        frame = to_arrow(table, what).to_pandas()
    named_levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(named_levels) if named_levels else frame
    frame = frame.rename(columns=_column_name).dropna(how="all")
    repeated = [name for name in frame.columns[frame.columns.duplicated()] if name in known]
    if repeated:
        raise Error(f"{what} has two {repeated[0]!r} columns.")
    return UserTable(what, frame)


def to_arrow(table: TableLike, what: str) -> pa.Table:
    try:
        return pa.table(table)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise Error(f"{what} is not a pandas, Polars or Arrow table: {error}") from error


def restore_zeros(code: str) -> str:
    """Spreadsheets turn the code 000001 into the number 1."""
    return code.zfill(6) if code.isascii() and code.isdigit() else code


def _column_name(label: object) -> str:
    name = unicodedata.normalize("NFKC", str(label)).strip().strip('"').strip().lower()
    return re.sub(r"(?<=[a-z])[ -]+(?=[a-z])", "_", name)


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = unicodedata.normalize("NFKC", str(value)).replace("\0", "").strip()
    return "" if text.lower() in _BLANKS else text


def _read_file(path: Path, known: Collection[str]) -> pd.DataFrame:
    try:
        content = path.expanduser().read_bytes()
        if content.startswith(b"PAR1"):
            return pd.read_parquet(io.BytesIO(content))
        if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise Error(f"{path} is a workbook. Save it as CSV, or pass a DataFrame.")
        return _parse_csv(path, _decode(content), known)
    except (OSError, UnicodeError, csv.Error, pa.ArrowException) as error:
        raise Error(f"Cannot read {path}: {error}") from error


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("gb18030", errors="replace")


def _parse_csv(path: Path, text: str, known: Collection[str]) -> pd.DataFrame:
    lines = io.StringIO(text, newline=None).readlines()
    start, separator = _find_header(path, lines, known)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    header = next(reader)
    while not header[-1].strip():
        header.pop()
    rows = []
    for cells in reader:
        if not "".join(cells).strip():
            continue
        line = start + reader.line_num
        if any("\n" in cell and cell.count(separator) >= len(header) - 1 > 0 for cell in cells):
            raise Error(f"{path}: a quote that is never closed takes in rows to line {line}.")
        if len(cells) < len(header) or "".join(cells[len(header) :]).strip():
            raise Error(f"{path}, line {line}: {len(cells)} cells for {len(header)} columns.")
        if cells[: len(header)] != header:
            rows.append([cell.strip() for cell in cells[: len(header)]])
    if separator == ";":
        rows = _with_decimal_points(path, rows)
    return pd.DataFrame(rows, columns=header, dtype=object)


def _find_header(path: Path, lines: list[str], known: Collection[str]) -> tuple[int, str]:
    def matches(place: tuple[int, str]) -> int:
        cells = lines[place[0]].split(place[1])
        return len(set(map(_column_name, cells)) & set(known))

    first_lines = range(min(len(lines), _HEADER_SEARCH_LINES))
    places = [(line, separator) for line in first_lines for separator in ",\t;|"]
    best = max(places, key=matches, default=None)
    if best is None or matches(best) == 0:
        raise Error(f"{path} has no header line with columns such as: {', '.join(known)}.")
    return best


def _with_decimal_points(path: Path, rows: list[list[str]]) -> list[list[str]]:
    """Semicolons often go with decimal commas, but 1,234 alone does not prove one."""
    cells = [cell for row in rows for cell in row]
    ambiguous = [cell for cell in cells if _AMBIGUOUS_NUMBER.fullmatch(cell)]
    if not set(filter(_DECIMAL_COMMA.fullmatch, cells)).difference(ambiguous):
        return rows
    if pointed := [cell for cell in ambiguous if "." in cell]:
        raise Error(f"{path} has decimal commas, and also {pointed[0]!r}. Write numbers as 1234.5.")
    return [
        [cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in row]
        for row in rows
    ]
