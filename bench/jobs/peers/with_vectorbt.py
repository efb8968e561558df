"""The average cross in vectorbt: prices already in memory, shared cash, no market rules."""

from typing import Any

import pandas as pd
import vectorbt as vbt

from bench.jobs.closes import closes_frame
from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions


def signals(request: Request) -> Sample:
    close = closes_frame(request)
    with Meter() as meter:
        portfolio = simulate_cross(close, 5, 20, group_by=True)
        portfolio.value()  # vectorbt defers the equity curve, which liushui always computes
    fills = len(portfolio.order_records)
    return Sample(meter.seconds, fills, "fills", versions("vectorbt", "numba", "pandas"))


def simulate_cross(
    close: pd.DataFrame, fast_bars: int | list[int], slow_bars: int | list[int], group_by: object
) -> Any:
    """`group_by` says which columns share their cash."""
    fast = vbt.MA.run(close, fast_bars, short_name="fast")
    slow = vbt.MA.run(close, slow_bars, short_name="slow")
    return vbt.Portfolio.from_signals(
        close,
        entries=fast.ma_above(slow),
        exits=fast.ma_below(slow),
        size=20_000,
        size_type="value",
        fees=0.00025,
        slippage=0.001,
        init_cash=100_000_000,
        cash_sharing=True,
        group_by=group_by,
        freq="1D",
    )
