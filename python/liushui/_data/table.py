"""`Table`: dated values by symbol, which an expression reads as a field."""

import copy
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Self

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from liushui._base.arguments import to_timestamp
from liushui._base.clock import CLOSE, DAY
from liushui._base.errors import Error, choose
from liushui._base.native import core
from liushui._datadir.layout import dated_tables
from liushui._fs.mirror import is_url, local_copy
from liushui._fs.parquet_format import FILL_KEY, refuse_newer
from liushui._scope import recording
from liushui._tabular.dated_rows import DatedRows, joined, read_groups, read_rows
from liushui._tabular.folder_reader import ParquetRows, is_parquet
from liushui._tabular.user_table import TableLike


class Table:
    """Values with the columns `symbol, date, value`, each known from its date's close.

    `fill` says how long one lasts: "forward" until the symbol's next row (financials), "snapshot"
    until the table's next date (index members), "none" for that date only (model scores).
    `column` names the column of values. A frame is copied now. A file, or a folder of Parquet such
    as Spark writes, is read by each action that uses it, and may be at a URL. A Series may be
    indexed by `date` and `symbol`.
    """

    def __init__(self, frame: TableLike, fill: str, *, column: str = "value") -> None:
        self.fill = choose("fill", fill, core.Fill.__members__)
        if not isinstance(column, str) or column.strip().lower() in ("symbol", "date"):
            raise Error(f"column is {column!r}, but must name the column of values.")
        self.column = column
        self._source: str | Path | DatedRows  # text is a URL
        if is_url(frame):
            self._source = str(frame)
        elif isinstance(frame, str | os.PathLike):
            self._source = Path(frame).expanduser().absolute()
        else:
            is_series = isinstance(frame, pd.Series)
            self._source = read_rows(frame.to_frame(column) if is_series else frame, column)

    def __repr__(self) -> str:
        source = self._source
        shown = f"{len(source.times)} rows" if isinstance(source, DatedRows) else source
        column = "" if self.column == "value" else f", column={self.column!r}"
        return f"<Table of {shown}, fill={self.fill!r}{column}>"

    def _mirrored(self, cache_dir: Path | None) -> Self:
        """The same table for a process without Spark: a URL gives way to an up-to-date copy."""
        table = copy.copy(self)
        if isinstance(self._source, str):
            table._source = local_copy(self._source, cache_dir)
        return table

    def _in_memory(self, cache_dir: Path | None = None) -> Self:
        """The same table for another machine: it holds its rows."""
        table = copy.copy(self)
        table._source = joined(list(self._groups(cache_dir, core.Cache(cache_dir).folder)))
        return table

    def _native(self, cache_dir: Path | None) -> core.Table:
        scratch = core.Cache(cache_dir).folder
        table, has_warned = None, False
        for rows in self._groups(cache_dir, scratch):
            if table is None:
                table = core.Table(scratch, core.Fill[self.fill], rows.is_condition, rows.texts)
            if self.fill == "none" and not has_warned:
                has_warned = _warn_of_late_rows(rows)
            for symbol, first, end in zip(rows.symbols, [0, *rows.ends], rows.ends, strict=False):
                table.add(symbol, rows.times[first:end], rows.values[first:end])
        assert table is not None
        return table

    def _groups(self, cache_dir: Path | None, scratch: Path) -> Iterator[DatedRows]:
        source = self._mirrored(cache_dir)._source
        if isinstance(source, DatedRows):
            yield source
        elif is_parquet(path := Path(source)):
            yield from read_groups(ParquetRows(path, str(self._source)), self.column, scratch)
        else:
            yield read_rows(path, self.column)


def _warn_of_late_rows(rows: DatedRows) -> bool:
    late = rows.times[rows.times % DAY > CLOSE]
    if len(late) > 0:
        warnings.warn(
            f'A table with fill="none" has rows after the close, such as at '
            f"{to_timestamp(int(late[0]))}, which no bar of their day can see. Give them the date "
            'from whose close they may be used, or choose fill="snapshot".',
            stacklevel=1,
        )
    return len(late) > 0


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
    """Nothing is read until an expression names it."""
    is_recorded = recording.active() is not None

    def native(load: Callable[[], Table]) -> core.Table:
        with nullcontext() if is_recorded else recording.paused():
            return load()._native(cache_dir)

    for name, load in table_loaders(datadir, given).items():
        dataset.add_table(name, partial(native, load))


def table_loaders(datadir: Path | None, given: dict[str, Table]) -> dict[str, Callable[[], Table]]:
    """A given table hides a stored one."""
    stored = [] if datadir is None else dated_tables(datadir)
    loaders = {path.stem: partial(_stored_table, path) for path in stored}
    return {**loaders, **{name: partial(copy.copy, table) for name, table in given.items()}}


def _stored_table(path: Path) -> Table:
    try:
        metadata = pq.read_schema(path).metadata or {}
    except (OSError, pa.ArrowException) as error:
        raise Error(f"Cannot read {path}: {error}") from error
    refuse_newer(path, metadata)
    if FILL_KEY not in metadata:
        raise Error(
            f"{path} does not say how long its values last. Import it with `liushui import`, or "
            "pass tables={name: ls.Table(path, fill=...)}."
        )
    return Table(path, metadata[FILL_KEY].decode(errors="replace"))
