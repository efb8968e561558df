"""Alpha101 and Alpha158: their formulas, their options, and every step of computing them."""

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from rough_market import EXPECTED_WARNINGS, rough_frames
from sample_bars import A, days, long_table, stored, walks
from stepwise import Stepwise

NEED_INDUSTRY = {48, 58, 59, 63, 67, 69, 70, 76, 79, 80, 82, 87, 89, 90, 91, 93, 97, 100}


def numbers(factors):
    return {int(name.removeprefix("alpha")) for name in factors}


def test_alpha101_gives_what_its_fields_allow():
    plain = numbers(ls.factors.alpha101())
    assert plain == set(range(1, 102)) - NEED_INDUSTRY - {56}
    assert numbers(ls.factors.alpha101(industry="x")) - plain == NEED_INDUSTRY
    assert numbers(ls.factors.alpha101(market_value="x")) - plain == {56}


def test_each_level_of_industry_goes_where_the_paper_names_it():
    factors = ls.factors.alpha101(sector="L1", industry="L2", subindustry="L3")

    def using(level):
        return numbers(name for name, text in factors.items() if f"group={level}" in text)

    assert using("L1") == {58, 67, 76, 79, 82}
    assert using("L3") == {48, 67, 90, 100}
    assert using("L2") == NEED_INDUSTRY - using("L1") - using("L3")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sector": "x"}, "need industry="),
        ({"industry": pd.DataFrame()}, "industry= takes the name of a field or table"),
        ({"vwap": " "}, "not blank text"),
        ({"adv": "turnover"}, "one of 'volume', 'amount'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ls.Error, match=message):
        ls.factors.alpha101(**options)


def test_adjusted_prices_need_a_stand_in_for_vwap():
    frames = walks(20)
    data = ls.Data.from_frame(long_table(frames), adjust="qfq")
    with pytest.raises(ls.Error, match="vwap"):
        data.compute(ls.factors.alpha158()["VWAP0"])
    text = ls.factors.alpha158(vwap="high / 2 + low / 2")["VWAP0"]
    expected = (frames[A].high / 2 + frames[A].low / 2) / frames[A].close
    np.testing.assert_array_equal(harness.compute(data, text)[A], expected)


@EXPECTED_WARNINGS
def test_every_step_of_both_libraries_on_rough_bars(tmp_path):
    frames = rough_frames(11, 12, 420)
    factors = ls.factors.alpha101(industry="sector", market_value="close * aloft")
    factors |= ls.factors.alpha158()
    counts = Stepwise(frames).check(stored(tmp_path, frames), list(factors.values()))
    assert [name for name, count in zip(factors, counts, strict=True) if count == 0] == []


@pytest.fixture(scope="module")
def smooth(tmp_path_factory):
    """Without ties, gaps or ex-dates, so that pandas can follow the published formulas as is."""
    random, index = np.random.default_rng(2), days(330)
    symbols = [f"{600000 + lane}.SH" for lane in range(12)]

    def noise(size):
        return np.exp(pd.DataFrame(random.normal(0, size, (330, 12)), index, symbols))

    close = 10 * noise(0.02).cumprod()
    fields = {"close": close, "open": close * noise(0.01), "volume": 1e6 * noise(0.5)}
    fields["high"] = np.maximum(close, fields["open"]) * (1 + noise(0.5) / 100)
    fields["low"] = np.minimum(close, fields["open"]) * (1 - noise(0.5) / 100)
    fields["amount"] = fields["volume"] * (fields["high"] + 2 * fields["low"] + close) / 4
    fields["preclose"] = close.shift()
    fields["industry"] = close * 0 + np.arange(12) % 3
    bars = pd.concat(fields, axis=1)
    frames = {symbol: bars.xs(symbol, axis=1, level=1) for symbol in symbols}
    return stored(tmp_path_factory.mktemp("smooth"), frames), bars


def computed(data, factors):
    return data.batches(factors).read_pandas().pivot(index="date", columns="symbol")


def assert_match(actual, expected, skip):
    for name, values in expected.items():
        ours, theirs = actual[name][skip:].to_numpy(), values[skip:].to_numpy(float)
        assert np.isfinite(theirs).mean() > 0.9, name
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9, err_msg=name)


def test_every_factor_has_values_that_differ(smooth):
    factors = ls.factors.alpha101(industry="industry", market_value="close") | ls.factors.alpha158()
    actual = computed(smooth[0], factors)
    assert len(factors) == 101 + 158
    assert [name for name in factors if actual[name].stack().nunique() < 2] == []


def test_alpha101_where_the_paper_has_to_be_interpreted(smooth):
    data, bars = smooth
    opens, high, low, close = bars["open"], bars["high"], bars["low"], bars["close"]
    volume, vwap, returns = bars["volume"], bars["amount"] / bars["volume"], close.pct_change()

    def rank(x):
        return x.rank(axis=1, pct=True)

    def ts_rank(x, n):
        return x.rolling(n).rank(pct=True)

    def bars_since_max(x, n):
        return x.rolling(n).apply(lambda last: n - 1 - last.argmax(), raw=True)

    def decay(x, n):
        return sum(x.shift(ago) * (n - ago) for ago in range(n)) / sum(range(n + 1))

    def seventh(traded):
        move = -ts_rank(close.diff(7).abs(), 60) * np.sign(close.diff(7))
        return move.where(traded.rolling(20).mean() < traded, -1)

    relative = vwap - vwap.T.groupby(np.arange(12) % 3).transform("mean").T
    risk_or_price = returns.rolling(20).std().where(returns < 0, close)
    follows = rank(vwap.rolling(17).corr(volume.rolling(180).mean()))
    expected = {
        "alpha001": rank(bars_since_max(risk_or_price**2, 5)) - 0.5,
        "alpha007": seventh(volume),
        "alpha041": (high * low) ** 0.5 - vwap,
        "alpha056": -rank(returns.rolling(10).sum() / returns.rolling(2).sum().rolling(3).sum())
        * rank(returns * (high + low)),
        "alpha057": -(close - vwap) / decay(rank(bars_since_max(close, 30)), 2),
        "alpha059": -ts_rank(decay(relative.rolling(4).corr(volume), 16), 8),
        "alpha061": rank(vwap - vwap.rolling(16).min()) < follows,
        "alpha084": ts_rank(vwap - vwap.rolling(15).max(), 20) ** close.diff(4),
        "alpha101": (close - opens) / (high - low + 0.001),
        "in yuan": seventh(bars["amount"]),
    }
    factors = ls.factors.alpha101(industry="industry", market_value="high + low")
    factors["in yuan"] = ls.factors.alpha101(adv="amount")["alpha007"]
    assert_match(computed(data, {name: factors[name] for name in expected}), expected, skip=200)


def alpha158_of_a_window(bars, n):
    high, low, close, volume = bars["high"], bars["low"], bars["close"], bars["volume"]
    closes, top, bottom = close.rolling(n), high.rolling(n).max(), low.rolling(n).min()
    time = pd.Series(np.arange(len(bars)), bars.index)
    slope = closes.cov(time) / np.arange(n).var(ddof=1)
    at_top = high.rolling(n).apply(np.argmax, raw=True) + 1
    at_bottom = low.rolling(n).apply(np.argmin, raw=True) + 1
    weighted = (close.pct_change().abs() * volume).rolling(n)
    over_close = {
        "ROC": close.shift(n),
        "MA": closes.mean(),
        "STD": closes.std(),
        "BETA": slope,
        "RESI": close - closes.mean() - slope * (n - 1) / 2,
        "MAX": top,
        "MIN": bottom,
        "QTLU": closes.quantile(0.8),
        "QTLD": closes.quantile(0.2),
    }
    features = {name: values / close for name, values in over_close.items()} | {
        "RSQR": closes.corr(time) ** 2,
        "RANK": closes.rank(pct=True),
        "RSV": (close - bottom) / (top - bottom),
        "IMAX": at_top / n,
        "IMIN": at_bottom / n,
        "IMXD": (at_top - at_bottom) / n,
        "CORR": closes.corr(np.log1p(volume)),
        "CORD": (close / close.shift()).rolling(n).corr(np.log1p(volume / volume.shift())),
        "VMA": volume.rolling(n).mean() / volume,
        "VSTD": volume.rolling(n).std() / volume,
        "WVMA": weighted.std() / weighted.mean(),
    }
    moves = {"CNT": np.sign(close.diff()), "SUM": close.diff(), "VSUM": volume.diff()}
    for name, move in moves.items():
        up = move.clip(lower=0).rolling(n).sum() / move.abs().rolling(n).sum()
        features |= {f"{name}P": up, f"{name}N": 1 - up, f"{name}D": 2 * up - 1}
    return {f"{name}{n}": values for name, values in features.items()}


def test_all_of_alpha158_by_its_definitions(smooth):
    data, bars = smooth
    opens, high, low, close = bars["open"], bars["high"], bars["low"], bars["close"]
    expected = {"KLEN": (high - low) / opens, "VWAP0": bars["amount"] / bars["volume"] / close}
    expected |= {f"{name.upper()}0": bars[name] / close for name in ["open", "high", "low"]}
    for name, part in {
        "KMID": close - opens,
        "KUP": high - np.maximum(opens, close),
        "KLOW": np.minimum(opens, close) - low,
        "KSFT": (close - low) - (high - close),
    }.items():
        expected |= {name: part / opens, f"{name}2": part / (high - low)}
    for n in (5, 10, 20, 30, 60):
        expected |= alpha158_of_a_window(bars, n)
    factors = ls.factors.alpha158()
    assert set(factors) == set(expected)
    assert_match(computed(data, factors), expected, skip=60)
