"""`Table`: dated values by symbol, which an expression reads as a field."""

import os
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
    A frame is copied now; a file is read by each action that uses it.
    """

    def __init__(self, frame: TableLike, fill: str) -> None:
        self.fill = choose("fill", fill, core.Fill.__members__)
        self._source: Path | _Rows
        if isinstance(frame, str | os.PathLike):
            self._source = Path(frame).expanduser().absolute()
        else:
            self._source = _read_rows(frame)

    def __repr__(self) -> str:
        source = self._source
        shown = source if isinstance(source, Path) else f"{len(source.times)} rows"
        return f"<Table of {shown}, fill={self.fill!r}>"

    def _native(self, scratch: Path) -> core.Table:
        rows = _read_rows(self._source) if isinstance(self._source, Path) else self._source
        table = core.Table(scratch, core.Fill[self.fill], rows.is_condition, rows.texts)
        for symbol, first, end in zip(rows.symbols, [0, *rows.ends], rows.ends, strict=False):
            table.add(symbol, rows.times[first:end], rows.values[first:end])
        return table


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
    places, times, values = (np.delete(column, repeats) for column in (places, times, values))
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
        return dates.to_numpy().astype("datetime64[s]").view(np.int64)
    seconds = _each_row(table, "date", lambda distinct: distinct.seconds("date"))
    if np.isnan(seconds).any():
        raise Error(f"{table.name} has a row without a date.")
    return seconds.astype(np.int64)


def _values(table: UserTable, from_text_file: bool) -> tuple[NDArray[np.float64], list[str], bool]:
    column = table.frame["value"]
    kind = pd.api.types.infer_dtype(column)
    if kind in ("boolean", "floating", "integer", "mixed-integer-float", "decimal"):
        numbers = column.astype(object).fillna(np.nan) if column.dtype == object else column
        return numbers.to_numpy(np.float64, na_value=np.nan), [], kind == "boolean"
    texts = sorted(
        set(_by_distinct(table, "value", lambda rows: rows.texts("value")).tolist()) - {""}
    )
    meanings = {text: core.text_code(text) for text in texts}
    is_condition = (
        from_text_file and bool(texts) and {text.lower() for text in texts} <= {"true", "false"}
    )
    if is_condition:
        meanings, texts = {text: float(text.lower() == "true") for text in texts}, []
    elif from_text_file or kind != "string":
        try:
            return _each_row(table, "value", lambda rows: rows.numbers("value")), [], False
        except Error:
            pass  # it is text, and using it as a number will say so
    values = _each_row(
        table, "value", lambda rows: [meanings.get(text, np.nan) for text in rows.texts("value")]
    )
    return values, texts, is_condition
