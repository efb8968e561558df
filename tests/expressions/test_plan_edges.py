"""Where names, tables and limits meet in ways that are easy to get wrong."""

import pandas as pd
import pytest

import harness
import liushui as ls
from sample_bars import A, B, C, assert_same, bars, days, store, stored, walks


def constant(symbols, value):
    return ls.Table(
        pd.DataFrame({"symbol": symbols, "date": "2023-01-01", "value": value}), "forward"
    )


def test_a_table_named_factor_is_not_restated(tmp_path):
    data = stored(tmp_path, walks(), tables={"factor": constant([A, B, C], 1.5)})
    assert (harness.compute(data, "ts_mean(factor, 5)")[4:] == 1.5).all(axis=None)


def test_a_table_without_any_of_the_symbols_is_warned_of(tmp_path):
    data = stored(tmp_path, walks(), tables={"score": constant(["600519.SH"], 1)})
    bt = harness.backtest(data, ls.Rotation("score", 1))
    assert any("none of the data's symbols" in text and "score" in text for text in bt.warnings)


def test_daily_drops_a_leaver_on_the_day_after_it_left(tmp_path):
    sessions = days(5)
    hours = pd.DatetimeIndex([day + pd.Timedelta(hours=h) for day in sessions for h in (14, 15)])
    frames = dict.fromkeys([A, B], bars([10] * 10, hours.rename("date")))
    store(tmp_path, frames, "baostock/60m/bfq")
    members = pd.DataFrame({"symbol": [A, B], "date": sessions[[0, 3]], "value": True})
    data = ls.Data(period="60m", datadir=tmp_path, tables={"t": ls.Table(members, "snapshot")})
    assert list(harness.compute(data, "daily(t)")[A][::2]) == [False, True, True, True, False]


def test_a_long_chain_of_indicators_is_refused(tmp_path):
    chain = {f"a{i:04}": f"a{i - 1:04}" + "+1" * 150 for i in range(1, 2500)}
    data = stored(tmp_path, walks(), indicators={"a0000": "close"} | chain)
    with pytest.raises(ls.Error, match="nested too deep"):
        data.explain()


def test_of_nests_among_symbols_outside_the_data(tmp_path):
    whole = stored(tmp_path, walks())
    text = f'of("{B}", close / of("{C}", close) + of("{A}", open))'
    assert_same(harness.compute(ls.Data([A], datadir=tmp_path), text)[A], whole.compute(text)[A])


def test_a_mistake_in_a_formulas_argument_is_placed_there(tmp_path):
    with pytest.raises(ls.Error, match="column 17: the length"):
        stored(tmp_path, walks()).compute("macd(close, 12, 0)")
