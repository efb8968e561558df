"""One account under several strategies in turn."""

import pandas as pd
import pytest

import harness
import liushui as ls
from liushui._backtest import schedule
from liushui._data.data import spec_of
from liushui._results.result import Result, set_record
from sample_bars import days, stored, walks
from scenario import DAYS, A, B, Script, bars, free, order, outcomes, target

SWITCH = days(60)[25]


@pytest.fixture
def data(tmp_path):
    return stored(tmp_path, walks())


def run_in_turn(data, *arguments, **options):
    result = Result()
    set_record(result, schedule.run_in_turn(spec_of(data), *arguments, **options))
    return result


class Best(ls.Strategy):
    def __init__(self, score):
        self.indicators = {"score": score, "twice": "2 * score"}

    def on_bar(self, date):
        self.target(dict.fromkeys(self.get("twice").dropna().nlargest(1).index, 1.0))


def best_natively(score):
    rotation = ls.Rotation("twice", top=1)
    rotation.indicators = {"score": score, "twice": "2 * score"}
    return rotation


class Both(ls.Strategy):
    """The switch written out in one strategy."""

    indicators = {"early": "close / delay(close, 2)", "late": "-close / delay(close, 5)"}  # noqa: RUF012

    def on_bar(self, date):
        score = self.get("early" if date < SWITCH else "late")
        self.target(dict.fromkeys(score.dropna().nlargest(1).index, 1.0))


EARLY = ["close / delay(close, 2)", lambda bars: bars.close / bars.close.shift(2)]
LATE = ["-close / delay(close, 5)", lambda bars: -bars.close / bars.close.shift(5)]


@pytest.mark.parametrize("late", LATE, ids=["expression", "callable"])
@pytest.mark.parametrize("early", EARLY, ids=["expression", "callable"])
@pytest.mark.parametrize("makers", [(Best, Best), (best_natively, Best), (Best, best_natively)])
def test_each_strategy_has_its_own_indicators_under_the_same_names(data, makers, early, late):
    first = days(60)[8]
    expected = ls.Backtest(data, Both()).run(start_date=first)
    result = run_in_turn(data, [(first, makers[0](early)), (SWITCH, makers[1](late))])
    assert len(expected.fills) > 10
    assert result.digest == expected.digest
    assert result.orders.equals(expected.orders)


def test_tables_and_other_symbols_reach_every_term(data):
    rows = pd.DataFrame({"symbol": data.symbols, "date": days(1)[0], "value": [1.0, 2.0, 3.0]})
    tables = {"size": ls.Table(rows, fill="forward")}
    two = ls.Data(data.symbols[:2], datadir=data.datadir, tables=tables)
    late = Best(f"size * of('{data.symbols[2]}', close) * one")
    late.indicators["one"] = lambda bars: bars.close / bars.close
    result = run_in_turn(two, [(days(1)[0], best_natively("-size")), (SWITCH, late)])
    held = result.positions.groupby("date")["symbol"].agg(list)
    assert [held[SWITCH], held.iloc[-1]] == [data.symbols[:1], data.symbols[1:2]]


def test_one_object_in_consecutive_terms_carries_on(data):
    rotation = ls.Rotation("close / delay(close, 2)", top=1, every=7)
    result = run_in_turn(data, [(days(1)[0], rotation), (SWITCH, rotation)], cash=1e6)
    assert result.digest == harness.backtest(data, rotation, cash=1e6).digest


def test_the_switch_is_paid_for():
    data = ls.Data.from_frame(pd.concat([bars(A, *[10] * 5), bars(B, *[20] * 5)]))
    terms = [(DAYS[0], Script({0: target({A: 0.5})})), (DAYS[2], Script({0: target({B: 0.4})}))]
    result = run_in_turn(data, terms, free(min_commission=5))
    assert result.fills[["date", "symbol", "side", "shares"]].to_numpy().tolist() == [
        [DAYS[1], A, "buy", 5000],
        [DAYS[3], A, "sell", 5000],
        [DAYS[3], B, "buy", 1900],
    ]
    assert result.metrics["final_equity"] == 100_000 - 15


def test_a_successor_hears_only_of_its_own_orders_and_resting_ones_are_cancelled():
    calls = []

    class Noting(Script):
        def on_start(self):
            super().on_start()
            calls.append("start")

        def on_order(self, order):
            calls.append(order.shares)

        def on_finish(self):
            calls.append("finish")
            with pytest.raises(ls.Error, match="has ended"):
                self.order(A, 100)

    first = Noting({0: order(A, 100, limit=9.5, until="filled"), 1: order(A, 200)})
    terms = [(DAYS[0], first), (DAYS[2], Noting({0: order(A, 300)}))]
    result = run_in_turn(ls.Data.from_frame(bars(A, 10, 10, 10, 9.2, 9.2)), terms, free())
    assert calls == ["start", "finish", "start", 300, "finish"]
    assert outcomes(result) == [
        (0, "cancelled", "cancelled"),
        (200, "filled", ""),
        (300, "filled", ""),
    ]


def test_terms_must_ascend(data):
    with pytest.raises(ls.Error, match="ascending"):
        run_in_turn(data, [(SWITCH, Both()), (days(1)[0], Both())])
