"""liushui.qka's data, indicators, history and benchmark.

Figures marked "QKA" came from running QKA 2.5.4 on the bars of the `market_of` fixture.
"""

from math import nan

import numpy as np
import pandas as pd
import pytest
import ta
from numpy.testing import assert_allclose, assert_array_equal

import harness
import liushui as ls
from liushui import qka
from liushui._base.native import core
from qka_samples import (
    DAYS,
    INDEX,
    A,
    B,
    Script,
    bars,
    data_of,
    orders,
    run,
    seen,
    store,
    wave,
)

START = "2024-03-25"  # bar 60, in the middle of B's first gap
RECURSIVE = {
    "ema": ("ta.trend.ema_indicator", "close", 10),
    "rsi": ("ta.momentum.rsi", "close", 6),
    "rows": lambda frame: len(frame),
}


@pytest.fixture
def market_of(tmp_path):
    store(tmp_path, {A: bars(wave(120, 0)), B: bars(wave(120, 1), without=[59, 60, 61, 95])})
    store(tmp_path, {INDEX: bars(wave(120, 0.5))}, "baostock/1d/index")
    return lambda **options: qka.Data([A, B], datadir=tmp_path, **options)


def values(*names):
    return lambda strategy, bar: [strategy.get(name).tolist() for name in names]


def assert_close(found, expected):
    """QKA's figures are written to ten decimals."""
    assert_allclose(found, expected, rtol=0, atol=1e-9)


def test_defaults(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert qka.Data([A]).target_dir == tmp_path / "datadir/baostock/1d/qfq"
    store(tmp_path / "datadir", {A: bars([10])}, "tickflow/1d/qfq")
    assert qka.Data([A]).source == "tickflow"


@pytest.mark.parametrize("unit", ["ns", "us"])
def test_get_is_an_outer_join_in_the_callers_order(tmp_path, unit):
    frames = {A: bars([10, 11, 12], without=[1]), B: bars([20, 22])}
    frames = {name: frame.set_axis(frame.index.as_unit(unit)) for name, frame in frames.items()}
    wide = data_of(tmp_path, frames).get()
    parts = [
        frame.assign(returns=frame["close"].pct_change()).add_prefix(f"{symbol}|")
        for symbol, frame in frames.items()
    ]
    expected = pd.concat(parts, axis=1, sort=True)
    assert (list(wide), wide.index.name) == (list(expected), "date")
    assert list(wide.index) == list(DAYS[:3])
    assert_array_equal(wide, expected)


def test_lazy_get_is_the_same_table_in_dask(market_of):
    data = market_of(benchmark=INDEX)
    assert data.get(lazy=True).compute().equals(data.get())


def test_adjusted_prices_are_derived_when_only_raw_ones_are_stored(tmp_path):
    store(tmp_path, {A: bars([20, 20, 10]).assign(preclose=[20, 20, 10])}, "baostock/1d/bfq")
    assert seen(qka.Data([A], datadir=tmp_path), values("close")) == [[[10]]] * 3


def test_filler_rows_are_bars_and_nothing_is_restated(tmp_path):
    frame = bars([20, 20, 10]).assign(volume=[1e6, 0, 1e6], preclose=[20, 20, 10])
    store(tmp_path, {A: frame.assign(tradestatus=[1, 0, 1])}, "baostock/1d/bfq")
    data = qka.Data([A], adjust="bfq", datadir=tmp_path, indicators={"mean": ("sma", 2)})
    last = seen(data, lambda s, bar: (s.history("close", 3)[A].tolist(), s.get("mean")[A]))[-1]
    assert last == ([20, 20, 10], 15)


def test_baostock_spelling_is_handed_back(tmp_path):
    store(tmp_path, {"sz.000001": bars([10, 11]), A: bars([20, 21])})
    data = qka.Data(["sz.000001", "sh.600000"], datadir=tmp_path)
    bt = run(data, lambda s, bar: (s.broker.buy("sz.000001", 10, 100), s.get("close").to_dict()))
    assert bt.strategy.seen[1] == (True, {"sz.000001": 11, "sh.600000": 21})
    assert list(bt.strategy.broker.positions) == [bt.trade_history[0]["symbol"]] == ["sz.000001"]


def test_a_folder_of_adjusted_prices_named_raw_is_reported(tmp_path):
    frame = bars(wave(120, 0))
    store(tmp_path, {A: frame.assign(amount=frame["amount"] / 3)}, "baostock/1d/bfq")
    bt = run(qka.Data([A], adjust="bfq", datadir=tmp_path), orders())
    assert any("looks adjusted" in warning for warning in bt.warnings)


def by_ta(frame):
    high, low, close = frame["high"], frame["low"], frame["close"]
    macd = ta.trend.MACD(close, window_fast=5, window_slow=12, window_sign=4)
    bands = ta.volatility.BollingerBands(close, 10, 2)
    return {
        "sma": ta.trend.sma_indicator(close, 20),
        "of_high": ta.trend.sma_indicator(high, 10),
        "ema": ta.trend.ema_indicator(close, 30),
        "wma": ta.trend.wma_indicator(close, 7),
        "rsi": ta.momentum.rsi(close, 14),
        "atr": ta.volatility.average_true_range(high, low, close, 5),
        "macd": macd.macd(),
        "macd_signal": macd.macd_signal(),
        "macd_histogram": macd.macd_diff(),
        "bb_upper": bands.bollinger_hband(),
        "bb_middle": bands.bollinger_mavg(),
        "bb_lower": bands.bollinger_lband(),
        "cci": ta.trend.cci(high, low, close, 8, 0.02),
        "drift": ta.trend.sma_indicator(close.pct_change(), 5),
    }


def test_tuples_of_both_generations_are_tas_on_each_symbols_own_rows(tmp_path):
    tuples = {
        "sma": ("sma", 20),
        "of_high": ("sma", "high", 10),
        "ema": ("ema",),
        "wma": ("wma", 7),
        "rsi": ("rsi", 14),
        "atr": ("atr", 5),
        "macd": ("macd", 5, 12, 4),
        "bb": ("bbands", 10, 2),
        "cci": ("ta.trend.cci", "high", "low", "close", 8, 0.02),
        "drift": ("ta.trend.sma_indicator", "returns", 5),
    }
    frames = {A: bars(wave(60, 0)), B: bars(wave(60, 1), without=[0, 35, 36])}
    wide = data_of(tmp_path, frames, indicators=tuples).get()
    for symbol, frame in frames.items():
        for name, expected in by_ta(frame).items():
            assert_array_equal(wide[f"{symbol}|{name}"], expected.reindex(wide.index), name)


def test_the_width_of_bollinger_bands_is_truncated_with_a_warning(market_of):
    with pytest.warns(UserWarning, match="As in QKA"):
        found = market_of(indicators={"bb": ("bbands", 10, 1.5)}).get()
    assert found.equals(market_of(indicators={"bb": ("bbands", 10, 1)}).get())


def test_callables_give_a_series_or_a_frame(tmp_path):
    indicators = {
        "double": lambda frame: frame["close"] * 2,
        "unused": lambda frame: pd.DataFrame({"more": frame["double"] + frame["returns"]}),
    }
    data = data_of(tmp_path, {A: bars([10, 15])}, factors=indicators)
    assert seen(data, values("double", "more", "unused"))[1] == [[30], [30.5], []]


def test_indicators_may_be_one_bare_callable(tmp_path):
    data = data_of(tmp_path, {A: bars([10, 15])}, indicators=lambda f: f.assign(half=f.close / 2))
    assert seen(data, values("half")) == [[[5]], [[7.5]]]


@pytest.mark.parametrize("start", [START, "2024-03-23"])
def test_indicators_see_the_rows_that_qka_reads(market_of, start):
    data = market_of(indicators=RECURSIVE)
    found = seen(data, values(*RECURSIVE), start_date=start, end_date="2024-05-31")
    # QKA
    assert_close(found[0], [[9.1496756299, nan], [48.2223367104, nan], [70, nan]])
    assert_close(found[3], [[9.6123768101, 10.3989343914], [64.980030641, 78.526179884], [70, 66]])


def test_tuples_alone_get_the_same_warm_up(market_of):
    data = market_of(indicators={"ema": RECURSIVE["ema"]})
    assert_close(harness.compute(data, "ema", start_date=START).iloc[0], [9.1496756299, nan])  # QKA


def test_warmup_lengthens_it_and_callables_have_none(market_of):
    found = seen(market_of(indicators=RECURSIVE, warmup=15), values(*RECURSIVE), start_date=START)
    assert_close(found[0], [[9.1373862912, nan], [48.7242501126, nan], [90, nan]])  # QKA
    data = market_of(indicators={"rows": RECURSIVE["rows"]})
    assert seen(data, values("rows"), start_date=START, end_date="2024-05-31")[3] == [[50, 47]]


@pytest.mark.parametrize("indicators", [None, {"rows": RECURSIVE["rows"]}])
def test_returns_start_on_each_symbols_first_row_read(market_of, indicators):
    def step(strategy, bar):
        return (strategy.history("returns", 4), strategy.get("returns")) if bar == 3 else None

    history, now = seen(market_of(indicators=indicators), step, start_date=START)[3]
    expected = [[nan, nan], [-0.0009823183, nan], [0, -0.0133555927]]  # QKA
    assert_close(history.iloc[[0, 2, 3]], expected)
    assert_close(now, expected[-1])


def test_the_datas_benchmark_is_the_last_entry_of_returns(market_of):
    data = market_of(warmup=5, benchmark=INDEX)
    found = seen(data, lambda s, bar: (s.get("returns"), s.get("close")), start_date=START)
    assert [list(series.index) for series in found[0]] == [[A, B, "benchmark"], [A, B]]
    assert_close(found[0][0], [-0.0086862106, nan, 0])  # QKA
    assert_close(found[2][0], [-0.0009823183, 0.0822041554, -0.0017905103])  # QKA
    wide = data.get(start_date=START)
    assert [name for name in wide if name.startswith("benchmark")] == ["benchmark|returns"]
    assert_close(wide["benchmark|returns"].iloc[2], -0.0017905103)


def test_no_symbol_is_read_in_python_unless_it_must_be(market_of, monkeypatch):
    monkeypatch.delattr(core, "SymbolFrame")
    found = seen(market_of(), values("close"), start_date=START, end_date="2024-05-31")
    assert found[0][0][0] == wave(61, 0)[-1]
    first, second = wave(2, 0)
    assert seen(market_of(), values("returns"))[1][0][0] == second / first - 1


def test_rolling_statistics(market_of):
    factors = {
        "beta": ("qka.beta", 10),
        "alpha": ("qka.alpha", 10),
        "sharpe": ("qka.sharpe", 10, 0.01, 243.0),
        "ratio": ("qka.information_ratio", 10),
        "fall": ("qka.max_drawdown", 10),
    }
    data = market_of(factors=factors, benchmark=INDEX, risk_free=0.02)
    found = np.array(seen(data, values(*factors), start_date=START))
    # QKA
    at_10 = [1.0245055941, 2.6390989171, 9.5820906914, 27.7347397339, -0.0240496509]
    at_11 = [0.9352685051, -1.1545831397, 0.6230784343, -2.5549020065, -0.1197793538]
    assert_close(found[10, :, 0], at_10)
    assert_close(found[11, :, 1], at_11)
    assert np.isnan(found[:9, :, 0]).all()
    assert np.isnan(found[:11, :, 1]).all()
    assert not np.isnan(found[9, :, 0]).any()


def test_metrics_against_a_benchmark(market_of):
    class AtOnePercent(qka.Backtest):
        risk_free_rate = 0.01

    strategy = Script(orders((0, "buy", A, 9.13, 5000)))
    bt = harness.backtest(
        market_of(), strategy, engine=AtOnePercent, start_date=START, benchmark=INDEX
    )
    expected = {  # QKA
        "benchmark_return_pct": -7.447864945,
        "alpha_pct": -1.181909336,
        "beta": 0.465930008,
        "benchmark_n_days": 59,
        "information_ratio": -0.124500216,
    }
    assert dict(list(bt.metrics.items())[13:]) == pytest.approx(expected, rel=1e-8)
    assert bt.metrics["sharpe_ratio"] == pytest.approx(-0.147795736, rel=1e-8)


def test_the_first_argument_of_run_may_be_the_benchmark(market_of):
    closes = wave(120, 0.5)
    metrics = qka.Backtest(market_of(), Script(orders())).run(INDEX).metrics
    assert metrics["benchmark_return_pct"] == pytest.approx((closes[-1] / closes[0] - 1) * 100)


def test_analysis():
    analysis = qka.Analysis()
    own, market = [0.01, -0.02, nan, 0.03, -0.015, 0.004], [0.005, -0.01, 0.002, 0.01, nan, 0.006]
    # From QKA 2.5.4.
    assert_close(analysis.sharpe_ratio(own, 0.02), 1.3552488381)
    assert_close(analysis.information_ratio(own, market), 4.0503381129)
    assert_close(analysis.alpha_beta(own, market, 0.02), (0.0103791983, 2.2015167931))
    assert_close(analysis.max_drawdown([-0.5, 0.1, -0.1]), 0.1)
    assert np.isnan([analysis.sharpe_ratio([0.1] * 3), analysis.max_drawdown([])]).all()
    with pytest.raises(ValueError, match="same length"):
        analysis.alpha_beta(own, market[1:])


def test_an_unknown_field_is_empty(market_of):
    series, frame = seen(market_of(), lambda s, bar: (s.get("pe"), s.history("pe", 2)))[4]
    assert series.empty
    assert (list(frame.index), list(frame.columns)) == (list(DAYS[3:5]), [])


def test_history_starts_at_the_start_date(market_of):
    def step(strategy, bar):
        return [strategy.history("close", window) for window in (20, 2, 0, -1)]

    found = seen(market_of(warmup=10), step, start_date=START, end_date="2024-03-29")
    assert [len(frame) for frame in found[0]] == [1, 1, 1, 0]
    assert [len(frame) for frame in found[4]] == [5, 2, 5, 4]
    frame = found[2][0]
    assert (list(frame.index), frame.index.name, list(frame)) == (list(DAYS[60:63]), None, [A, B])
    assert_array_equal(frame.T, [wave(63, 0)[60:], [nan, nan, wave(63, 1)[62]]])


def test_history_has_any_length(tmp_path):
    data = data_of(tmp_path, {A: bars(wave(900, 0))})
    last = seen(data, lambda s, bar: s.history("close", 800) if bar == 899 else None)[-1]
    assert last[A].tolist() == wave(900, 0)[100:]


def test_extra_fields_must_be_stored(tmp_path):
    data = data_of(tmp_path, {A: bars([10, 11]).assign(peTTM=[5, 6])}, extra_fields=["peTTM"])
    assert seen(data, values("peTTM")) == [[[5]], [[6]]]
    with pytest.raises(ls.Error, match="lacks the extra_fields turn"):
        qka.Data([A], datadir=tmp_path, extra_fields=["peTTM", "turn"]).get()


def test_a_text_column_does_not_pass_for_an_unknown_field(tmp_path):
    data = data_of(tmp_path, {A: bars([10, 11]).assign(industry="bank")})
    with pytest.raises(ls.Error, match="'industry' is not a numeric column"):
        qka.Backtest(data, Script(values("industry"))).run()


def test_a_missing_symbol_or_benchmark_is_an_error(market_of, tmp_path):
    with pytest.raises(ls.Error, match=r"no bars for 600519\.SH.*liushui update baostock"):
        qka.Data([A, "600519.SH"], datadir=tmp_path).get()
    with pytest.raises(ls.Error, match=r"000905\.SH.*no file"):
        qka.Backtest(market_of(), Script(orders())).run(benchmark="000905.SH")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop_head": 1}, "does not support drop_head"),
        ({"fill_suspended": True}, "does not support fill_suspended"),
        ({"risk_free": pd.Series([0.02])}, "does not support a Series"),
        ({"factors": {"x": ("qka.rolling_zigzag", 20)}}, "does not support 'qka.rolling_zigzag'"),
        ({"factors": {"x": ("qka.sharpe", "1Y")}}, "does not support calendar windows"),
        ({"factors": {"x": ("qka.beta", 20)}}, "needs a benchmark"),
        ({"factors": {"x": ("qka.sharpe",)}}, "takes window, rf, periods"),
        ({"factors": {"x": ("kdj", 9)}}, "'kdj' is neither"),
        ({"factors": lambda frame: frame.assign(close=1.0)}, "changes 'close'"),
        ({"factors": {}, "indicators": {}}, "Pass only one"),
        ({"extra_fields": ["roe"]}, "must be one of"),
    ],
)
def test_unsupported_data_options_raise(market_of, options, message):
    with pytest.raises(ls.Error, match=message):
        market_of(**options).get()


def test_unsupported_names_raise():
    with pytest.raises(ls.Error, match="does not support Simulate"):
        qka.Simulate("symbol")
    with pytest.raises(ls.Error, match=r"does not support Analysis\.zigzag"):
        qka.Analysis().zigzag(pd.Series(wave(20, 0)))
    assert not hasattr(qka, "nothing")
