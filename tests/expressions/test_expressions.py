"""Suspensions, NaNs and ex-dates in expressions, against arithmetic and back-adjusted pandas."""

import operator

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from expression_reference import Reference
from rough_market import EXPECTED_WARNINGS, rough_frames
from sample_bars import NAN, A, B, C, assert_same, bars, days, store, stored

WINDOWS = ["delay", "ts_mean", "ts_std", "ema"]
COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


def assert_close(actual, expected, scale=0):
    """To 1e-9 of the value, plus the reference's own rounding of inputs of size `scale`."""
    assert_same(actual.isna(), expected.isna())
    excess = (actual - expected).abs() - 1e-9 * expected.abs() - 1e-13 * scale
    assert not (excess > 0).any(axis=None), excess.stack().nlargest(3)


def values(tmp_path, frame, expr, **options):
    return harness.compute(stored(tmp_path, {A: frame}, **options), expr)[A]


@pytest.fixture(scope="module")
def real(market):
    files = sorted((market / "datadir/baostock/1d/bfq").iterdir())
    reference = Reference({file.stem: pd.read_parquet(file) for file in files})
    return ls.Data(datadir=market / "datadir"), reference


@pytest.mark.parametrize("name", WINDOWS)
def test_windows_on_real_bars(real, name):
    data, reference = real
    for field, unit, n in [("close", 1, 20), ("volume", -1, 3), ("turn", 0, 250)]:
        compute = harness.compute if field == "close" else ls.Data.compute
        expected = getattr(reference, name)(reference[field], n, unit)
        assert_close(compute(data, f"{name}({field}, {n})"), expected, reference[field].max())


def test_arithmetic_logic_and_rank_on_real_bars(real):
    data, reference = real
    opens, high, low, close = (reference[name] for name in ["open", "high", "low", "close"])
    place = (close - low) / (high - low).replace(0, NAN)
    assert_same(data.compute("(close - low) / (high - low)"), place)
    assert_same(data.compute("-open + close * 2"), -opens + close * 2)
    ranks = harness.compute(data, "rank((close - low) / (high - low))")
    assert_same(ranks, place.rank(axis=1, pct=True))
    for sign, name in COMPARISONS.items():
        expected = getattr(operator, name)(close, opens) & reference.traded
        assert_same(data.compute(f"close {sign} open"), expected)
    expected = ((close > opens) & ~(high == close) | (reference["isST"] == 1)) & reference.traded
    assert_same(data.compute("close > open and not high == close or is_st"), expected)


@EXPECTED_WARNINGS
def test_nested_operators_on_rough_bars(tmp_path):
    frames = rough_frames(2, 9, 800)
    data, r = stored(tmp_path, frames), Reference(frames)
    ranks = r["score"].rank(axis=1, pct=True)
    assert_same(harness.compute(data, "rank(score)"), ranks)
    assert_close(data.compute("ts_mean(rank(score), 4)"), r.ts_mean(ranks, 4, 0))
    expected = r.ema(r.delay(r.ts_mean(r["close"], 3, 1), 2, 1) * r["close"], 5, 2)
    assert_close(harness.compute(data, "ema(delay(ts_mean(close, 3), 2) * close, 5)"), expected)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        ("close", [20, 20, 10]),
        ("ts_mean(close, 2)", [NAN, 20, 10]),
        ("ema(close, 2)", [NAN, 20, 10]),
        ("ts_std(close, 3)", [NAN, NAN, 0]),
        ("delay(volume, 1)", [NAN, 100, 200]),
        ("delay(amount, 1)", [NAN, 2000, 2000]),
        ("delay(close * volume, 1)", [NAN, 2000, 2000]),
        ("delay(amount / volume, 1)", [NAN, 20, 10]),
        ("delay(close * close, 1)", [NAN, 400, 100]),
        ("delay(1 / close, 1)", [NAN, 0.05, 0.1]),
        ("delay(-close, 1)", [NAN, -20, -10]),
        ("delay(2 * close, 1)", [NAN, 40, 20]),
        ("delay(close + open, 1)", [NAN, 40, 20]),
        ("delay(2 * 3 + close, 1)", [NAN, 26, 13]),
        ("delay(close + volume, 1)", [NAN, 120, 120]),
        ("delay((close + volume) * close, 1)", [NAN, 2400, 2400]),
        ("delay(rank(close), 1)", [NAN, 1, 1]),
        ("ts_mean(close > 15, 2)", [NAN, 1, 0.5]),
        ("delay(close * (close > 0), 1)", [NAN, 20, 10]),
        ("delay(7, 1)", [NAN, 7, 7]),
        ("delay(close, 0)", [20, 20, 10]),
    ],
)
def test_a_window_restates_by_its_inputs_unit(tmp_path, expr, expected):
    frame = bars([20, 20, 10], preclose=[20, 20, 10], volume=100)
    assert_same(values(tmp_path, frame, expr), expected)


def test_a_ratio_comes_from_preclose_else_actions_else_the_factor(tmp_path):
    actions = pd.DataFrame({"symbol": [A], "ex_date": days(2)[1:], "cash": [0.3]})
    full = bars([20, 19.7], preclose=[20, 19.8], factor=[1, 20 / 19.6])
    bare = full.drop(columns="preclose")
    assert values(tmp_path, full, "delay(close, 1)", actions=actions).iloc[1] == 19.8
    assert values(tmp_path, bare, "delay(close, 1)", actions=actions).iloc[1] == 19.7
    assert values(tmp_path, bare, "delay(close, 1)").iloc[1] == 19.6


def test_a_factors_drift_is_no_ex_date(tmp_path):
    frame = bars([1000] * 3, factor=[1, 1.0004, 1.0014]).drop(columns="preclose")
    assert_same(values(tmp_path, frame, "delay(close, 1)"), [NAN, 1000, 999])


@pytest.mark.parametrize("price", [7.3, 0.07, 2601.01])
def test_a_flat_window_is_exact_after_an_outlier_and_over_an_ex_date(tmp_path, price):
    after = round(price * 0.77, 2)
    closes = [1.1, 3e6, 2.2] + [price] * 10 + [after] * 10
    frame = bars(closes)
    frame.loc[frame.index[13], "preclose"] = after
    assert_same(values(tmp_path, frame, "ts_std(close, 7)")[9:], [0] * 14)
    assert_same(values(tmp_path, frame, "ts_mean(close, 7)")[9:], closes[9:])
    assert_same(values(tmp_path, frame, "close / delay(close, 6)")[9:], [1] * 14)


@pytest.mark.parametrize("how", ["no row", "tradestatus", "no volume", "blank volume"])
def test_a_suspended_bar_is_absent(tmp_path, how):
    frame = bars([10, 12, 6, 6, 7], preclose=[10, 10, 6, 6, 6], tradestatus=1, score=5)
    halt = frame.index[2:4]
    if how == "no row":
        frame = frame.drop(halt)
    else:
        column = "tradestatus" if how == "tradestatus" else "volume"
        frame.loc[halt, column] = NAN if how == "blank volume" else 0
    data = stored(tmp_path, {A: frame, B: bars([9] * 5, score=1)})
    assert_same(harness.compute(data, "score")[A], [5, 5, NAN, NAN, 5])
    assert_same(harness.compute(data, "1 + 1")[A], [2, 2, NAN, NAN, 2])
    assert_same(harness.compute(data, "ts_mean(close, 3)")[A], [NAN] * 4 + [6])
    assert_same(harness.compute(data, "rank(close)")[B], [0.5, 0.5, 1, 1, 1])
    assert_same(harness.compute(data, "rank(1)")[B], [0.75, 0.75, 1, 1, 0.75])
    assert_same(harness.compute(data, "not close > 11")[A], [True, False, False, False, True])


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        ("ts_mean(x, 2)", [NAN, NAN, NAN, 2, 1.5]),
        ("ema(x, 3)", [NAN, NAN, NAN, 2.25, 1.125]),
        ("ema(x, 2) * 0", [NAN, NAN, 0, 0, 0]),
        ("ts_std(x, 3) * ts_std(x, 3) > 2.33", [False] * 4 + [True]),
        ("(x > 1) + 0", [1, NAN, 0, 1, 0]),
        ("(x != x) + 0", [0, NAN, 0, 0, 0]),
        ("(not x > 1) + 0", [0, NAN, 1, 0, 1]),
        ("(x > 1 or close > 0) + 0", [1, NAN, 1, 1, 1]),
        ("(x > 1 and close < 0) + 0", [0, NAN, 0, 0, 0]),
        ("not x > 1", [False, False, True, False, True]),
        ("delay(x > 1, 1)", [False, True, False, False, True]),
        ("6 / x", [3, NAN, 6, 2, NAN]),
        ("x / 0", [NAN] * 5),
        ("ts_mean(6 / (x - 1), 1)", [6, NAN, NAN, 3, -6]),
    ],
)
def test_nan_is_passed_on(tmp_path, expr, expected):
    result = values(tmp_path, bars([1] * 5, x=[2, NAN, 1, 3, 0]), expr)
    assert_same(result, expected)
    assert (result.dtype == bool) == isinstance(expected[0], bool)


@pytest.mark.parametrize("name", ["ts_mean", "ts_std", "delay"])
def test_a_window_recovers_from_an_overflow(tmp_path, name):
    frame = bars([1] * 7, x=[1, 1e200, 1, 1, 1, 1, 1])
    assert_same(values(tmp_path, frame, f"{name}(x * x, 2)")[4:], [name != "ts_std"] * 3)


def test_rank_averages_ties_and_takes_both_zeros_as_one(tmp_path):
    scores = [-0.0, 0.0, -1e-300, 1e300, NAN, 1 + 2**-52, 1, 1]
    data = stored(tmp_path, {f"60000{n}": bars([1], x=x) for n, x in enumerate(scores)})
    ranks = np.array([2.5, 2.5, 1, 7, NAN, 6, 4.5, 4.5]) / 7
    assert_same(harness.compute(data, "rank(x)").iloc[0], ranks)


def test_warm_up_reaches_back_before_the_start(tmp_path):
    data = stored(tmp_path, {A: bars([1, 2, 3, 4])})
    expr = "delay(ts_mean(close, 3), 1)"
    assert_same(harness.compute(data, expr)[A], [NAN, NAN, NAN, 2])
    assert_same(harness.compute(data, expr, start_date=days(4)[3])[A], [2])
    assert_same(harness.compute(data, f"daily({expr})")[A], [NAN, NAN, NAN, 2])


def minutes(closes_by_day):
    clock = pd.to_timedelta(["10:30:00", "11:30:00", "14:00:00", "15:00:00"])
    index = pd.DatetimeIndex([day + time for day in days(len(closes_by_day)) for time in clock])
    return bars(np.ravel(closes_by_day), index.rename("date")).drop(columns="preclose")


def test_minute_bars_take_ratios_from_daily_files_and_daily_is_the_last_session(tmp_path):
    hours = minutes([[20, 24, 18, 22], [22] * 4, [11, 12, 13, 14], [15] * 4])
    hours.loc["2023-03-02", "volume"] = 0
    hours.loc["2023-03-03 11:30", "volume"] = 0
    store(tmp_path, {A: hours.tz_localize("Asia/Shanghai").tz_convert("UTC")}, "tdx/60m/bfq")
    store(tmp_path, {A: bars([22, 22, 14, 15], preclose=[20, 22, 11, 14], isST=[0, 0, 0, 1])})
    data = ls.Data(datadir=tmp_path, period="60m")
    assert_same(harness.compute(data, "delay(close, 2)")[A][8:12], [9, 11, 11, 12])
    for expr, by_day in {
        "daily(open)": [NAN, NAN, 10, 11],
        "daily(high - low)": [NAN, NAN, 3, 3],
        "daily(volume)": [NAN, NAN, 8e6, 3e6],
        "daily(ts_mean(close, 2))": [NAN, NAN, NAN, 12.5],
        "is_st + 0": [0, NAN, 0, 1],
    }.items():
        result = harness.compute(data, expr)[A]
        assert_same(result, np.repeat(by_day, 4))
        assert_same(result.index, hours.index)
        assert_same(data.compute(expr, "2023-03-06 11:00")[A], result[-3:])


def test_daily_on_real_minute_bars_is_yesterdays_daily_bar(market):
    data = ls.Data(datadir=market / "datadir", source="tdx", period="1m", adjust="bfq")
    closes = harness.compute(data, "daily(close)").groupby(lambda time: time.normalize()).last()
    for symbol in closes:
        daily = pd.read_parquet(market / f"datadir/baostock/1d/bfq/{symbol}.parquet")
        found = closes[symbol].dropna()
        assert len(found) > 30
        assert_same(found, daily.preclose[found.index])


def test_indicators_may_use_each_other_in_any_order(tmp_path):
    indicators = {"b": "均线 * 2", "均线": "ts_mean(close, 2)", "x": "x + 1"}
    data = stored(tmp_path, {C: bars([1, 3], x=5)}, indicators=indicators)
    assert_same(harness.compute(data, "b + x")[C], [NAN, 10])
