"""Reads the small tables that users supply, as frames or as files however they were saved."""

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
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from liushui._base.arguments import to_seconds
from liushui._base.clock import DAY
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._fs.parquet_format import refuse_newer
from liushui._fs.stamps import stamps_of, unchanged
from liushui._tabular.cells import BLANKS, BadCellError, Notation, column_name
from liushui._tabular.delimited import DelimitedFile

TableLike: TypeAlias = Any
"""A pandas, Polars or Arrow table, or the path of a CSV or Parquet file."""

WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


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
        codes, distinct = pd.factorize(self.frame["symbol"], use_na_sentinel=False)
        texts = [_text(value) for value in distinct.tolist()]
        if "" in texts:
            raise Error(f"{self.name} has a row without a symbol.")
        # Exports write ="000001" or '000001, to keep a spreadsheet from dropping the zeros.
        names = [core.canonical_symbol(restore_zeros(text.strip("='\""))) for text in texts]
        return [names[code] for code in codes.tolist()]

    def numbers(self, column: str) -> NDArray[np.float64]:
        """NaN where blank or absent."""
        if column not in self:
            return np.full(len(self), np.nan)
        cells = self.frame[column]
        if cells.dtype in (np.float32, np.float64) and not np.isinf(cells).any():
            values = cells.to_numpy()
            return (values.astype(str) if cells.dtype == np.float32 else values).astype(np.float64)
        texts = self.texts(column)
        if any("," in text for text in texts):
            cells = pa.array(texts, pa.string())
            if (notation := Notation.of([cells])).decimal == ".":
                texts = notation.plain(cells).to_pylist()
        return np.array([self._number(column, text) for text in texts], np.float64)

    def days(self, column: str) -> NDArray[np.float64]:
        return np.floor(self.seconds(column) / DAY)

    def seconds(self, column: str) -> NDArray[np.float64]:
        """Since 1970; NaN where blank or absent."""
        if column not in self:
            return np.full(len(self), np.nan)
        if pd.api.types.is_datetime64_dtype(self.frame[column].dtype):
            times = self.frame[column].to_numpy("datetime64[s]")
            return np.where(np.isnat(times), np.nan, times.astype(np.int64))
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
        with unchanged(stamps_of([Path(table).expanduser()])):
            frame = _read_file(Path(table), known)
    elif isinstance(table, pd.DataFrame):
        frame = table
    else:
        frame = to_arrow(table, what).to_pandas()
    named_levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(named_levels) if named_levels else frame
    frame = frame.rename(columns=column_name).dropna(how="all")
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


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = unicodedata.normalize("NFKC", str(value)).replace("\0", "").strip()
    return "" if text.lower() in BLANKS else text


def _read_file(path: Path, known: Collection[str]) -> pd.DataFrame:
    try:
        with open(path.expanduser(), "rb") as file:
            start = file.read(4)
            if start == b"PAR1":
                return _read_parquet(path, start + file.read())
    except (OSError, pa.ArrowException) as error:
        raise Error(f"Cannot read {path}: {error}") from error
    if start in WORKBOOK_MARKS:
        raise Error(f"{path} is a workbook. Save it as CSV, or pass a DataFrame.")
    return _read_csv(path.expanduser(), known)


def _read_parquet(path: Path, content: bytes) -> pd.DataFrame:
    refuse_newer(path, pq.read_schema(pa.BufferReader(content)).metadata)
    return pd.read_parquet(io.BytesIO(content), page_checksum_verification=True)


def _read_csv(path: Path, known: Collection[str]) -> pd.DataFrame:
    file = DelimitedFile(path, lambda label: column_name(label) in known)
    if not file.header.is_known:
        examples = ", ".join(list(known)[:8])
        raise Error(f"{path} has no header line with columns such as: {examples}.")
    rows: list[tuple[str, ...]] = []
    for block in file.blocks():
        texts = [pc.utf8_trim_whitespace(cells.fill_null("")) for cells in block.columns]
        try:
            rows += zip(*(block.notation.plain(cells).to_pylist() for cells in texts), strict=True)
        except BadCellError as error:
            raise Error(f"{path}, line {block.lines[error.row]} holds {error}") from None
    return pd.DataFrame(rows, columns=file.header.names, dtype=object)
