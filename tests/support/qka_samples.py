"""Small QKA data folders and scripted strategies, for the other test_qka files."""

import numpy as np
import pandas as pd

import harness
from liushui import qka

# Not in canonical order, which liushui.qka must not impose.
A, B, INDEX = "600000.SH", "000001.SZ", "000300.SH"
DAYS = pd.bdate_range("2024-01-01", periods=900)


def bars(closes, without=()):
    close = np.array(closes, float)
    columns = {"open": close, "high": close * 1.02, "low": close * 0.97, "close": close}
    index = pd.DatetimeIndex(DAYS[: len(close)], name="date", freq=None)
    frame = pd.DataFrame(columns | {"volume": 1e6, "amount": close * 1e6}, index)
    return frame.drop(index[list(without)])


def wave(count, phase):
    return [round(10 + 2 * np.sin(i / 5 + phase) + i * 7 % 11 / 10, 2) for i in range(count)]


def store(datadir, frames, folder="baostock/1d/qfq"):
    (datadir / folder).mkdir(parents=True, exist_ok=True)
    for symbol, frame in frames.items():
        frame.to_parquet(datadir / folder / f"{symbol}.parquet")


def data_of(datadir, frames, **options):
    store(datadir, frames)
    return qka.Data(list(frames), datadir=datadir, **options)


class Script(qka.Strategy):
    """Keeps what `step(strategy, number of the bar)` returns on each bar."""

    def __init__(self, step, cash=None):
        super().__init__(cash=cash)
        self.step = step
        self.seen = []

    def on_bar(self, date):
        self.seen.append(self.step(self, len(self.seen)))


def run(data, step, **options):
    strategy = step if isinstance(step, qka.Strategy) else Script(step)
    return harness.backtest(data, strategy, engine=qka.Backtest, **options)


def seen(data, step, **options):
    return run(data, step, **options).strategy.seen


def orders(*planned):
    """Each is `(bar, "buy" or "sell", symbol, price, size)`."""

    def step(strategy, bar):
        due = [order[1:] for order in planned if order[0] == bar]
        return [getattr(strategy.broker, side)(*arguments) for side, *arguments in due]

    return step
