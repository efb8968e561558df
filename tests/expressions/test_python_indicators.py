"""Indicators written as Python callables or as tuples."""

import numpy as np
import pandas as pd
import pytest
import ta

import harness
import liushui as ls
from sample_bars import NAN, A, B, C, assert_same, bars, days, stored, walk

BONUS = bars([20, 22, 22, 11, 12], preclose=[20, 20, 22, 11, 11], volume=[100, 100, 0, 200, 200])


def output(tmp_path, function, expr="mine"):
    return harness.compute(stored(tmp_path, {A: BONUS}, indicators={"mine": function}), expr)[A]


def test_a_callable_sees_traded_bars_back_adjusted(tmp_path):
    seen = []
    output(tmp_path, ls.indicator(lambda bars: seen.append(bars) or bars.close, unit=1))
    assert_same(seen[0].index, days(5).delete(2))
    assert_same(seen[0].close, [20, 22, 22, 24])
    assert_same(seen[0].raw_close, [20, 22, 11, 12])
    assert_same(seen[0].volume, [100] * 4)
    assert_same(seen[0].amount, [2000, 2200, 2200, 2400])


@pytest.mark.parametrize(
    ("function", "today", "yesterday"),
    [
        (lambda b: b.close.rolling(2).mean(), [NAN, 21, NAN, 11, 11.5], 10.5),
        (lambda b: b.volume.cumsum() * 11, [1100, 2200, NAN, 6600, 8800], 4400),
        (lambda b: b.close.to_numpy() ** 2, [400, 484, NAN, 121, 144], 121),
        (lambda b: b.close / b.close.iloc[0], [1, 1.1, NAN, 1.1, 1.2], 1.1),
        (lambda b: b.close.diff().dropna()[::-1], [NAN, 2, NAN, 0, 1], 1),
        (lambda b: b.raw_close, [20, 22, NAN, 11, 12], 22),
        (lambda b: 3, [3, 3, NAN, 3, 3], 3),
        (lambda b: 1 / b.close.diff(), [NAN, 0.5, NAN, NAN, 1], 1),
        (lambda b: b.raw_close > 15, [True, True, False, False, False], True),
        (ls.indicator(lambda b: b.close.round(), unit=1), [20, 22, NAN, 11, 12], 11),
    ],
)
def test_output_comes_in_todays_yuan_and_keeps_its_unit(tmp_path, function, today, yesterday):
    result = output(tmp_path, function)
    assert_same(result, today)
    assert (result.dtype == bool) == isinstance(yesterday, bool)
    assert output(tmp_path, function, "delay(mine, 1)").iloc[3] == yesterday


def test_a_unit_is_found_from_a_later_symbol_if_the_first_is_too_short(tmp_path):
    indicators = {"mean": lambda bars: bars.close.rolling(2).mean()}
    data = stored(tmp_path, {A: bars([5]), B: BONUS, C: bars([5], volume=0)}, indicators=indicators)
    with pytest.warns(UserWarning, match="never trades"):
        assert_same(harness.compute(data, "delay(mean, 1)")[B], [NAN, NAN, NAN, 10.5, 11])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda b: np.log(b.close), "unit="),
        (lambda b: b.close > 21, "raw_close"),
        (lambda b: b.close + 1, "unit="),
        (lambda b: None, "returned None"),
        (lambda b: {"x": b.close}, "returned a dict"),
        (lambda b: [1, 2], "one number for each bar"),
        (lambda b: "text", "one number for each bar"),
        (lambda b: np.ones((len(b), 2)), "one number for each bar"),
        (lambda b: b.close.reset_index(drop=True), "not indexed by the bars' dates"),
        (lambda b: b.assign(close=b.close * 2), "changes 'close'"),
        (("sma", "clse", 2), "Did you mean 'close'"),
        (("smaa", 2), "neither one of"),
        (("ta.trend.sma_indicator", 5), "names no column"),
        (("ta.trend.sma_indicator", "close", 5, 0, 1), "does not fit"),
    ],
)
def test_an_unusable_indicator_is_refused_by_name(tmp_path, function, message):
    with pytest.raises(ls.Error, match=f"'mine'.*{message}"):
        output(tmp_path, function)


def test_an_exception_keeps_its_type_and_names_the_symbol(tmp_path):
    with pytest.raises(KeyError) as caught:
        output(tmp_path, lambda bars: bars["absent"])
    assert caught.value.__notes__ == [f"in indicator 'mine', for {A}"]


def test_callables_see_earlier_outputs_but_not_each_others_changes(tmp_path):
    def careless(bars):
        bars["close"] *= 2
        return bars.close

    indicators = {"twice": careless, "sum": lambda b: b.twice + b.close, "less": "sum - close"}
    data = stored(tmp_path, {A: BONUS}, indicators=indicators)
    assert_same(harness.compute(data, "less")[A], [40, 44, NAN, 22, 24])


def test_an_earlier_output_that_is_handed_back_keeps_its_unit(tmp_path):
    with_gap = ls.indicator(lambda b: b.assign(gap=b.close / b.top), unit=0)
    indicators = {"top": lambda b: b.close.cummax(), "with_gap": with_gap}
    data = stored(tmp_path, {A: BONUS}, indicators=indicators)
    assert_same(harness.compute(data, "top")[A], [20, 22, NAN, 11, 12])


def test_a_bare_callable_adds_its_new_columns(tmp_path):
    data = stored(tmp_path, {A: BONUS}, indicators=lambda b: b.assign(last=b.close.shift()))
    assert_same(harness.compute(data, "last")[A], [NAN, 20, NAN, 11, 11])


def test_a_column_that_is_changed_for_one_symbol_is_kept_for_the_others(tmp_path):
    frames = {A: bars([1], turn=5), B: bars([1], turn=NAN), C: bars([1], turn=7)}
    data = stored(tmp_path, frames, indicators=lambda bars: bars.fillna(0))
    assert_same(harness.compute(data, "turn"), [[5, 0, 7]])


def test_a_changed_callable_is_never_served_from_the_cache(tmp_path):
    for number in (1, 2):
        data = stored(tmp_path, {A: BONUS}, indicators={"mine": lambda bars, n=number: n})
        assert data.compute("mine").iloc[0, 0] == number


@pytest.mark.parametrize(
    ("spec", "name", "unit", "reference"),
    [
        (("sma", 5), "t", 1, lambda b: b.close.rolling(5).mean()),
        (("sma", "volume", 5), "t", -1, lambda b: b.volume.rolling(5).mean()),
        (("ema", 5), "t", 1, lambda b: b.close.ewm(span=5, adjust=False, min_periods=5).mean()),
        (("rsi", 6), "t", 0, lambda b: ta.momentum.rsi(b.close, 6)),
        (("atr", 6), "t", 1, lambda b: ta.volatility.average_true_range(b.high, b.low, b.close, 6)),
        (("macd", 3, 8, 4), "t_signal", 1, lambda b: ta.trend.macd_signal(b.close, 8, 3, 4)),
        (("bbands", 5, 2), "t_upper", 1, lambda b: ta.volatility.bollinger_hband(b.close, 5, 2)),
        (("ta.momentum.roc", "close", 3), "t", 0, lambda b: b.close.pct_change(3) * 100),
    ],
)
def test_tuples_run_on_adjusted_bars(tmp_path, spec, name, unit, reference):
    frame = walk(7)
    factor = (frame.close.shift() / frame.preclose).fillna(1).cumprod()
    adjusted = frame.mul(factor, axis=0).assign(volume=frame.volume / factor)
    data = stored(tmp_path, {A: frame[-2:], B: frame}, indicators={"t": spec})
    result = harness.compute(data, name)
    np.testing.assert_allclose(result[B], reference(adjusted) / factor**unit, rtol=1e-9)
    # `ta` gives an ATR of 0 until its window is full, and so must a series that ends before then.
    assert_same(result[A][-2:], [0 if spec[0] == "atr" else np.nan] * 2)


def test_a_callable_equals_the_expression_on_real_bars(market):
    indicators = {"mine": lambda bars: bars.close.rolling(20).mean()}
    symbols = ls.Data(datadir=market / "datadir").symbols[::8]
    data = ls.Data(symbols, datadir=market / "datadir", indicators=indicators)
    expected = data.compute("ts_mean(close, 20)")
    pd.testing.assert_frame_equal(data.compute("mine"), expected, rtol=1e-11, atol=0)
