"""The built-in strategies, under the default market rules."""

from importlib.metadata import version

# Imported here even if liushui defers it, so that it does not count as growth of memory.
import pandas as pd

import liushui as ls
from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample

SCORE = "-rank(close/delay(close,20)) - rank(ts_std(close/delay(close,1)-1,20))"


def rotation(request: Request) -> Sample:
    return _backtest(request, ls.Rotation(SCORE, top=50, every=5), cash=10_000_000)


def rotation_each_session(request: Request) -> Sample:
    return _backtest(request, ls.Rotation(SCORE, top=50, every=240), cash=10_000_000)


def signals(request: Request) -> Sample:
    strategy = ls.Signals(
        entry="ts_mean(close, 5) > ts_mean(close, 20)",
        exit="ts_mean(close, 5) < ts_mean(close, 20)",
        amount=20_000,
    )
    return _backtest(request, strategy, cash=100_000_000)


def sample_of(bt: ls.Backtest, meter: Meter, count: int, unit: str) -> Sample:
    return Sample(
        meter.seconds,
        count,
        unit,
        f"liushui {ls.__version__} (pandas {pd.__version__}, pyarrow {version('pyarrow')})",
        cash=float(bt.results["cash"].iloc[-1]),
        peak_bytes=int(bt.stats["peak_bytes"]),
        resident_growth=meter.resident_growth,
    )


def _backtest(request: Request, strategy: ls.Rotation | ls.Signals, cash: int) -> Sample:
    with Meter(watch_memory=request.memory_limit is not None) as meter:
        data = ls.Data(cache_dir=request.cache_dir, **request.data_options)
        bt = ls.Backtest(data, strategy).run(cash=cash, **request.run_options)
    return sample_of(bt, meter, len(bt.fills), "fills")
