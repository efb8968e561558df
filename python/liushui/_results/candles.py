"""The bars of a run's most traded symbols. They are read when a report or a save asks."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd

from liushui._base.errors import Error
from liushui._base.native import core
from liushui._data.selection import Selection, select_files
from liushui._data.spec import DataSpec
from liushui._expr.python_indicators import frame_of

Tables: TypeAlias = Callable[[str], pd.DataFrame]
"""Gives one of the run's tables by its name."""

_SYMBOLS = 6
_MOST_MINUTE_BARS = 2500
_BY_SESSION = {"open": "first", "high": "max", "low": "min", "close": "last"}


def most_traded(fills: pd.DataFrame) -> list[str]:
    """The symbols with the most yuan bought and sold."""
    return list(fills.groupby("symbol")["amount"].sum().nlargest(_SYMBOLS).index)


def read_candles(data: DataSpec, table: Tables) -> pd.DataFrame:
    """`date, symbol, open, high, low, close`, in the prices that the run traded at.

    A symbol is left out if its file has gone, or no longer has the closes that the run saw.
    """
    symbols = most_traded(table("fills"))
    try:
        selection = select_files(data) if symbols else None
    except Error:
        selection = None
    found = [_candles_of(symbol, selection, table) for symbol in symbols] if selection else []
    frames = [frame for frame in found if frame is not None]
    return pd.concat(frames, ignore_index=True) if frames else _no_candles()


def _candles_of(symbol: str, selection: Selection, table: Tables) -> pd.DataFrame | None:
    if symbol not in selection.symbols:
        return None
    try:
        bars = _read_bars(selection.dataset, selection.symbols.index(symbol))
    except Error:
        return None
    run_days = pd.DatetimeIndex(table("results")["date"]).normalize()
    days = pd.DatetimeIndex(bars.index).normalize()
    in_run = (days >= run_days[0]) & (days <= run_days[-1])
    bars = bars[in_run]
    sessions = bars.groupby(days[in_run]).agg(_BY_SESSION)
    if not _agrees(symbol, sessions["close"], table):
        return None
    shown = bars if len(bars) <= _MOST_MINUTE_BARS else sessions
    return shown.reset_index().assign(symbol=symbol)[["date", "symbol", *_BY_SESSION]]


def _read_bars(dataset: core.Dataset, lane: int) -> pd.DataFrame:
    stored = core.SymbolFrame(dataset, lane, core.Rulebook())
    bars = frame_of(stored).rename(columns=core.standard_field)
    # The engine hands raw prices over back-adjusted. The rounding drops the division's noise.
    prices = {name: bars[name if name in bars else "close"] for name in _BY_SESSION}
    return pd.DataFrame(prices).div(stored.factor(), axis=0).round(8)


def _agrees(symbol: str, closes: "pd.Series[float]", table: Tables) -> bool:
    """Whether the symbol has a bar for each fill, and the closes that its holding was valued at."""
    fills, positions = table("fills"), table("positions")
    if not fills["date"][fills["symbol"] == symbol].dt.normalize().isin(closes.index).all():
        return False
    # liushui.qka keeps a row for each minute bar. The last session may be unfinished.
    times = table("results")["date"]
    closings = times.groupby(times.dt.normalize()).last().iloc[:-1]
    held = positions[positions["symbol"] == symbol]
    held = held[held["date"].isin(closings)]
    valued = held["price"].set_axis(held["date"].dt.normalize())
    both = pd.concat([valued, closes[closes > 0]], axis=1, join="inner").to_numpy()
    return bool(np.allclose(both[:, 0], both[:, 1], rtol=1e-6, atol=1e-6))


def _no_candles() -> pd.DataFrame:
    kinds = {"date": "datetime64[ns]", "symbol": "str"} | dict.fromkeys(_BY_SESSION, "float64")
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in kinds.items()})
