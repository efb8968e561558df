"""Whether cancelling orders one by one takes time in proportion to their number."""

import statistics
import tempfile
import time
from dataclasses import dataclass

import pandas as pd

import liushui as ls
from bench.harness.errors import BenchError
from bench.harness.rows import Cells, verdict

FEW, MANY = 4_000, 40_000
MOST_RATIO = 15
SYMBOL = "000001.SZ"


class Cancels(ls.Strategy):
    def __init__(self, count: int, newest_first: bool) -> None:
        self.count, self.newest_first = count, newest_first

    def on_bar(self, date: pd.Timestamp) -> None:
        orders = [self.order(SYMBOL, 100, limit=9.5) for _ in range(self.count)]
        started = time.process_time()
        for order in reversed(orders) if self.newest_first else orders:
            order.cancel()
        self.seconds = time.process_time() - started


@dataclass(frozen=True)
class CancellingRow:
    newest_first: bool
    few: float
    many: float

    table = "Cancelling open orders"
    measurements = ()

    @property
    def met(self) -> bool:
        return self.many / self.few < MOST_RATIO

    def cells(self) -> Cells:
        return {
            "First cancelled": "The newest" if self.newest_first else "The oldest",
            f"{FEW:,} orders": f"{self.few:.4f} s",
            f"{MANY:,} orders": f"{self.many:.4f} s",
            "Ratio": f"{self.many / self.few:.1f}×",
            "Target": f"under {MOST_RATIO}×",
            "Result": verdict(self.met),
        }


def cancelling(rounds: int) -> list[CancellingRow]:
    def median(count: int, newest_first: bool) -> float:
        return statistics.median(_seconds(count, newest_first) for _ in range(rounds))

    return [
        CancellingRow(first, median(FEW, first), median(MANY, first)) for first in (False, True)
    ]


def _seconds(count: int, newest_first: bool) -> float:
    prices = dict.fromkeys(("open", "high", "low", "close", "preclose"), 10.0)
    bars = pd.DataFrame([{"symbol": SYMBOL, "date": "2024-03-04", "volume": 1e6, **prices}])
    strategy = Cancels(count, newest_first)
    with tempfile.TemporaryDirectory() as cache_dir:
        bt = ls.Backtest(ls.Data.from_frame(bars, cache_dir=cache_dir), strategy).run()
    if (bt.orders["status"] == "cancelled").sum() != count:
        raise BenchError("some orders were not cancelled")
    return strategy.seconds
