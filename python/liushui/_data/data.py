"""`Data`: a lazy view of stored bars."""

import tempfile
import time
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from liushui._base.arguments import DEFAULT_MEMORY_LIMIT, DateLike, action_options, to_index
from liushui._base.decoder import Decoder
from liushui._base.errors import Error, choose
from liushui._base.explain import Explanation
from liushui._base.native import core
from liushui._base.progress import Show, progress
from liushui._data.batches import named_expressions, open_batches, universe_text
from liushui._data.files import BarFiles, DataFiles, PathLike, Selection, distinct, set_sessions
from liushui._data.persist import Persistence
from liushui._data.table import Table
from liushui._datadir import layout
from liushui._expr.expression import ExpressionLike, text_of
from liushui._expr.indicators import IndicatorsLike, as_mapping, merge, split
from liushui._expr.python_indicators import CallableStage, Prepare
from liushui._fs.scratch import temporary_root
from liushui._scope import recording
from liushui._tabular.user_table import TableLike

__all__ = ["Data", "PathLike", "Selection"]


class _FrameFolder(tempfile.TemporaryDirectory[str]):
    """Shared by copies of a `Data`, so that its files last as long as any of them."""

    def __init__(self) -> None:
        root = temporary_root()
        try:
            super().__init__(prefix="frame-", dir=root, ignore_cleanup_errors=True)
        except OSError as error:
            raise Error(
                f"Cannot copy the frame to {root}: {error.strerror}. Free some space, or set "
                "TMPDIR."
            ) from error

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Data(DataFiles):
    """Bars in `<datadir>/<source>/<period>/<adjust>/<symbol>.parquet`.

    Nothing is read until an action asks, and reading changes no file. `datadir` may be a URL such
    as "hdfs://host/path", which is read through the active SparkSession. `accept` names the
    doubts, such as "bars_end", that may head a run's warnings instead of raising `DataError`.
    """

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
        accept: Iterable[str] | None = None,
    ) -> None:
        super().__init__(
            symbols,
            period,
            adjust,
            source,
            datadir,
            kinds,
            securities,
            actions,
            tables,
            cache_dir,
            accept,
        )
        self.pool_size = pool_size
        self._indicators = as_mapping(indicators)
        self._persistence = Persistence(None)

    @classmethod
    def from_frame(
        cls, frame: TableLike, period: str = "1d", adjust: str = "bfq", **options: Any
    ) -> Self:
        """Bars from a long pandas, Polars or Arrow table with `symbol`, `date` and bar columns.

        It may also be the path or URL of a Parquet file or folder, such as Spark writes.
        `adjust` says what the prices in the table are. The table is copied to temporary files.
        """
        from liushui._tabular.long_table import write_by_symbol

        scratch = _FrameFolder()
        options.setdefault("datadir", scratch.name)
        if options.get("cache_dir") is None:
            options["cache_dir"] = Path(scratch.name, "cache")  # no later run could reuse it
        data = cls(period=period, adjust=adjust or "bfq", **options)
        try:
            files = write_by_symbol(frame, Path(scratch.name))
        except BaseException:
            scratch.cleanup()  # a notebook keeps the traceback, which would keep the disk full
            raise
        distinct(list(files))
        data._scratch = scratch
        data._frame_files = {core.canonical_symbol(name): file for name, file in files.items()}
        if data._symbols is None:
            data._symbols = layout.of_kinds(list(files), data._kinds or layout.KINDS, "The frame")
        return data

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
        from liushui._data.wide import as_dask, stored_fields, wide_frame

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
        universe: ExpressionLike | None = None,
        memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
        threads: int | None = None,
        partition_rows: int | None = None,
    ) -> pa.RecordBatchReader:
        """`date`, `symbol` and a column for each name or expression, one row for each traded bar.

        All are computed in one pass, in bounded memory. A dict names the columns by its keys.
        `universe` is a condition that scopes the cross-sections, as in `Rotation`.
        """
        columns = named_expressions(names)
        options = action_options(start_date, end_date, memory_limit, threads, partition_rows)
        with progress() as show:
            selection = self._select(None, options, show)
        return open_batches(selection, columns, universe_text(universe), options)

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
        from liushui._base.html_tables import data_html

        return data_html(self)

    def _select(self, more: IndicatorsLike, options: core.Options, show: Show | None) -> Selection:
        """Finds the files, and runs the Python indicators: this object's and `more`."""
        with recording.reading_for(self):
            selection = self._select_files()
        indicators = merge(self._indicators, more)
        selection.expressions, functions = split(indicators, self._verbatim)
        prepare = self._frame_preparer(indicators, options)
        if functions or prepare:
            started = time.perf_counter()
            stage = CallableStage(selection.dataset, functions)
            stage.run([core.canonical_symbol(name) for name in selection.symbols], show, prepare)
            selection.computed = list(stage.names)
            selection.indicator_seconds = time.perf_counter() - started
        with recording.reading_for(self):
            self._add_tables(selection.dataset)
            selection.dataset.set_symbol_finder(self._dataset_of)
            self._persistence.attach(selection.dataset)
            set_sessions(selection.dataset, self._sessions())
        return selection

    def _dataset_of(self, symbol: str) -> core.Dataset:
        from liushui._data.other_symbols import bars_of

        bars = recording.note_symbol(self, symbol, lambda: bars_of(self, symbol))
        with recording.reading_for(self):
            dataset = bars.dataset(self._cache_dir)
            self._add_tables(dataset)
        dataset.set_symbol_finder(self._dataset_of)
        return dataset

    def _choose_files(self) -> BarFiles:
        chosen = super()._choose_files()
        recording.note_bars(chosen)
        return chosen

    def _frame_preparer(
        self, indicators: Mapping[str, Any], options: core.Options
    ) -> Prepare | None:
        """Lets a subclass change the frames that Python indicators see."""
        return None


def _compute(
    selection: Selection, names: list[str], options: core.Options, show: Show | None
) -> core.Computed:
    computed = core.compute(selection.dataset, selection.expressions, names, options, show)
    for message in computed.warnings:
        warnings.warn(message, stacklevel=3)
    return computed
