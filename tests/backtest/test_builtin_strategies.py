"""`Rotation` and `Signals`, against cases worked by hand and against the same logic in Python."""

import math

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from random_markets import random_market, random_rules

A, B, C, D = "000001.SZ", "000002.SZ", "600000.SH", "600004.SH"
NAN = math.nan
AT_CLOSE = ls.Rules.frictionless(fill="close")


def market_of(start="2024-03-04", **fields):
    """Each field maps symbols to daily values. `close` is 10 unless given, and NaN suspends."""
    symbols, length = next((list(f), len(next(iter(f.values())))) for f in fields.values())
    days = pd.bdate_range(start, periods=length)
    frame = pd.concat(
        pd.DataFrame(
            {"symbol": symbol, "date": days, "close": 10.0, "volume": 1e7}
            | {name: np.array(f[symbol], float) for name, f in fields.items() if symbol in f}
        )
        for symbol in symbols
    ).dropna(subset="close")
    return ls.Data.from_frame(frame.assign(open=frame.close, high=frame.close, low=frame.close))


def holdings(data, strategy, rules=AT_CLOSE, cash=12_000, **options):
    """The shares held at each close."""
    bt = harness.backtest(data, strategy, rules, cash=cash, **options)
    by_day = dict(iter(bt.positions.groupby("date")))
    return [
        dict(zip(by_day[day].symbol, by_day[day].shares, strict=True)) if day in by_day else {}
        for day in bt.results.index
    ]


def test_rotation_holds_the_highest_scores_in_equal_parts():
    data = market_of(score={A: [3, 1, -1], B: [2, 2, -3], C: [1, 3, -2]})
    expected = [{A: 600, B: 600}, {B: 600, C: 600}, {A: 600, C: 600}]
    assert holdings(data, ls.Rotation("score", top=2)) == expected


def test_rotation_fills_at_the_next_open_by_default():
    data = market_of(score={A: [2, 1, 1], B: [1, 2, 2]})
    held = holdings(data, ls.Rotation("score", top=1), ls.Rules.frictionless())
    assert held == [{}, {A: 1200}, {B: 1200}]


def test_rotation_breaks_ties_in_canonical_order():
    data = market_of(score={D: [1, 0.0], C: [1, 0.0], B: [1, -0.0], A: [0, -0.0]})
    assert holdings(data, ls.Rotation("score", top=2)) == [{B: 600, C: 600}, {A: 600, B: 600}]


def test_rotation_leaves_empty_slots_in_cash():
    data = market_of(score={A: [1, 1, NAN], B: [2, NAN, NAN]})
    assert holdings(data, ls.Rotation("score", top=3)) == [{A: 400, B: 400}, {A: 400}, {}]


def test_rotation_counts_every_from_the_first_bar_of_the_run():
    data = market_of(score={A: [1, 0] * 4, B: [0, 1] * 4})
    held = holdings(data, ls.Rotation("score", top=1, every=3), start_date="2024-03-05")
    assert held == [{B: 1200}] * 3 + [{A: 1200}] * 3 + [{B: 1200}]


@pytest.mark.parametrize(
    ("every", "days"),
    [("week", ["07-26", "08-02", "08-09"]), ("month", ["07-31"])],
)
def test_rotation_by_the_calendar_acts_only_on_the_last_bar_of_each_span(every, days):
    # Wednesday 24 July to Tuesday 13 August: the data ends inside a week and a month.
    data = market_of("2024-07-24", score={A: [1, 0] * 7 + [1], B: [0, 1] * 7 + [0]})
    bt = harness.backtest(data, ls.Rotation("score", top=1, every=every), AT_CLOSE)
    assert list(bt.orders.date.dt.strftime("%m-%d").unique()) == days


def test_rotation_knows_that_a_holiday_ends_the_week_early():
    data = market_of("2024-04-01", score={A: [1, 1, 1]})  # 4 and 5 April were holidays
    assert holdings(data, ls.Rotation("score", top=1, every="week")) == [{}, {}, {A: 1200}]


def test_rotation_holds_only_its_universe():
    data = market_of(score={A: [2, 2, 2], B: [1, 1, 1]}, member={A: [1, 0, NAN], B: [1, 1, 0]})
    strategy = ls.Rotation("score", top=1, universe="member > 0")
    assert holdings(data, strategy) == [{A: 1200}, {B: 1200}, {}]


@pytest.mark.parametrize("score", ["rank(x) + y", "named", "ranked + y"])
def test_the_universe_scopes_the_ranks_inside_the_score(score):
    # Among all four, A scores 1/4 + 0.6 and B 4/4. Among the two, A scores 1/2 + 0.6.
    data = market_of(
        x={A: [1], B: [4], C: [2], D: [3]},
        y={A: [0.6], B: [0], C: [0], D: [0]},
        member={A: [1], B: [1], C: [0], D: [0]},
    )
    everyone, members = ls.Rotation(score, top=1), ls.Rotation(score, 1, universe="member > 0")
    everyone.indicators = members.indicators = {"ranked": "rank(x)", "named": "rank(x) + y"}
    assert holdings(data, everyone) == [{B: 1200}]
    assert holdings(data, members) == [{A: 1200}]


def test_a_holding_stays_while_it_ranks_within_hold():
    data = market_of(score={A: [3, 2, 1, 3], B: [2, 3, 3, 2], C: [1, 1, 2, 1]})
    expected = [{A: 1200}, {A: 1200}, {B: 1200}, {B: 1200}]
    assert holdings(data, ls.Rotation("score", top=1, hold=2)) == expected


def test_exposure_as_a_number():
    data = market_of(score={A: [2], B: [1]})
    assert holdings(data, ls.Rotation("score", top=2, exposure=0.5)) == [{A: 300, B: 300}]


def test_exposure_as_an_expression_times_the_market():
    data = market_of(
        score={A: [2] * 4, B: [1] * 4}, timing=dict.fromkeys((A, B), (1, 0.25, 0, 0.5))
    )
    strategy = ls.Rotation("score", top=1, exposure="timing")
    assert holdings(data, strategy) == [{A: 1200}, {A: 300}, {}, {A: 600}]


@pytest.mark.parametrize("exposure", ["1.5", "-0.5", "close"])
def test_an_exposure_expression_outside_0_to_1_is_refused(exposure):
    with pytest.raises(ls.Error, match="exposure"):
        holdings(market_of(score={A: [1]}), ls.Rotation("score", top=1, exposure=exposure))


def test_rotation_spends_scarce_cash_on_the_higher_score():
    data = market_of(score={A: [1, 1], B: [2, 2]}, close={A: [10, 12], B: [10, 12]})
    held = holdings(data, ls.Rotation("score", top=2, every=5), ls.Rules.frictionless())
    assert held == [{}, {A: 400, B: 600}]


def test_rotation_retries_an_exit_between_rebalances():
    data = market_of(
        score={A: [2, 2, 2, 0, 0, 0], B: [1, 1, 1, 1, 1, 1]},
        close={A: [10, 10, 10, NAN, NAN, 10]},
    )
    held = holdings(data, ls.Rotation("score", top=1, every=3, exposure=0.5))
    assert held == [{A: 600}] * 3 + [{A: 600, B: 600}] * 2 + [{B: 600}]


def signals(amount=5000, **options):
    return ls.Signals("enter > 0", "leave > 0", amount, **options)


def test_signals_buy_once_and_sell_everything():
    data = market_of(enter={A: [0, 1, 1, 0, 0, 1]}, leave={A: [1, 0, 0, 0, 1, 0]})
    assert holdings(data, signals()) == [{}, {A: 500}, {A: 500}, {A: 500}, {}, {A: 500}]


def test_signals_round_the_amount_down_to_lots():
    data = market_of(enter={A: [1], B: [1]}, leave={A: [0], B: [0]}, close={A: [13], B: [51]})
    assert holdings(data, signals(), ls.Rules.frictionless(fill="close", lots=True)) == [{A: 300}]


def test_exit_beats_entry():
    data = market_of(enter={A: [1, 1, 1]}, leave={A: [1, 0, 1]})
    assert holdings(data, signals()) == [{}, {A: 500}, {}]


def test_a_condition_that_is_nan_is_false():
    data = market_of(enter={A: [NAN, 1, 0]}, leave={A: [0, NAN, NAN]})
    assert holdings(data, signals()) == [{}, {A: 500}, {A: 500}]


@pytest.mark.parametrize(
    ("priority", "expected"),
    [
        (None, {A: 500, B: 500, C: 200}),
        ("urge", {B: 500, C: 500, D: 200}),
        ("-urge", {B: 500, D: 500, C: 200}),
    ],
)
def test_signals_spend_cash_by_priority_with_nan_last(priority, expected):
    data = market_of(
        enter={symbol: [1] for symbol in (A, B, C, D)},
        leave={symbol: [0] for symbol in (A, B, C, D)},
        urge={A: [NAN], B: [1], C: [2], D: [1]},
    )
    assert holdings(data, signals(priority=priority)) == [expected]


def test_an_exit_outlives_its_signal_a_locked_fall_and_a_suspension():
    data = market_of(
        enter={A: [1, 0, 0, 0, 0], B: [0] * 5},
        leave={A: [0, 1, 0, 0, 0]},
        close={A: [10, 10, 9, NAN, 9.1]},
    )
    assert holdings(data, signals(), ls.Rules()) == [{}, {A: 500}, {A: 500}, {A: 500}, {}]


def test_an_entry_does_not_outlive_its_signal():
    data = market_of(enter={A: [1, 0, 0]}, leave={A: [0, 0, 0]}, close={A: [10, 11, 11]})
    bt = harness.backtest(data, signals(), ls.Rules())
    assert bt.orders[["filled", "reason"]].to_numpy().tolist() == [[0, "limit_up"]]


class PythonRotation(ls.Strategy):
    def __init__(self, score, top, every, universe, hold, exposure):
        self.indicators = {"score": score, "member": universe}
        self.top, self.every, self.hold, self.exposure, self.bars = top, every, hold, exposure, 0

    def on_bar(self, date):
        self.bars += 1
        by_calendar = isinstance(self.every, str)
        if not (self.is_last(self.every) if by_calendar else (self.bars - 1) % self.every == 0):
            return
        scores = self.get("score")[self.get("member")].dropna()
        ranked = list(scores.sort_values(ascending=False, kind="stable").index)
        staying = [s for s in ranked[: self.hold or self.top] if s in self.broker.positions]
        chosen = (staying + [s for s in ranked if s not in staying])[: self.top]
        # A target buys by falling weight, so a nudge far below a fen stands in for the score.
        weight = self.exposure / self.top
        self.target({s: weight - 1e-15 * ranked.index(s) for s in chosen})


@pytest.mark.parametrize("seed", range(12))
def test_rotation_equals_the_same_logic_in_python(seed):
    data = random_market(seed, sessions=60, symbols=8, index=False).data()
    arguments = {
        "score": "close / delay(close, 2)",
        "top": 3,
        "every": [1, 4, "week", "month"][seed % 4],
        "universe": "volume > 300",
        "hold": [None, 4, 5][seed % 3],
        "exposure": [0.93, 0.6][seed % 2],
    }
    native, python = (
        harness.backtest(data, make(**arguments), random_rules(seed), cash=200_000)
        for make in (ls.Rotation, PythonRotation)
    )
    assert len(native.fills) > 0
    pd.testing.assert_frame_equal(native.fills, python.fills, check_exact=True)
    assert native.digest == python.digest


class PythonSignals(ls.Strategy):
    def __init__(self, entry, exit, amount, priority):
        self.indicators = {"enter": entry, "leave": exit, "urge": priority}
        self.amount = amount

    def on_bar(self, date):
        enter, leave, close = self.get("enter"), self.get("leave"), self.get("close")
        for symbol in self.get("urge").sort_values(ascending=False, kind="stable").index:
            if symbol not in self.broker.positions:
                if enter[symbol] and not leave[symbol]:
                    self.order_target(symbol, self.amount / self.broker.equity)
            elif leave[symbol] and not math.isnan(close[symbol]):
                self.order_target(symbol, 0)


@pytest.mark.parametrize("seed", range(8))
def test_signals_equal_the_same_logic_in_python(seed):
    # Cash never runs short here, so the order of the buys cannot matter.
    data = random_market(seed, sessions=60, symbols=8, index=False).data()
    arguments = ("close > delay(close, 1)", "close < ts_mean(close, 4)", 20_000, "0 * close")
    rules = ls.Rules(fill=["next_open", "close"][seed % 2], min_commission=0, commission_rate=0)
    native, python = (
        harness.backtest(data, make(*arguments), rules, cash=1_000_000)
        for make in (ls.Signals, PythonSignals)
    )
    assert set(native.fills.side) == {"buy", "sell"}
    pd.testing.assert_frame_equal(native.results, python.results, check_exact=True)
    pd.testing.assert_frame_equal(native.positions, python.positions, check_exact=True)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("score", value) for value in ("", None, 3)),
        *(("top", value) for value in (0, -1, 1.5, "3", NAN)),
        *(("every", value) for value in (0, 2.5, "year", None)),
        *(("hold", value) for value in (0, 2, 3.5)),
        *(("exposure", value) for value in (-0.1, 1.1, NAN, None, " ")),
        ("universe", ""),
        ("universe", [A]),
    ],
)
def test_rotation_names_a_bad_argument(name, value):
    with pytest.raises(ls.Error, match=name):
        ls.Rotation(**{"score": "close", "top": 3, name: value})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("amount", value) for value in (0, -1, NAN, math.inf, "much", None)),
        *(("entry", ""), ("exit", None), ("priority", 1)),
    ],
)
def test_signals_name_a_bad_argument(name, value):
    with pytest.raises(ls.Error, match=name):
        ls.Signals(**{"entry": "close > 1", "exit": "close < 1", "amount": 1000, name: value})


@pytest.mark.parametrize(
    "strategy", [ls.Rotation("scor", top=1), ls.Signals("scor > 0", "close < 0", 1000)]
)
def test_an_unknown_name_is_reported_with_a_near_one(strategy):
    with pytest.raises(ls.Error, match=r"(?s)scor\b.*score"):
        holdings(market_of(score={A: [1]}), strategy)
