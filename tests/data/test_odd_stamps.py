"""Minute bars that only some files have: after hours, at the auction, and at 13:00."""

import itertools

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from liushui import qka
from liushui._base.native import core
from sample_bars import SYMBOLS, A, B, assert_same, bars, days, store

HOURS = ["10:30", "11:30", "14:00", "15:00"]
INDICATORS = {"own": lambda bars: bars.close}


def stamps(clocks, sessions=None):
    sessions = days(4) if sessions is None else sessions
    times = [day + pd.Timedelta(f"{clock}:00") for day in sessions for clock in clocks]
    return pd.DatetimeIndex(times, name="date").as_unit("ns")


def hourly():
    random = np.random.default_rng(4)
    closes = {symbol: 10 + random.integers(-20, 20, 16) / 100 for symbol in SYMBOLS}
    return {
        symbol: bars(own, stamps(HOURS), factor=1.0).drop(columns="preclose")
        for symbol, own in closes.items()
    }


def with_bars(frame, times):
    extra = bars([10.3] * len(times), times, factor=1.0).drop(columns="preclose")
    return pd.concat([frame, extra]).sort_index()


def data_of(datadir, frames):
    store(datadir, frames, "baostock/60m/bfq")
    return ls.Data(datadir=datadir, period="60m", indicators=INDICATORS)


def assert_same_runs(tmp_path, frames):
    odd, clean = data_of(tmp_path / "odd", frames), data_of(tmp_path / "clean", hourly())
    for score, every in [("close", 1), ("own", 1), ("close", "session")]:
        expected = ls.Backtest(clean, ls.Rotation(score, 2, every=every)).run()
        found = harness.backtest(odd, ls.Rotation(score, 2, every=every))
        assert len(expected.fills) > 2
        for table in ("fills", "orders", "results"):
            pd.testing.assert_frame_equal(getattr(found, table), getattr(expected, table))


@pytest.mark.parametrize("clocks", [["15:30"], ["15:05", "15:30"], ["09:25"], ["09:30"], ["13:00"]])
@pytest.mark.parametrize("sessions", [slice(None), slice(1, 2)])
def test_one_files_extra_bars_change_nothing(tmp_path, clocks, sessions):
    frames = hourly()
    frames[B] = with_bars(frames[B], stamps(clocks, days(4)[sessions]))
    assert_same_runs(tmp_path, frames)


def test_auction_bars_under_different_stamps_change_nothing(tmp_path):
    clocks = dict(zip(SYMBOLS, ["09:25", "09:30", "09:30"], strict=True))
    frames = {name: with_bars(own, stamps([clocks[name]])) for name, own in hourly().items()}
    assert_same_runs(tmp_path, frames)


def test_bars_after_the_close_are_left_out_even_if_every_file_has_them(tmp_path):
    frames = {name: with_bars(own, stamps(["15:30"]))[::-1] for name, own in hourly().items()}
    assert_same_runs(tmp_path, frames)


def test_a_morning_that_ends_at_13_00_ends_with_the_others(tmp_path):
    frames = hourly()
    frames[B] = frames[B].set_axis(stamps(["10:30", "13:00", "14:00", "15:00"]))
    assert_same_runs(tmp_path, frames)


def test_an_auction_bar_stays_if_every_file_with_that_session_has_it(tmp_path):
    frames = {name: with_bars(own, stamps(["09:30"])) for name, own in hourly().items()}
    frames[A] = frames[A][5:]
    closes = harness.compute(data_of(tmp_path, frames), "close")
    assert_same(closes.index, stamps(["09:30", *HOURS]))
    assert_same(closes[B], frames[B].close)


def test_qka_keeps_every_bar(tmp_path):
    frames = hourly()
    frames[B] = with_bars(frames[B], stamps(["09:25", "15:30"]))
    store(tmp_path, frames, "baostock/60m/bfq")
    wide = qka.Data(SYMBOLS, period="60m", adjust="bfq", datadir=tmp_path).get()
    assert_same(wide[f"{B}|close"], frames[B].close)


def test_a_file_with_only_bars_after_the_close_is_named(tmp_path):
    with pytest.raises(ls.Error, match=rf"{A}\.parquet has only bars after the close"):
        data_of(tmp_path, {A: bars([10] * 4, stamps(["15:30"]))}).compute("close")


def test_calendars_merge_alike_in_any_order_and_grouping():
    dataset, random = core.Dataset(), np.random.default_rng(5)
    dataset.bar_minutes = 60
    every = stamps(["09:25", "09:30", "10:30", "13:00"], days(40)).as_unit("s").asi8
    is_regular = every % 86_400 == 37_800
    picks = random.random((3, len(every))) < 0.7
    by_day = picks.reshape(3, -1, 4)
    counts = by_day[:, :, 2:3]
    shared = np.where(counts.any(axis=0), (by_day | ~counts).all(axis=0), by_day.any(axis=0))
    expected = every[np.where(is_regular, picks.any(axis=0), shared.ravel())]
    for first, *rest in itertools.permutations([every[own] for own in picks]):
        assert_same(dataset.merged_calendar([first, *rest]), expected)
        assert_same(dataset.merged_calendar([first, dataset.merged_calendar(rest)]), expected)


def test_a_bar_at_15_30_in_real_minutes_changes_no_fill(market, tmp_path):
    files = sorted((market / "datadir/tdx/1m/bfq").glob("*.parquet"))
    frames = {file.stem: pd.read_parquet(file)["2017-09-11":] for file in files}
    own = frames[files[0].stem]
    late = own.at_time("15:00").shift(freq="30min")

    def fills(name, frames):
        store(tmp_path / name, frames, "tdx/1m/bfq")
        data = ls.Data(datadir=tmp_path / name, period="1m")
        return ls.Backtest(data, ls.Rotation("returns", 1, every="session")).run().fills

    clean = fills("clean", frames)
    assert clean.symbol.nunique() > 1
    odd = fills("odd", frames | {files[0].stem: pd.concat([own, late]).sort_index()})
    pd.testing.assert_frame_equal(odd, clean)


def test_a_closing_bar_that_is_seconds_late_changes_nothing(tmp_path):
    frames = hourly()
    times = frames[A].index
    frames[A].index = times.where(times.hour != 15, times + pd.Timedelta("3s"))
    frames[B] = with_bars(frames[B], stamps(["15:00"]) + pd.Timedelta("20s"))
    assert_same_runs(tmp_path, frames)
