"""`Data` with QKA's defaults and arguments."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import pandas as pd

from liushui._base.arguments import real_number, whole_number
from liushui._base.doubts import DOUBTS
from liushui._base.errors import Error, choose
from liushui._data import data
from liushui._data.data import SpecField, change_spec, spec_of
from liushui._data.spec import PathLike
from liushui._expr.indicators import IndicatorsLike
from liushui.qka._spec import QkaSpec

_EXTRA_FIELDS = (
    *("preclose", "turn", "tradestatus", "pctChg", "isST"),
    *("peTTM", "pbMRQ", "psTTM", "pcfNcfTTM"),
)


class Data(data.Data):
    """Bars as they are stored: in the caller's order, filler rows included, nothing restated.

    `get` adds each symbol's `returns`, and the benchmark's.

    Args:
        symbols, period, adjust, pool_size, datadir, indicators, cache_dir: As in `ls.Data`.
        source: By default baostock, or tickflow if only that one is stored.
        benchmark: A symbol, path or Series, whose returns join the field `returns`.
        factors: Another name for `indicators`.
        extra_fields: baostock's further columns, which every file must then have.
        warmup: How many bars before a run's start the indicators read, at least.
        risk_free: The yearly rate of the rolling `qka.` indicators.
        cache_only, factor_cache: Accepted, and change no number.
        drop_head, fill_suspended: Not supported, and refused if set.
    """

    benchmark = SpecField[Any]()
    extra_fields = SpecField[list[str]]()
    warmup = SpecField[int]()
    risk_free = SpecField[float | None]()
    cache_only = SpecField[bool]()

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
        self.factor_cache = factor_cache
        change_spec(
            self,
            QkaSpec,
            accept=DOUBTS,
            benchmark=benchmark,
            extra_fields=[choose("extra_fields", f, _EXTRA_FIELDS) for f in extra_fields or ()],
            warmup=whole_number("warmup", warmup, least=0),
            risk_free=None if risk_free is None else real_number("risk_free", risk_free),
            cache_only=cache_only,
        )
        self.source = source or _default_source(self.datadir)

    @property
    def target_dir(self) -> Path:
        """The folder of the bar files."""
        return cast(QkaSpec, spec_of(self)).target_dir()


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
