"""Each case of the audit, against the backtest that it stands for or against arithmetic."""

import dataclasses
import random

import pandas as pd
import pytest

import harness
import liushui as ls
from liushui._ingest.demo.market import write_market
from scenario import DAYS, SHANGHAI, A, B, Script, action, bars, free, order, target

DELAY = "a day's delay"
RULES = ls.Rules(volume_limit=0.002, fill="close")


def audited(market, strategy, rules=None, cash=100_000, **data_options):
    frame = pd.concat(market) if isinstance(market, list) else market
    strategy = Script(strategy) if isinstance(strategy, dict) else strategy
    data = ls.Data.from_frame(frame, **data_options)
    return ls.audit(ls.Backtest(data, strategy, rules or free()), cash=cash)


def gain(result, case, cash=100_000):
    return round(result.table.loc[case, "total_return_pct"] / 100 * cash, 2)


@pytest.fixture(scope="module")
def bt(tmp_path_factory):
    datadir = tmp_path_factory.mktemp("market")
    write_market(datadir, symbols=40, sessions=120)
    rotation = ls.Rotation("close / delay(close, 1)", top=4)
    return harness.backtest(
        ls.Data(datadir=datadir), rotation, RULES, cash=1e6, start_date="2020-02-03"
    )


@pytest.fixture(scope="module")
def result(bt):
    return ls.audit(bt)


@pytest.mark.parametrize(
    ("case", "changes", "cash"),
    [
        ("no price limits", {"price_limits": False}, 1e6),
        ("no lots", {"lots": False}, 1e6),
        (
            "no costs",
            {"commission_rate": 0, "min_commission": 0, "slippage": 0, "taxes": False},
            1e6,
        ),
        ("no volume cap", {"volume_limit": None}, 1e6),
        ("10x capital", {}, 1e7),
    ],
)
def test_a_case_is_the_backtest_with_that_change(bt, result, case, changes, cash):
    rules = dataclasses.replace(RULES, **changes)
    alone = ls.Backtest(bt.data, bt.strategy, rules).run(cash, "2020-02-03")
    row = result.table.loc[case]
    assert row["digest"] == alone.digest != bt.digest == result.table.loc["as run", "digest"]
    assert row["change_pct"] == alone.metrics["total_return_pct"] - bt.metrics["total_return_pct"]
    assert result.curves[case].equals(alone.results["total"] / cash)


def test_it_prints_and_shows_in_a_notebook(result, capsys):
    result.summary()
    assert "doubled costs" in capsys.readouterr().out
    assert "no T+1" in result._repr_html_()


def test_t_plus_one():
    def round_trip(self):
        self.broker.buy(A, 10.0, 1000)
        self.broker.sell(A, 10.0, 1000)

    result = audited(bars(A, 10, 9.5), {0: round_trip})
    assert (gain(result, "as run"), gain(result, "no T+1")) == (-500, 0)


def test_doubled_costs_double_taxes_too_the_users_included():
    steps, market = {0: order(A, 5000), 1: order(A, -5000)}, bars(A, 10, 10, 10)
    rules = ls.Rules(slippage=0)
    # Twice 12.50 of commission and 0.50 of transfer fee, and 25 of stamp duty.
    result = audited(market, steps, rules)
    assert (gain(result, "as run"), gain(result, "doubled costs")) == (-51, -102)
    own = pd.DataFrame([{"from": "2024-01-01", "buy": 0.001, "sell": 0.001}])
    result = audited(market, steps, dataclasses.replace(rules, tables={"stamp_duty": own}))
    assert (gain(result, "as run"), gain(result, "doubled costs")) == (-126, -252)
    result = audited(market, steps, free(slippage=0.001))
    assert (gain(result, "as run"), gain(result, "doubled costs")) == (-100, -200)


@pytest.mark.parametrize(("fill", "base", "late"), [("next_open", 900, 1100), ("close", 700, 900)])
def test_the_delay_makes_the_same_trades_a_session_later(fill, base, late):
    market = bars(A, 10, 10.3, 10.7, 11.2, 11.8, 11)
    result = audited(market, {0: order(A, 1000), 2: order(A, -1000)}, free(fill=fill))
    assert (gain(result, "as run"), gain(result, DELAY)) == (base, late)


def test_the_delay_does_not_make_a_strategy_order_twice():
    class Once(ls.Strategy):
        def on_bar(self, date):
            if A not in self.broker.positions:
                self.order(A, 1000)

    result = audited(bars(A, 10, 10, 10.5, 11, 11.5), Once())
    assert (gain(result, DELAY), result.table.loc[DELAY, "total_trades"]) == (1000, 1)


def test_a_delayed_buy_can_be_locked_out_and_a_delayed_exit_persists():
    steps = {0: order(A, 1000), 2: target({})}
    assert gain(audited(bars(A, 10, 10, 11, 11.5, 11.5), steps), DELAY) == 0
    assert gain(audited(bars(A, 10, 10, 10, 10, 9, 8.5), steps), DELAY) == -1500


@pytest.mark.parametrize("fill", ["next_open", "close"])
def test_a_delayed_buy_is_restated_over_an_ex_date(fill):
    steps = {0 if fill == "next_open" else 1: order(A, 1000)}
    actions = action(A, DAYS[2], transfer=1.0)
    result = audited(bars(A, 10, 10, 5, 5.5), steps, free(fill=fill), actions=actions)
    assert gain(result, DELAY) == gain(result, "as run") == 1000


def test_a_refused_buy_is_made_up_for_when_the_holding_next_changes():
    steps = {0: order(A, 1000), 3: order(A, 100)}
    result = audited(bars(A, 10, 10, 11, 10, 10, 10, 10.5), steps)
    assert gain(result, DELAY) == gain(result, "as run") == 550


def test_on_minute_bars_the_delay_is_a_whole_session():
    times = [
        f"2024-03-0{day} {time}" for day in (4, 5) for time in ("10:30", "11:30", "14:00", "15:00")
    ]
    market = bars(SHANGHAI, 10, 10, 10, 10, 10.1, 10.2, 10.4, 10.8, dates=times)
    result = audited(market, {1: order(SHANGHAI, 1000)}, period="60m")
    assert (gain(result, "as run"), gain(result, DELAY)) == (800, 400)


def test_an_edge_that_lasts_one_day_is_gone_a_day_later():
    """Two stocks rise 5% on alternate days, and fall back on the others."""
    market = [bars(A, *[10, 10.5] * 10), bars(B, *[10.5, 10] * 10)]
    result = audited(market, ls.Rotation("-close", top=1), free(fill="close"))
    assert result.table.loc["as run", "total_return_pct"] > 100
    assert result.table.loc[DELAY, "total_return_pct"] < -50


def test_more_capital_scales_signals_and_warns_of_fixed_sizes():
    market = bars(A, 10, 10, 10.5)
    scaled = audited(market, ls.Signals("close > 0", "close < 0", 50_000))
    assert scaled.table.loc["10x capital", "total_return_pct"] == pytest.approx(2.5)
    assert "idle cash" in audited(market, {0: order(A, 5000)}).warnings[-1]


def test_a_strategy_that_is_not_repeatable_is_refused():
    dice = random.Random(0)
    with pytest.raises(ls.Error, match="Seed"):
        audited(bars(A, 10, 10), {0: lambda self: self.order(A, 100 * dice.randrange(1, 90))})


def test_bad_arguments(bt):
    with pytest.raises(ls.Error, match="Expected a Backtest"):
        ls.audit(bt.data)
    with pytest.raises(ls.Error, match="Did you mean 'start_date'"):
        ls.audit(bt, startdate="2020-01-01")


@pytest.mark.parametrize(
    ("slippage", "lost"), [(0.001, 10.1), (ls.ticks(1), 1.1), ({"bond_fund": 0.002}, 30)]
)
def test_each_kinds_slippage_is_doubled_or_taken_away(slippage, lost):
    market = [bars(symbol, 100, 100) for symbol in (A, "511010.SH")]
    result = audited(market, {0: [order(A, 100), order("511010.SH", 100)]}, free(slippage=slippage))
    gains = [gain(result, case) for case in ("no costs", "as run", "doubled costs")]
    assert gains == [0, -lost, -2 * lost]


def test_alpha_goes_by_the_risk_free_rate_in_a_run_and_in_a_sweep():
    data = ls.Data.from_frame(bars(A, 10, 10, 10, 10))
    levels = pd.Series([100.0, 101, 99, 102], DAYS[:4])
    rules = ls.Rules(risk_free=0.01)
    idle = ls.Backtest(data, ls.Signals("0", "0", 1), rules).run(benchmark=levels)
    grid = {"amount": [1]}
    sweep = ls.sweep(
        data, lambda amount: ls.Signals("0", "0", amount), grid, rules=rules, benchmark=levels
    )
    expected = pytest.approx(((1 - 0.01 / 243) ** 243 - 1) * 100)
    assert [idle.metrics["alpha_pct"], sweep.table["alpha_pct"][0]] == [expected] * 2
