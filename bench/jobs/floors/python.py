"""The floors of the Python benchmarks: a strategy's calls on arrays in memory, with no engine."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.jobs.closes import closes_frame
from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions

Bars = Iterable[tuple[NDArray[Any], ...]]  # each date's closes, fast averages and slow averages


def series(request: Request) -> Sample:
    return _measure(request, _make_series, "closes")


def lookups(request: Request) -> Sample:
    return _measure(request, _look_up_by_label, "trades")


def loop(request: Request) -> Sample:
    return _measure(request, _visit_every_symbol, "trades")


def arrays(request: Request) -> Sample:
    return _measure(request, _visit_crossings, "trades")


def _measure(request: Request, work: Callable[[Any, Bars], int], unit: str) -> Sample:
    close = closes_frame(request)
    frames = close, close.rolling(5).mean(), close.rolling(20).mean()
    bars = zip(*(np.ascontiguousarray(frame) for frame in frames), strict=True)
    symbols = pd.Index(close.columns, dtype=object)
    with Meter() as meter:
        count = work(symbols, bars)
    return Sample(meter.seconds, count, unit, versions("pandas", "numpy"))


def _make_series(symbols: Any, bars: Bars) -> int:
    return sum(len(pd.Series(close, symbols, copy=False)) for close, _, _ in bars)


def _look_up_by_label(symbols: Any, bars: Bars) -> int:
    held: dict[str, float] = {}
    trades = 0
    for bar in bars:
        close, fast, slow = (pd.Series(values, symbols, copy=False) for values in bar)
        for symbol in close.index:
            price, gap = float(close[symbol]), fast[symbol] - slow[symbol]
            if symbol in held:
                if gap < 0:
                    del held[symbol]
                    trades += 1
            elif gap > 0:
                held[symbol] = price
                trades += 1
    return trades


def _visit_every_symbol(symbols: Any, bars: Bars) -> int:
    names = symbols.tolist()
    held: dict[str, float] = {}
    trades = 0
    for bar in bars:
        for symbol, close, fast, slow in zip(names, *(row.tolist() for row in bar), strict=True):
            if symbol not in held:
                if fast > slow:
                    held[symbol] = close
                    trades += 1
            elif fast < slow:
                del held[symbol]
                trades += 1
    return trades


def _visit_crossings(symbols: Any, bars: Bars) -> int:
    names, bought = symbols.to_numpy(), np.zeros(len(symbols), dtype=np.bool_)
    shares: dict[str, float] = {}
    trades = 0
    for close, fast, slow in bars:
        crossed = np.flatnonzero(np.where(bought, fast < slow, fast > slow))
        columns = (each[crossed].tolist() for each in (names, close, bought))
        for symbol, price, is_bought in zip(*columns, strict=True):
            shares[symbol] = 0 if is_bought else 20_000 // price
        bought[crossed] ^= True
        trades += len(crossed)
    return trades
