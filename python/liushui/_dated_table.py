"""`Table`: dated values by symbol, which an expression reads as a field."""

import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from liushui._errors import Error, choose
from liushui._native import core
from liushui._options import BEIJING, to_timestamp
from liushui._tables import TableLike, UserTable, read_table

_COLUMNS = ("symbol", "date", "value")
_FORMAT = 1
_DAY = 86_400
_CLOSE = 15 * 3600
_FRACTION = re.compile(r"[-+]?\d*\.\d+")
_INFINITE = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


@dataclass(frozen=True)
class _Rows:
    """By symbol, then by when they are known."""

    symbols: list[str]
    ends: NDArray[np.int64]
    times: NDArray[np.int64]
    values: NDArray[np.float64]
    texts: list[str]
    is_condition: bool


class Table:
    """Values with the columns `symbol, date, value`, each known from its date's close.

    `fill` says how long one lasts: "forward" until the symbol's next row (financials), "snapshot"
    until the table's next date (index members), "none" for that date only (model scores).
    A frame is copied now; a file is read by each action that uses it. A Series may be indexed by
    `date` and `symbol`.
    """

    def __init__(self, frame: TableLike, fill: str) -> None:
        self.fill = choose("fill", fill, core.Fill.__members__)
        self._source: Path | _Rows
        if isinstance(frame, str | os.PathLike):
            self._source = Path(frame).expanduser().absolute()
        else:
            is_series = isinstance(frame, pd.Series)
            self._source = _read_rows(frame.to_frame("value") if is_series else frame)

    def __repr__(self) -> str:
        source = self._source
        shown = source if isinstance(source, Path) else f"{len(source.times)} rows"
        return f"<Table of {shown}, fill={self.fill!r}>"

    def _native(self, scratch: Path) -> core.Table:
        rows = _read_rows(self._source) if isinstance(self._source, Path) else self._source
        if self.fill == "none":
            _warn_of_late_rows(rows)
        table = core.Table(scratch, core.Fill[self.fill], rows.is_condition, rows.texts)
        for symbol, first, end in zip(rows.symbols, [0, *rows.ends], rows.ends, strict=False):
            table.add(symbol, rows.times[first:end], rows.values[first:end])
        return table


def _warn_of_late_rows(rows: _Rows) -> None:
    late = rows.times[rows.times % _DAY > _CLOSE]
    if len(late) > 0:
        warnings.warn(
            f'A table with fill="none" has rows after the close, such as at '
            f"{to_timestamp(int(late[0]))}, which no bar of their day can see. Give them the date "
            'from whose close they may be used, or choose fill="snapshot".',
            stacklevel=1,
        )


def checked_tables(tables: object) -> dict[str, Table]:
    if tables is None:
        return {}
    if not isinstance(tables, Mapping):
        raise Error(f"tables must be a dict of ls.Table by name, not a {type(tables).__name__}.")
    for name, table in tables.items():
        if not isinstance(name, str) or not isinstance(table, Table):
            raise Error(
                f"tables[{name!r}] is a {type(table).__name__}. Pass ls.Table(frame, fill=...), "
                'with fill "forward", "snapshot" or "none", under a name that is text.'
            )
    return dict(tables)


def add_tables(
    dataset: core.Dataset, datadir: Path | None, given: dict[str, Table], cache_dir: Path | None
) -> None:
    """Nothing is read until an expression names it. A given table hides a stored one."""
    scratch = core.Cache(cache_dir).folder
    for path in [] if datadir is None else datadir.glob("tables/[!.]*.parquet"):
        dataset.add_table(path.stem, lambda path=path: _stored_table(path)._native(scratch))
    for name, table in given.items():
        dataset.add_table(name, lambda table=table: table._native(scratch))


def _stored_table(path: Path) -> Table:
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_schema(path).metadata or {}
    except (OSError, pa.ArrowException) as error:
        raise Error(f"Cannot read {path}: {error}") from error
    if b"liushui.fill" not in metadata:
        raise Error(
            f"{path} does not say how long its values last. Import it with `liushui import`, or "
            "pass tables={name: ls.Table(path, fill=...)}."
        )
    version = metadata.get(b"liushui.format", b"1").decode(errors="replace")
    if version != str(_FORMAT):
        raise Error(f"{path} has table format {version}, not {_FORMAT}. Upgrade liushui.")
    return Table(path, metadata[b"liushui.fill"].decode(errors="replace"))


def _read_rows(source: TableLike) -> _Rows:
    table = read_table(source, "The table", _COLUMNS)
    table.require(*_COLUMNS)
    if len(table) == 0:
        raise Error(f"{table.name} has no rows.")
    symbols, places = np.unique(
        _by_distinct(table, "symbol", UserTable.symbols), return_inverse=True
    )
    places = places[pd.factorize(table.frame["symbol"], use_na_sentinel=False)[0]]
    times = _seconds(table)
    known = np.where(times % _DAY == 0, times + _CLOSE, times)
    values, texts, is_condition = _values(table, from_text_file=_is_text_file(source))
    order = np.lexsort((known, places))
    places, times, known, values = places[order], times[order], known[order], values[order]

    repeats = np.flatnonzero((np.diff(places) == 0) & (np.diff(known) == 0)) + 1
    before, after = values[repeats - 1], values[repeats]
    for row in repeats[(before != after) & ~(np.isnan(before) & np.isnan(after))][:1]:
        when = str(to_timestamp(int(times[row]))).removesuffix(" 00:00:00")
        raise Error(f"{table.name} has two values for {symbols[places[row]]} on {when}. Keep one.")
    kept = np.delete(np.arange(len(places)), repeats)
    places, times, values = places[kept], times[kept], values[kept]
    return _Rows(
        symbols.tolist(), np.cumsum(np.bincount(places)), times, values, texts, is_condition
    )


def _is_text_file(source: TableLike) -> bool:
    if not isinstance(source, Path):
        return False
    with source.open("rb") as file:
        return file.read(4) != b"PAR1"


def _by_distinct(table: UserTable, column: str, read: Any) -> NDArray[Any]:
    """Reads each distinct cell once, in order of appearance: tables can have millions of rows."""
    distinct = pd.factorize(table.frame[column], use_na_sentinel=False)[1]
    return np.asarray(read(UserTable(table.name, pd.DataFrame({column: distinct}))))


def _each_row(table: UserTable, column: str, read: Any) -> NDArray[Any]:
    places = pd.factorize(table.frame[column], use_na_sentinel=False)[0]
    return _by_distinct(table, column, read)[places]


def _seconds(table: UserTable) -> NDArray[np.int64]:
    dates = table.frame["date"]
    if isinstance(dates.dtype, pd.DatetimeTZDtype):
        dates = dates.dt.tz_convert(BEIJING).dt.tz_localize(None)
    if pd.api.types.is_datetime64_dtype(dates) and dates.notna().all():
        _refuse_counts_of_nanoseconds(table.name, dates)
        return dates.to_numpy().astype("datetime64[s]").view(np.int64)
    seconds = _each_row(table, "date", lambda distinct: distinct.seconds("date"))
    if np.isnan(seconds).any():
        raise Error(f"{table.name} has a row without a date.")
    return seconds.astype(np.int64)


def _refuse_counts_of_nanoseconds(name: str, dates: "pd.Series[Any]") -> None:
    """`pd.to_datetime(20240131)` is a moment in 1970, so the row would be known all along."""
    for date in dates[(dates > "1970-01-01") & (dates < "1970-01-02")].iloc[:1]:
        raise Error(
            f"{name} has the date {date}, which is what pd.to_datetime makes of a number. Leave "
            'dates such as 20240131 as they are, or convert them with format="%Y%m%d".'
        )


def _spellings(table: UserTable) -> list[str]:
    """Blank cells are empty. Other text stays as written, so that 银行Ⅱ still equals "银行Ⅱ"."""
    cells = zip(table.frame["value"].tolist(), table.texts("value"), strict=True)
    return [cell.strip() if text and isinstance(cell, str) else text for cell, text in cells]


def _finite_numbers(table: UserTable) -> NDArray[np.float64]:
    """An infinity is NaN, in a file as in a frame."""
    texts = ["" if _INFINITE.fullmatch(text) else text for text in table.texts("value")]
    return UserTable(table.name, pd.DataFrame({"value": texts})).numbers("value")


def _values(table: UserTable, from_text_file: bool) -> tuple[NDArray[np.float64], list[str], bool]:
    column = table.frame["value"]
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    kind = pd.api.types.infer_dtype(column)
    if kind in ("boolean", "floating", "integer", "mixed-integer-float", "decimal"):
        numbers = column.astype(object).fillna(np.nan) if column.dtype == object else column
        return numbers.to_numpy(np.float64, na_value=np.nan), [], kind == "boolean"
    texts = sorted(set(_by_distinct(table, "value", _spellings).tolist()) - {""})
    meanings = {text: core.text_code(text) for text in texts}
    is_condition = (
        from_text_file and bool(texts) and {text.lower() for text in texts} <= {"true", "false"}
    )
    if is_condition:
        meanings, texts = {text: float(text.lower() == "true") for text in texts}, []
    elif from_text_file or kind != "string":
        try:
            return _each_row(table, "value", _finite_numbers), [], False
        except Error:
            # Codes may mix digits and letters, but fractions are numbers with a spoilt cell.
            if any(_FRACTION.fullmatch(text) for text in texts):
                raise
    values = _each_row(
        table, "value", lambda rows: [meanings.get(text, np.nan) for text in _spellings(rows)]
    )
    return values, texts, is_condition
