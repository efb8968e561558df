"""The check on looking ahead: what it must catch, and what it must let pass."""

import numpy as np
import pandas as pd
import pytest

import liushui as ls
import scenario
from sample_bars import days, rotation, stored, walks

FRAMES = walks(90)


@pytest.fixture(scope="module")
def datadir(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("bars"), FRAMES).datadir


def check(datadir, function, **options):
    indicators = {"fine": lambda bars: bars.close.rolling(3).mean(), "x": function}
    return ls.check_lookahead(ls.Data(datadir=datadir, indicators=indicators), **options)


LEAKS = {
    "shift(-1)": lambda bars: bars.close.shift(-1) / bars.close,
    "centred window": lambda bars: bars.close.rolling(5, center=True).mean(),
    "centred partial window": lambda bars: bars.close.rolling(5, 1, center=True).mean(),
    "whole-sample z-score": lambda bars: (bars.close - bars.close.mean()) / bars.close.std(),
    "rare condition": lambda bars: bars.close.shift(-1) > 1.02 * bars.close,
    "whole-sample rank": lambda bars: bars.close.rank(pct=True),
    "month's last close": lambda bars: bars.close.groupby(bars.index.month).transform("last"),
    "backward fill": lambda bars: bars.close.where(bars.volume > 5e6).bfill(),
    "a millionth of the future": lambda bars: bars.close + 1e-6 * bars.close.iloc[-1],
}
HONEST = {
    "shift(1)": lambda bars: bars.close.shift(1),
    "window": lambda bars: bars.close.rolling(20).std(),
    "expanding z-score": lambda b: (
        (b.close - b.close.expanding().mean()) / b.close.expanding().std()
    ),
    "ewm": lambda bars: bars.close.ewm(span=9).mean(),
    "rounding that depends on the length": lambda bars: np.fft.irfft(
        np.fft.rfft(bars.close), len(bars)
    ),
    "a frame": lambda bars: bars.assign(twice=2 * bars.fine),
    "a tuple": ("ta.momentum.rsi", "close", 14),
    "an expression": "rank(fine)",
}


@pytest.mark.parametrize("function", LEAKS.values(), ids=LEAKS)
def test_it_catches(datadir, function):
    result = check(datadir, function)
    assert not result
    assert (result.leak.kind, result.leak.name) == ("indicator", "x")
    assert result.leak.date <= result.leak.cut


@pytest.mark.parametrize("function", HONEST.values(), ids=HONEST)
def test_it_passes(datadir, function):
    result = check(datadir, function)
    assert result.passed
    assert result.indicator_cuts > 60


def test_it_names_the_first_value_that_differs(datadir):
    result = check(datadir, lambda bars: bars.close.shift(-2), cuts=[days(90)[10]])
    symbol, bars = next(iter(FRAMES.items()))
    assert str(result) == (
        f"Looks ahead. Indicator 'x' for {symbol} on {days(90)[9]:%Y-%m-%d} is "
        f"{bars.close.iloc[11]} on all the data, but nan when the data ends on "
        f"{days(90)[10]:%Y-%m-%d}."
    )


def test_the_source_is_named_rather_than_what_is_built_on_it(datadir):
    strategy = ls.Rotation("built", top=1)
    strategy.indicators = {"source": LEAKS["shift(-1)"], "built": lambda bars: bars.source * 2}
    assert ls.check_lookahead(ls.Backtest(ls.Data(datadir=datadir), strategy)).leak.name == "source"


def test_minute_bars_are_cut_inside_sessions():
    times = [day + pd.Timedelta(hours=hour) for day in days(9) for hour in (10.5, 11.5, 14, 15)]
    frame = pd.DataFrame({"symbol": "600000.SH", "date": times, "close": 10 + np.arange(36) / 100})
    days_high = {"x": lambda bars: bars.close.groupby(bars.index.date).transform("max")}
    assert not ls.check_lookahead(ls.Data.from_frame(frame, "60m", indicators=days_high))


class Weekly(ls.Strategy):
    def __init__(self, datadir, shift):
        self.datadir, self.shift = datadir, shift

    def on_start(self):
        returns = ls.Data(datadir=self.datadir).compute("close / delay(close, 1)")
        self.scores = returns.shift(self.shift)

    def on_bar(self, date):
        if self.is_last("week"):
            self.target(dict.fromkeys(self.scores.loc[date].dropna().nlargest(1).index, 1.0))


def test_a_strategy_that_computes_the_future_itself_is_caught_by_its_orders(datadir):
    data = ls.Data(datadir=datadir)
    leak = ls.check_lookahead(ls.Backtest(data, Weekly(datadir, -1))).leak
    assert (leak.kind, leak.date, leak.date.day_name()) == ("order", leak.cut, "Friday")
    assert leak.with_future != leak.without_future
    honest = ls.check_lookahead(ls.Backtest(data, Weekly(datadir, 1)))
    assert (honest.passed, len(honest.order_cuts)) == (True, 5)
    assert len(data.compute("close")) == 90


def test_an_order_that_an_ex_date_restates_is_no_leak(datadir):
    backtest = ls.Backtest(ls.Data(datadir=datadir), rotation())
    assert len(ls.check_lookahead(backtest, cuts=days(90)[42:47], cash=1e6).order_cuts) == 5


def test_a_callable_that_needs_many_bars_is_checked_where_it_has_them(datadir):
    result = check(
        datadir, lambda bars: bars.close * 0 + bars.close.iloc[0] + 0 * bars.close.iloc[30]
    )
    assert result.passed
    assert "passed over" in result.warnings[0]


def test_what_cannot_be_checked_is_not_passed(datadir):
    random = np.random.default_rng(0)
    with pytest.raises(ls.Error, match="Seed"):
        check(datadir, lambda bars: random.random(len(bars)))
    with pytest.raises(ls.Error, match="could not be compared"):
        check(datadir, LEAKS["shift(-1)"], cuts=["2030-01-01"])
    for cuts in (0, [], ["soon"], 20230401):
        with pytest.raises(ls.Error, match="cut"):
            check(datadir, LEAKS["shift(-1)"], cuts=cuts)


class Precomputed(ls.Strategy):
    def __init__(self):
        self.scores = pd.Series([1.0])

    def on_bar(self, date):
        self.target({"600000.SH": WEIGHTS[0]})


WEIGHTS = np.array([0.5])


def test_it_says_what_no_cut_can_reach(datadir):
    model = pd.DataFrame({"symbol": ["600000.SH"], "date": days(1), "value": 1.0})
    data = ls.Data(datadir=datadir, tables={"model": ls.Table(model, fill="none")})
    result = ls.check_lookahead(ls.Backtest(data, Precomputed()))
    assert result.warnings[0].endswith("taken on trust: model, scores, WEIGHTS.")


class BuysRisers(ls.Strategy):
    def __init__(self, field):
        self.field = field

    def on_bar(self, date):
        rose = self.get("close") > self.get("open")
        for symbol, price in self.get(self.field)[rose].items():
            self.broker.buy(symbol, price, 100)


@pytest.mark.parametrize("rules", [ls.Rules(named_prices=True), ls.Rules.qka()])
def test_a_fill_at_a_price_that_has_passed_is_a_leak(rules):
    data = ls.Data.from_frame(scenario.bars(scenario.A, 10, 10, scenario.WIDE, 10))
    assert ls.check_lookahead(ls.Backtest(data, BuysRisers("close"), rules))
    leak = ls.check_lookahead(ls.Backtest(data, BuysRisers("open"), rules)).leak
    assert (leak.kind, leak.symbol, leak.date) == ("price", scenario.A, scenario.DAYS[2])
    assert "000001.SZ on 2024-03-06 at a price other than the latest" in str(leak)
