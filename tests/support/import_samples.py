"""Small made-up exports for the tests of importing."""

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import liushui as ls
from liushui._cli import app

BAR = ["open", "high", "low", "close", "volume", "amount"]


def traded(count=40, seed=0, first="2023-03-01", price=20.0, index=None):
    """Raw bars in shares and yuan, whose amount / volume lies within each bar."""
    random = np.random.default_rng(seed)
    index = pd.bdate_range(first, periods=count) if index is None else pd.DatetimeIndex(index)
    close = (price * np.exp(random.normal(0, 0.015, len(index)).cumsum())).round(2)
    opening = (np.r_[price, close[:-1]] * (1 + random.normal(0, 0.002, len(index)))).round(2)
    volume = random.integers(1_000_000, 9_000_000, len(index)).astype(float)
    columns = {
        "open": opening,
        "high": (np.maximum(opening, close) + 0.05).round(2),
        "low": (np.minimum(opening, close) - 0.05).round(2),
        "close": close,
        "volume": volume,
        "amount": (volume * (opening + close) / 2).round(2),
    }
    return pd.DataFrame(columns, index.as_unit("ns").rename("date"))


def adjusted(frame, ratio=0.8, before=25):
    """Forward-adjusted for an ex-date on that row."""
    frame = frame.copy()
    frame.iloc[:before, :4] = (frame.iloc[:before, :4] * ratio).round(2)
    return frame


def session(day, minutes=1):
    elapsed = np.arange(minutes, 241, minutes)
    return pd.Timestamp(day) + pd.to_timedelta(570 + elapsed + 90 * (elapsed > 120), "min")


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=content.index.name is not None)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def imported(folder, content, name="000001.SZ.csv", **options):
    """The bars that one file gives, and the report."""
    report = ls.import_data(save(folder / name, content), folder / "datadir", **options)
    row = report.table.iloc[0]
    return pd.read_parquet(folder / "datadir" / row.stored_in / f"{row.symbol}.parquet"), report


def contents(datadir):
    return {
        str(path.relative_to(datadir)): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in datadir.rglob("*.parquet")
        if path.is_file()
    }


def assert_bars(actual, expected):
    pd.testing.assert_frame_equal(
        actual, expected, check_exact=True, check_freq=False, check_like=True
    )


def command(*arguments):
    return CliRunner().invoke(app, ["import", *map(str, arguments)])
