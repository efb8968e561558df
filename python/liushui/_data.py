"""`Data`: a lazy view of stored bars."""

import os
import tempfile
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd
import pyarrow as pa

from liushui import _indicators, _layout, _reference
from liushui._batches import named_expressions, open_batches
from liushui._callables import CallableStage, Prepare
from liushui._dated_table import Table, add_tables, checked_tables
from liushui._errors import Error, choose
from liushui._explain import Explanation
from liushui._expression import ExpressionLike, text_of
from liushui._indicators import IndicatorsLike
from liushui._native import core
from liushui._options import DEFAULT_MEMORY_LIMIT, DateLike, action_options, to_index
from liushui._persist import Persistence
from liushui._progress import Show, progress
from liushui._tables import TableLike
from liushui._values import Decoder

PathLike = str | os.PathLike[str]


@dataclass
class Selection:
    """The files of a `Data` at one moment, ready for the engine."""

    dataset: core.Dataset
    symbols: list[str]
    """In the caller's spelling, in lane order."""
    files: list[str]
    adjust: str
    expressions: dict[str, str] = field(default_factory=dict)
    computed: list[str] = field(default_factory=list)
    """The columns that Python indicators made."""
    indicator_seconds: float | None = None
    scratch: object = None
    """Keeps the files of `from_frame` for as long as they may be read."""


class _FrameFolder(tempfile.TemporaryDirectory[str]):
    """Shared by copies of a `Data`, so that its files last as long as any of them."""

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Data:
    """Bars in `<datadir>/<source>/<period>/<adjust>/<symbol>.parquet`.

    Nothing is read until an action asks, and reading changes no file.
    """

    _verbatim: ClassVar[bool] = False
    """QKA's reading: the caller's symbol order, filler rows as bars, nothing restated."""

    def __init__(
        self,
        symbols: Iterable[str] | None = None,
        period: str = "1d",
        adjust: str | None = None,
        source: str | None = None,
        pool_size: int = 10,
        datadir: PathLike | None = None,
        indicators: IndicatorsLike = None,
        *,
        kinds: Iterable[str] | None = None,
        securities: TableLike = None,
        actions: TableLike = None,
        tables: Mapping[str, Table] | None = None,
        cache_dir: PathLike | None = None,
    ) -> None:
        self.period = choose("period", period, _layout.BAR_MINUTES)
        self.adjust = None if adjust is None else choose("adjust", adjust, _layout.ADJUSTMENTS)
        self.source = source
        self.pool_size = pool_size
        self.datadir = _layout.datadir_of(datadir)
        self._symbols = None if symbols is None else _distinct(_listed(symbols))
        self._kinds = [choose("kinds", kind, _layout.KINDS) for kind in _listed(kinds or ())]
        self._indicators = _indicators.as_mapping(indicators)
        self._securities = securities
        self._actions = actions
        self._tables = checked_tables(tables)
        self._persistence = Persistence(None)
        self._cache_dir = None if cache_dir is None else Path(cache_dir).expanduser().absolute()
        self._frame_files: dict[str, str] | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._refuse_double_counting(self.adjust)

    @classmethod
    def from_frame(
        cls, frame: TableLike, period: str = "1d", adjust: str = "bfq", **options: Any
    ) -> Self:
        """Bars from a long pandas, Polars or Arrow table with `symbol`, `date` and bar columns.

        `adjust` says what the prices in the table are. The table is copied to temporary files.
        """
        from liushui._long_table import write_by_symbol

        scratch = _FrameFolder(prefix="liushui-frame-", ignore_cleanup_errors=True)
        options.setdefault("datadir", scratch.name)
        if options.get("cache_dir") is None:
            options["cache_dir"] = Path(scratch.name, "cache")  # no later run could reuse it
        data = cls(period=period, adjust=adjust or "bfq", **options)
        files = write_by_symbol(frame, Path(scratch.name))
        _distinct(list(files))
        data._scratch = scratch
        data._frame_files = {core.canonical_symbol(name): file for name, file in files.items()}
        if data._symbols is None:
            data._symbols = _layout.of_kinds(list(files), data._kinds or _layout.KINDS, "The frame")
        return data

    @property
    def symbols(self) -> list[str]:
        """In the caller's spelling, in the order of every result."""
        if self._symbols is None:
            return self._find_bars().folder.symbols(self._kinds)
        return (
            list(self._symbols)
            if self._verbatim
            else sorted(self._symbols, key=core.canonical_symbol)
        )

    def compute(
        self,
        expr: ExpressionLike,
        start_date: DateLike = None,
        end_date: DateLike = None,
        *,
        memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
        threads: int | None = None,
        partition_rows: int | None = None,
    ) -> pd.DataFrame:
        """A field, indicator or expression as dates × symbols.

        Each row is in its own day's yuan, so shifting `close` does not give returns across an
        ex-date. `close / delay(close, n) - 1` does, and for labels there is `forward_returns`.
        """
        text = text_of("What compute takes", expr)
        options = action_options(start_date, end_date, memory_limit, threads, partition_rows)
        with progress() as show:
            selection = self._select(None, options, show)
            computed = _compute(selection, [text], options, show)
        values = Decoder(computed.kinds[0])(computed.take(0))
        return pd.DataFrame(values, to_index(computed.times()), selection.symbols, copy=False)

    def get(
        self,
        lazy: bool = False,
        start_date: DateLike = None,
        end_date: DateLike = None,
        *,
        memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
        threads: int | None = None,
        partition_rows: int | None = None,
    ) -> Any:
        """Every field and indicator in one wide frame, with columns named `symbol|field`.

        `lazy=True` gives the same table as a Dask frame.
        """
        from liushui._wide import as_dask, stored_fields, wide_frame

        options = action_options(start_date, end_date, memory_limit, threads, partition_rows)
        with progress() as show:
            selection = self._select(None, options, show)
            selection.dataset.allows_missing_fields = True
            fields = stored_fields(selection)
            indicators = [*selection.computed, *selection.expressions]
            names = list(dict.fromkeys([*(name for own in fields for name in own), *indicators]))
            computed = _compute(selection, names, options, show)
        frame = wide_frame(computed, names, selection.symbols, [own + indicators for own in fields])
        return as_dask(frame) if lazy else frame

    def batches(
        self,
        names: "ExpressionLike | Iterable[ExpressionLike] | Mapping[str, ExpressionLike]",
        start_date: DateLike = None,
        end_date: DateLike = None,
        *,
        memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
        threads: int | None = None,
        partition_rows: int | None = None,
    ) -> pa.RecordBatchReader:
        """`date`, `symbol` and a column for each name or expression, one row for each traded bar.

        All are computed in one pass, in bounded memory. A dict names the columns by its keys.
        """
        columns = named_expressions(names)
        options = action_options(start_date, end_date, memory_limit, threads, partition_rows)
        with progress() as show:
            selection = self._select(None, options, show)
        return open_batches(selection, columns, options)

    def persist(
        self,
        level: str = "MEMORY_AND_DISK",
        *,
        memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
        threads: int | None = None,
        partition_rows: int | None = None,
    ) -> Self:
        """Compute the expression indicators now, and keep them for later actions.

        Memory holds those that fit in half of `memory_limit`. The rest are read from the cache, or
        with "MEMORY_ONLY" computed again. "DISK_ONLY" holds none. Python indicators are never kept.
        """
        storage = core.StorageLevel[choose("level", level, core.StorageLevel.__members__)]
        options = action_options(None, None, memory_limit, threads, partition_rows)
        with progress() as show:
            selection = self._select(None, options, show)
            kept = core.persist(selection.dataset, selection.expressions, storage, options, show)
        if left_out := [*selection.computed, *kept.left_out]:
            warnings.warn(
                f"persist does not keep {', '.join(left_out)}: what comes from Python or from "
                "the rules is computed by each action.",
                stacklevel=2,
            )
        self._persistence = Persistence(kept)
        return self

    def unpersist(self) -> Self:
        """Free the memory and the cache entries that `persist` took."""
        self._persistence.release()
        return self

    def explain(
        self,
        names: "ExpressionLike | Iterable[ExpressionLike] | Mapping[str, ExpressionLike]" = (),
        start_date: DateLike = None,
        end_date: DateLike = None,
        *,
        memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
        threads: int | None = None,
        partition_rows: int | None = None,
    ) -> str:
        """The plan for these expressions, by default the indicators, as text.

        It reads only the files' footers and dates, unless there are Python indicators to run.
        """
        texts = list(named_expressions(names).values())
        options = action_options(start_date, end_date, memory_limit, threads, partition_rows)
        with progress() as show:
            selection = self._select(None, options, show)
        texts = texts or [*selection.computed, *selection.expressions]
        return Explanation(core.explain(selection.dataset, selection.expressions, texts, options))

    def _repr_html_(self) -> str:
        from liushui._notebook import data_html

        return data_html(self)

    def _select(self, more: IndicatorsLike, options: core.Options, show: Show | None) -> Selection:
        """Finds the files, and runs the Python indicators: this object's and `more`."""
        selection = self._select_files()
        indicators = _indicators.merge(self._indicators, more)
        selection.expressions, functions = _indicators.split(indicators, self._verbatim)
        prepare = self._frame_preparer(indicators, options)
        if functions or prepare:
            started = time.perf_counter()
            stage = CallableStage(selection.dataset, functions)
            stage.run([core.canonical_symbol(name) for name in selection.symbols], show, prepare)
            selection.computed = list(stage.names)
            selection.indicator_seconds = time.perf_counter() - started
        self._add_tables(selection.dataset)
        selection.dataset.set_symbol_finder(self._dataset_of)
        self._persistence.attach(selection.dataset)
        if sessions := self._sessions():
            rulebook = core.Rulebook()
            rulebook.set_sessions(sessions)
            selection.dataset.set_rulebook(rulebook)
        return selection

    def _add_tables(self, dataset: core.Dataset) -> None:
        add_tables(dataset, None if self._verbatim else self.datadir, self._tables, self._cache_dir)

    def _dataset_of(self, symbol: str) -> core.Dataset:
        from liushui._outside import dataset_of

        dataset = dataset_of(self, symbol)
        dataset.set_symbol_finder(self._dataset_of)
        return dataset

    def _frame_preparer(
        self, indicators: Mapping[str, Any], options: core.Options
    ) -> Prepare | None:
        """Lets a subclass change the frames that Python indicators see."""
        return None

    def _select_files(self) -> Selection:
        dataset = core.Dataset()
        dataset.bar_minutes = _layout.BAR_MINUTES[self.period]
        dataset.verbatim = self._verbatim
        if self._cache_dir is not None:
            dataset.cache_dir = self._cache_dir
        daily: dict[str, str] = {}
        if self._frame_files is not None:
            symbols, adjust = self.symbols, self.adjust or "bfq"
            files = [self._frame_file(symbol) for symbol in symbols]
            dataset.prices = core.Prices.RAW if adjust == "bfq" else core.Prices.ADJUSTED
        else:
            bars = self._find_bars()
            symbols = bars.folder.symbols(self._kinds) if self._symbols is None else self.symbols
            files = [bars.folder.file_of(symbol) for symbol in symbols]
            dataset.prices, adjust = bars.prices, bars.adjust
            if (
                dataset.bar_minutes > 0
                and bars.prices != core.Prices.ADJUSTED
                and not self._verbatim
            ):
                daily = _layout.daily_files(bars.folder, symbols)
        self._refuse_double_counting(adjust)
        self._add_symbols(dataset, symbols, files, daily)
        return Selection(dataset, symbols, files, adjust, scratch=self._scratch)

    def _add_symbols(
        self, dataset: core.Dataset, symbols: list[str], files: list[str], daily: dict[str, str]
    ) -> None:
        securities = self._given_or_stored(self._securities, "securities")
        listings = {} if securities is None else _reference.read_listings(securities)
        canonical = [core.canonical_symbol(symbol) for symbol in symbols]
        for symbol, name, file in zip(symbols, canonical, files, strict=True):
            dataset.add_symbol(name, file, daily.get(symbol), *listings.get(name, (None, None)))
        actions = self._given_or_stored(self._actions, "actions")
        if actions is not None and dataset.prices != core.Prices.ADJUSTED:
            dataset.set_actions(_reference.read_actions(actions, canonical))

    def _frame_file(self, symbol: str) -> str:
        file = (self._frame_files or {}).get(core.canonical_symbol(symbol))
        if file is None:
            raise Error(f"Unknown symbol {symbol!r}: the frame has no rows for it.")
        return file

    def _source(self) -> str:
        return self.source or _layout.choose_source(
            self.datadir, self.period, self._symbols, self._kinds
        )

    def _find_bars(self) -> _layout.Bars:
        has_actions = self._given_or_stored(self._actions, "actions") is not None
        period_dir = self.datadir / self._source() / self.period
        return _layout.find_bars(period_dir, self.adjust, self._symbols, self._kinds, has_actions)

    def _given_or_stored(self, given: TableLike, name: str) -> TableLike:
        if given is not None or self._verbatim:
            return given
        return _reference.stored_table(self.datadir, name)

    def _sessions(self) -> list[int]:
        calendar = self._given_or_stored(None, "calendar")
        return [] if calendar is None else _reference.read_sessions(calendar)

    def _refuse_double_counting(self, adjust: str | None) -> None:
        if self._actions is not None and adjust in ("qfq", "hfq"):
            raise Error(
                f"actions= cannot be used with {adjust} prices: adjusted prices already include "
                'dividends, which would count twice. Use adjust="bfq", or leave actions out.'
            )


def _compute(
    selection: Selection, names: list[str], options: core.Options, show: Show | None
) -> core.Computed:
    computed = core.compute(selection.dataset, selection.expressions, names, options, show)
    for message in computed.warnings:
        warnings.warn(message, stacklevel=3)
    return computed


def _listed(items: Iterable[str]) -> list[str]:
    return [items] if isinstance(items, str) else list(items)


def _distinct(symbols: list[str]) -> list[str]:
    if not symbols:
        raise Error("symbols is empty. Name some, or pass None for all that are stored.")
    seen: dict[str, str] = {}
    for symbol in symbols:
        if not isinstance(symbol, str):
            raise Error(f"The symbol {symbol!r} must be text, such as '000001.SZ'.")
        canonical = core.canonical_symbol(symbol)
        if canonical in seen:
            raise Error(f"{canonical} is named twice, as {seen[canonical]!r} and {symbol!r}.")
        seen[canonical] = str(symbol)
    return list(seen.values())
