"""The average cross in AKQuant: a Python `on_bar` over its Rust averages, with shared cash."""

from typing import Any

import akquant as aq
import pandas as pd

from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions

COLUMNS = ["open", "high", "low", "close", "volume"]


def cross(request: Request) -> Sample:
    aq.register_logger(level="ERROR")  # or it prints a line for many of the orders
    with Meter(watch_memory=True) as meter:
        frames = {path.stem: pd.read_parquet(path, columns=COLUMNS) for path in request.files}
        result = aq.run_backtest(
            frames,
            strategy=_strategy(list(frames)),
            symbols=list(frames),
            initial_cash=100_000_000,
            commission_rate=0.00025,
            min_commission=5,
            stamp_tax_rate=0.0005,
            slippage={"type": "percent", "value": 0.001},
            t_plus_one=True,
            lot_size=100,
            history_depth=0,
            show_progress=False,
        )
    return Sample(
        meter.seconds,
        len(result.executions_df),
        "fills",
        versions("akquant", "pandas"),
        resident_growth=meter.resident_growth,
        peak_resident=meter.peak_resident,
    )


def _strategy(symbols: list[str]) -> Any:
    averages = {symbol: (aq.SMA(5), aq.SMA(20)) for symbol in symbols}
    # `get_position` will not do: a buy may fill after its bar's `on_bar`, and would be repeated.
    bought: set[str] = set()

    class Cross(aq.Strategy):  # type: ignore[misc]
        def on_bar(self, bar: Any) -> None:
            symbol, close = bar.symbol, bar.close
            fast_average, slow_average = averages[symbol]
            fast, slow = fast_average.update(close), slow_average.update(close)
            if slow is None:
                return
            if symbol not in bought:
                if fast > slow:
                    self.buy(symbol, 20_000 // close // 100 * 100)
                    bought.add(symbol)
            elif fast < slow and (shares := self.get_available_position(symbol)):
                self.sell(symbol, shares)
                bought.remove(symbol)

        def on_reject(self, order: Any) -> None:
            """AKQuant drops an order that meets a suspension, so it has to be placed again."""
            bought.symmetric_difference_update([order.symbol])

    return Cross
