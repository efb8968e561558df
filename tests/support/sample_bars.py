"""Small made-up bar files for the tests of data, expressions and strategies."""

import numpy as np
import pandas as pd

import liushui as ls

A, B, C = SYMBOLS = ["000001.SZ", "300750.SZ", "600000.SH"]
PRICES = ["open", "high", "low", "close", "preclose"]
NAN = np.nan


def days(count, first="2023-03-01"):
    return pd.bdate_range(first, periods=count, name="date").as_unit("ns")


def bars(closes, index=None, **columns):
    """Bars that trade at one price. `preclose` is the last close unless it is given."""
    close = pd.Series(closes, days(len(closes)) if index is None else index, dtype=float)
    frame = pd.DataFrame(dict.fromkeys(["open", "high", "low", "close"], close))
    frame = frame.assign(volume=1e6, preclose=close.ffill().shift().fillna(close))
    frame = frame.assign(**columns)
    return frame if "amount" in columns else frame.assign(amount=frame.volume * frame.close)


def walk(seed, count=60, first="2023-03-01"):
    """A random walk in whole fen, with a 10-for-10 bonus half way."""
    random = np.random.default_rng(seed)
    level = 40 * np.exp(np.cumsum(random.normal(0, 0.015, count)))
    level[count // 2 :] /= 2
    frame = bars(level.round(2), days(count, first), volume=random.integers(1, 9, count) * 1e6)
    frame.iloc[count // 2, frame.columns.get_loc("preclose")] /= 2
    frame["open"] = (frame.preclose + frame.close) / 2
    frame["high"], frame["low"] = frame[PRICES].max(axis=1) + 0.1, frame[PRICES].min(axis=1) - 0.1
    return frame.round(2)


def walks(count=60):
    return {symbol: walk(seed, count) for seed, symbol in enumerate(SYMBOLS)}


def store(datadir, frames, folder="baostock/1d/bfq", write=pd.DataFrame.to_parquet):
    """Returns the folder of the files."""
    folder = datadir / folder
    folder.mkdir(parents=True, exist_ok=True)
    for symbol, frame in frames.items():
        write(frame, folder / f"{symbol}.parquet")
    return folder


def stored(datadir, frames, **options):
    store(datadir, frames)
    return ls.Data(datadir=datadir, **options)


def long_table(frames):
    return pd.concat(frames, names=["symbol"]).reset_index()


def rotation():
    """Trades often, and depends on prices, volumes and ex-dates."""
    return ls.Rotation("close / ts_mean(close, 3) + volume / ts_mean(volume, 2) / 100", top=2)


def assert_same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected))
