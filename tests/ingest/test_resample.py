"""Minute bars become longer ones, session by session."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import harness
import liushui as ls
from liushui._cli import app
from sample_bars import assert_same, bars, days, store
from store_support import minute_stamps, minute_walk, snapshot, write

C = "600000.SH"
MINUTES = minute_walk(days(3))
RULES = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}


def read(datadir, period):
    return pd.read_parquet(datadir / f"mine/{period}/bfq/{C}.parquet")


def test_no_hour_spans_the_lunch_break():
    hours = ls.resample(
        bars([10.0] * 120 + [10.5] * 120, minute_stamps(days(1)), volume=100), "60m"
    )
    assert list(hours.index.strftime("%H:%M")) == ["10:30", "11:30", "14:00", "15:00"]
    assert_same(hours[["close", "volume"]], [[10, 6000], [10, 6000], [10.5, 6000], [10.5, 6000]])


@pytest.mark.parametrize(("period", "count"), [("5m", 5), ("30m", 30), ("1h", 60), ("1d", 240)])
def test_bars_are_those_of_counting_rows(period, count):
    expected = MINUTES.groupby(np.arange(len(MINUTES)) // count).agg(RULES)
    longer = ls.resample(MINUTES.sample(frac=1, random_state=0).assign(pctChg=1.0), period)
    assert_same(longer[list(RULES)], expected)
    assert_same(longer.index, days(3) if period == "1d" else MINUTES.index[count - 1 :: count])
    assert "pctChg" not in longer


def test_auctions_and_odd_stamps_join_their_neighbours():
    clock = ["09:25", "09:30", "09:31", "11:29", "13:00", "13:01", "15:00", "15:20"]
    stamps = pd.DatetimeIndex([f"2023-03-01 {time}" for time in clock], name="date")
    longer = ls.resample(bars(range(1, 9), stamps, volume=1), "5m")
    assert list(longer.index.strftime("%H:%M")) == ["09:35", "11:30", "13:05", "15:00"]
    assert_same(longer[["open", "close", "volume"]], [[1, 3, 3], [4, 5, 2], [6, 6, 1], [7, 8, 2]])


def test_a_minute_without_a_trade_sets_no_price():
    frame = bars([9, 10, 11, 11, 11] + [11] * 5, MINUTES.index[:10], volume=[0, 1, 1] + [0] * 7)
    assert_same(ls.resample(frame, "5m")[list(RULES)], [[10, 11, 10, 11, 2], [11, 11, 11, 11, 0]])


@pytest.mark.parametrize("name", [*RULES, "amount", "turn"])
def test_daily_in_an_expression_folds_minutes_as_resample_does(name):
    minutes = MINUTES.assign(turn=0.01)
    # Each session starts with minutes that did not trade, and that repeat a far lower price.
    idle = np.arange(len(minutes)) % 240 < 3
    minutes.loc[idle, ["open", "high", "low", "close"]] = round(MINUTES.low.min() - 0.2, 2)
    minutes.loc[idle, ["volume", "amount", "turn"]] = 0
    sessions = ls.resample(minutes, "1d")
    assert_same(sessions.open, MINUTES.open[3::240])
    minutes["preclose"] = sessions.close.shift().to_numpy().repeat(240)
    data = ls.Data.from_frame(minutes.reset_index().assign(symbol=C), period="1m")
    with warnings.catch_warnings(action="ignore"):  # of the doubts in so rough a walk
        found = harness.compute(data, f"daily({name})")[C]
    np.testing.assert_array_equal(found[240::240], sessions[name][:-1])


@pytest.mark.parametrize(
    ("frame", "period", "message"),
    [
        (MINUTES, "7m", "period"),
        (minute_walk(days(1), 15), "5m", "15-minute bars"),
        (MINUTES.set_axis(MINUTES.index - pd.Timedelta("1min")), "5m", "stamped at their start"),
        (bars([1, 2]), "5m", "outside trading hours"),
        (pd.concat([MINUTES, MINUTES * 2]), "5m", "conflicting rows"),
        (MINUTES[:0], "5m", "no rows"),
    ],
)
def test_what_cannot_be_resampled_is_refused(frame, period, message):
    with pytest.raises(ls.Error, match=message):
        ls.resample(frame, period)


def test_resampling_as_minutes_arrive_equals_doing_it_once(tmp_path):
    write(tmp_path, MINUTES[:250], folder="mine/1m/bfq")
    assert list(ls.resample(tmp_path, "30m").added) == [8]
    write(tmp_path, MINUTES[250:], folder="mine/1m/bfq")
    result = CliRunner().invoke(app, ["resample", "30m", "--datadir", str(tmp_path), "--json"])
    assert [row["added"] for row in json.loads(result.stdout)] == [16]
    assert_same(read(tmp_path, "30m"), ls.resample(MINUTES, "30m"))
    before = snapshot(tmp_path)
    ls.resample(tmp_path, "30m", overwrite=True)
    assert snapshot(tmp_path) == before


def test_a_vendors_own_bars_are_kept_unless_overwritten(tmp_path):
    write(tmp_path, MINUTES, folder="mine/1m/bfq")
    write(tmp_path, bars([19.0]))
    closes = list(MINUTES.close[239::240])
    ls.resample(tmp_path, "1d")
    assert_same(read(tmp_path, "1d").close, [19, *closes[1:]])
    ls.resample(tmp_path, "1d", overwrite=True)
    assert_same(read(tmp_path, "1d").close, closes)


def test_resampled_days_do_not_hide_another_sources_ex_dates(tmp_path):
    minutes = bars([20.0] * 4 + [10.0] * 4, minute_stamps(days(2), 60)).drop(columns="preclose")
    write(tmp_path, minutes, folder="mine/60m/bfq")
    store(tmp_path, {C: bars([20, 10], preclose=[20, 10])})
    ls.resample(tmp_path, "1d")
    assert_same(
        harness.compute(ls.Data(datadir=tmp_path, period="60m"), "close - delay(close, 1)")[C][1:],
        [0] * 7,
    )


def test_real_minutes_add_up_to_another_vendors_days(market):
    minutes = pd.read_parquet(market / "datadir/tdx/1m/bfq/000063.SZ.parquet")
    made = ls.resample(minutes, "1d")
    daily = pd.read_parquet(market / "datadir/baostock/1d/bfq/000063.SZ.parquet").loc[made.index]
    assert_same(made.close, daily.close)
    np.testing.assert_allclose(made.volume, daily.volume, rtol=1e-3)
    assert len(ls.resample(minutes, "60m")) == 4 * len(made)
