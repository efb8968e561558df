"""`Data` with QKA's defaults and arguments."""

import copy
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from liushui._base.arguments import (
    DEFAULT_MEMORY_LIMIT,
    DateLike,
    action_options,
    real_number,
    to_index,
    whole_number,
)
from liushui._base.errors import Error, choose
from liushui._base.native import core
from liushui._base.progress import Show
from liushui._data import data
from liushui._data.data import PathLike, Selection
from liushui._datadir import layout
from liushui._expr.indicators import IndicatorsLike, merge
from liushui._expr.python_indicators import Prepare
from liushui.qka._benchmark import read_closes
from liushui.qka._rolling import Market, Rolling, is_rolling
from liushui.qka._rows import Rows, longest_window

_EXTRA_FIELDS = (
    *("preclose", "turn", "tradestatus", "pctChg", "isST"),
    *("peTTM", "pbMRQ", "psTTM", "pcfNcfTTM"),
)
_MOST_NAMED = 50  # without --symbol, an update takes every stock


class Data(data.Data):
    """Bars as they are stored: in the caller's order, filler rows included, nothing restated.

    `source=None` is baostock, or tickflow if only that one is stored. `factors` is another name
    for `indicators`. `cache_only` and `factor_cache` change no number.
    """

    _verbatim: ClassVar[bool] = True

    def __init__(
        self,
        symbols: Iterable[str] | None = None,
        period: str = "1d",
        adjust: str = "qfq",
        source: str | None = None,
        pool_size: int = 10,
        datadir: PathLike | None = None,
        indicators: IndicatorsLike = None,
        *,
        benchmark: Any = None,
        factors: IndicatorsLike = None,
        extra_fields: Iterable[str] | None = None,
        warmup: int = 0,
        risk_free: float | None = None,
        cache_only: bool = False,
        factor_cache: bool = False,
        drop_head: int = 0,
        fill_suspended: bool = False,
        cache_dir: PathLike | None = None,
    ) -> None:
        if factors is not None and indicators is not None:
            raise Error("factors and indicators are two names for one argument. Pass only one.")
        _refuse_unsupported(drop_head, fill_suspended, risk_free)
        given = indicators if factors is None else factors
        super().__init__(
            symbols, period, adjust, source, pool_size, datadir, given, cache_dir=cache_dir
        )
        self.source = source or _default_source(self.datadir)
        self.benchmark = benchmark
        self.extra_fields = [
            choose("extra_fields", name, _EXTRA_FIELDS) for name in extra_fields or ()
        ]
        self.warmup = whole_number("warmup", warmup, least=0)
        self.risk_free = None if risk_free is None else real_number("risk_free", risk_free)
        self.cache_only = cache_only
        self.factor_cache = factor_cache
        self._stores_returns = False

    @property
    def target_dir(self) -> Path:
        return self.datadir / self._source() / self.period / str(self.adjust)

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
        """Every field, `returns` and the indicators, in columns named `symbol|field`."""
        from liushui._data.wide import as_dask

        whole = copy.copy(self)
        whole._stores_returns = True
        frame = super(Data, whole).get(
            False,
            start_date,
            end_date,
            memory_limit=memory_limit,
            threads=threads,
            partition_rows=partition_rows,
        )
        options = action_options(start_date, end_date, memory_limit, threads, partition_rows)
        market = self._benchmark_returns(self._rows(self._indicators, options))
        if market is not None:
            frame["benchmark|returns"] = market
        return as_dask(frame) if lazy else frame

    def _select(self, more: IndicatorsLike, options: core.Options, show: Show | None) -> Selection:
        indicators = merge(self._indicators, more)
        specs = {name: _with_whole_bands(name, spec) for name, spec in indicators.items()}
        if rolling := [name for name, spec in specs.items() if is_rolling(spec)]:
            market = self._market(self._rows(specs, options), options)
            specs |= {name: Rolling(name, specs[name], market) for name in rolling}
        selection = super()._select(specs, options, show)
        # In QKA they steer downloads from baostock, and nothing else.
        if self.extra_fields and self.source == "baostock" and not self.cache_only:
            _require_fields(selection, self.extra_fields)
        return selection

    def _find_bars(self) -> layout.Bars:
        """Where QKA would download, this says how to."""
        folder, raw = map(layout.Folder, (self.target_dir, self.target_dir.with_name("bfq")))
        wanted = self._symbols or ()
        absent = [symbol for symbol in wanted if symbol not in folder]
        if absent and (lacking := [symbol for symbol in wanted if symbol not in raw]):
            raise Error(
                f"There are no bars for {', '.join(absent[:3])} in {folder.path}, and liushui.qka "
                f"downloads nothing. {self._how_to_download(lacking)}"
            )
        return super()._find_bars()

    def _how_to_download(self, symbols: list[str]) -> str:
        vendor = self.source if self.source in ("akshare", "tushare") else "baostock"
        command = f'liushui update {vendor} --datadir "{self.datadir}" --period {self.period}'
        if len(symbols) <= _MOST_NAMED:
            command += f" --symbol {','.join(symbols)}"
        return f"Run `{command}`" + (
            "." if vendor == self.source else f", and pass {vendor!r} as source."
        )

    def _frame_preparer(
        self, indicators: Mapping[str, Any], options: core.Options
    ) -> Prepare | None:
        rows = self._rows(indicators, options)
        if self._stores_returns or any(map(_may_read_returns, indicators.values())):
            return partial(_with_returns, rows)
        in_python = any(not isinstance(spec, str) for spec in indicators.values())
        return rows.cut if in_python and not rows.is_whole else None

    def _rows(self, indicators: Mapping[str, Any], options: core.Options) -> Rows:
        specs = (spec.spec if isinstance(spec, Rolling) else spec for spec in indicators.values())
        return Rows.of(options, max(self.warmup, longest_window(specs)))

    def _benchmark_returns(self, rows: Rows) -> "pd.Series[float] | None":
        return None if self.benchmark is None else rows.returns(read_closes(self.benchmark, self))

    def _market(self, rows: Rows, options: core.Options) -> Market:
        times = core.compute(self._select_files().dataset, {}, [], options, None).times()
        return Market(to_index(times), self._benchmark_returns(rows), self.risk_free)


def _refuse_unsupported(drop_head: int, fill_suspended: bool, risk_free: object) -> None:
    if drop_head:
        raise Error("liushui.qka does not support drop_head. Blank those rows in an indicator.")
    if fill_suspended:
        raise Error("liushui.qka does not support fill_suspended. Call ffill() on get()'s prices.")
    if isinstance(risk_free, pd.Series):
        raise Error("liushui.qka does not support a Series as risk_free. Pass one yearly rate.")


def _default_source(datadir: Path) -> str:
    """QKA's default was baostock at first, and is tickflow in its later releases."""
    only_tickflow = (datadir / "tickflow").is_dir() and not (datadir / "baostock").is_dir()
    return "tickflow" if only_tickflow else "baostock"


def _with_whole_bands(name: str, spec: Any) -> Any:
    """QKA 1.9 truncates the numbers of a `bbands` tuple."""
    if not isinstance(spec, tuple | list) or not spec or spec[0] != "bbands":
        return spec
    whole = tuple(int(item) if isinstance(item, float) else item for item in spec)
    if whole != tuple(spec):
        warnings.warn(f"As in QKA, indicator {name!r} is computed as {whole!r}.", stacklevel=2)
    return whole


def _may_read_returns(spec: Any) -> bool:
    return "returns" in spec if isinstance(spec, str | tuple | list) else True


def _with_returns(rows: Rows, bars: pd.DataFrame) -> pd.DataFrame:
    bars = rows.cut(bars)
    if "returns" in bars:
        return bars
    close = next(name for name in bars.columns if core.standard_field(name) == "close")
    return bars.assign(returns=bars[close] / bars[close].shift() - 1)


def _require_fields(selection: Selection, fields: list[str]) -> None:
    for file in selection.files:
        stored = core.stored_fields(file, selection.dataset.bar_minutes == 0)
        if missing := [name for name in fields if name not in stored]:
            raise Error(
                f"{file} lacks the extra_fields {', '.join(missing)}, and liushui.qka downloads "
                "nothing. Store those columns, or leave them out of extra_fields."
            )
