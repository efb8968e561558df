"""What the tests of doubts share: real bars, a holding, and its return by plain arithmetic."""

import pandas as pd
import pytest

import liushui as ls
from sample_bars import long_table

PRICES = ["open", "high", "low", "close"]


class Hold(ls.Strategy):
    """Buys on the close of its first bar, and sells on that of `until`."""

    def __init__(self, symbol, until=None):
        self.symbol, self.until = symbol, until

    def on_bar(self, date):
        if self.until is not None and date >= pd.Timestamp(self.until):
            self.target({})
        elif not self.broker.positions:
            self.target({self.symbol: 1})


def hold(data, symbol=None, start=None, end=None, until=None, cash=1e8):
    rules = ls.Rules.frictionless(fill="close")
    strategy = Hold(symbol or data.symbols[0], until)
    return ls.Backtest(data, strategy, rules).run(cash=cash, start_date=start, end_date=end)


def growth(bt, cash=1e8):
    return bt.results["total"].iloc[-1] / cash


def true_growth(bars, start=None, end=None):
    """By the exchange's own daily returns."""
    bars = bars[start:end].query("volume > 0")
    return (bars.close / bars.preclose).iloc[1:].prod()


def framed(frames, **options):
    return ls.Data.from_frame(long_table(frames), **options)


def doubts(action, *arguments, **options):
    with pytest.raises(ls.DataError) as raised:
        action(*arguments, **options)
    found = raised.value.doubts
    return list(zip(found.code, found.symbol, found.date.dt.strftime("%F"), strict=True))


def codes(warnings):
    return [warning.code for warning in warnings]


def real_bars(market, symbol, folder="baostock/1d/bfq"):
    return pd.read_parquet(market / "datadir" / folder / f"{symbol}.parquet")


def real_actions(market, *symbols):
    """Per share. The table ends in October 2021."""
    table = pd.read_csv(market / "reference/dividends.csv", parse_dates=["ex_date"])
    amounts = {name: table.pop(f"{name}_per_10") / 10 for name in ("cash", "bonus", "rights")}
    table = table.assign(**amounts)
    return table[table.symbol.isin(symbols)] if symbols else table


def factor_of(bars):
    return (bars.close.shift() / bars.preclose).fillna(1).cumprod()


def action(symbol, ex_date, **amounts):
    return pd.DataFrame([{"symbol": symbol, "ex_date": ex_date, **amounts}])
