"""An order that the backtest would retry stays on the list until the account shows it filled."""

import copy

import pandas as pd
import pytest

import liushui as ls
from order_lists import account_on, plan, rows
from scenario import DAYS, A, B, C, Script, action, bar, bars, free, order, order_target, target

FRIDAY, MONDAY, TUESDAY = DAYS[9:12]


def scored(symbol, *scores, **columns):
    """Twelve sessions at 10 yuan, with one score a week."""
    return bars(symbol, *[bar(10.0, score=scores[day // 5]) for day in range(12)], **columns)


def listed(market, strategy, holdings, day, cash=0):
    data = ls.Data.from_frame(pd.concat(market))
    backtest = ls.Backtest(data, strategy, free())
    return ls.next_orders(backtest, holdings, cash, date=day, initial_cash=100_000)


SWITCH = [scored(A, 3, 1, 1), scored(B, 2, 3, 3), scored(C, 1, 2, 2)]
WEEKLY = ls.Rotation("score", top=1, every="week")


def test_fridays_sale_is_listed_again_on_monday_and_its_buy_is_not():
    assert rows(listed(SWITCH, WEEKLY, {A: 10_000}, FRIDAY)) == [
        (A, "sell", 10_000),
        (B, "buy", 10_000),
    ]
    for day in (MONDAY, TUESDAY):
        result = listed(SWITCH, WEEKLY, {A: 10_000}, day)
        assert rows(result, "status", "placed") == [(A, "sell", 10_000, "ready", FRIDAY)]
        assert "does not show it as filled" in result.orders["note"][0]


def test_that_is_what_the_backtest_does_when_nothing_fills_on_monday():
    halted = [own[own["date"] != MONDAY] for own in SWITCH[:2]] + SWITCH[2:]
    bt = ls.Backtest(ls.Data.from_frame(pd.concat(halted)), WEEKLY, free()).run(100_000)
    fills = bt.fills[bt.fills["date"] > FRIDAY]
    assert fills[["date", "symbol", "side", "shares"]].to_numpy().tolist() == [
        [TUESDAY, A, "sell", 10_000]
    ]


@pytest.mark.parametrize(
    ("holdings", "expected"),
    [
        ({B: 10_000}, []),
        ({A: 2_350, B: 7_600}, [(A, "sell", 2_350)]),
        ({B: 9_000, C: 1_000}, [(C, "sell", 1_000)]),  # which the replay never held
    ],
)
def test_what_is_left_of_a_sale_is_listed(holdings, expected):
    assert rows(listed(SWITCH, WEEKLY, holdings, MONDAY)) == expected


def test_nothing_is_sold_before_the_first_target():
    assert listed(SWITCH, WEEKLY, {C: 1_000}, DAYS[3]).orders.empty


def test_a_holding_that_fridays_list_kept_is_not_sold_on_monday():
    sticky = ls.Rotation("score", top=1, every="week", hold=2)
    assert listed(SWITCH, sticky, {C: 10_000}, FRIDAY).orders.empty
    assert listed(SWITCH, sticky, {C: 10_000}, MONDAY).orders.empty
    assert rows(listed(SWITCH, sticky, {A: 500, C: 10_000}, MONDAY)) == [(A, "sell", 500)]


def test_a_python_target_that_keeps_what_it_holds_sells_only_the_rest():
    def rebalance(self):
        self.target({A: 0.3}, keep=[B] if B in self.broker.positions else [])

    market = [bars(symbol, *[10] * 4) for symbol in (A, B, C)]
    result = plan(market, {1: rebalance}, {A: 3_000, B: 200, C: 700})
    assert rows(result, "placed") == [(C, "sell", 700, DAYS[1])]


def test_a_target_before_the_open_is_retried_too():
    class Morning(ls.Strategy):
        def on_session_start(self, date):
            if date == DAYS[1]:
                self.target({})

        def on_bar(self, date):
            pass

    assert rows(plan(bars(A, 10, 10, 10), Morning(), {A: 300})) == [(A, "sell", 300)]


def test_a_stock_that_was_listed_after_the_target_is_left_alone():
    market = [bars(A, 10, 10, 10), bars(B, None, 10, 10)]
    assert plan(market, {0: target({})}, {B: 500}).orders.empty


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ({}, [(A, "sell", 1_000)]),
        ({3: order(A, 1_000)}, []),
        ({3: order_target(A, 0.1)}, []),
        ({3: target({}, keep=[A])}, []),
        ({5: target({A: 0.5})}, [(A, "buy", 4_000)]),
        ({5: target({})}, [(A, "sell", 1_000)]),
    ],
)
def test_an_exit_stands_until_the_strategy_names_the_symbol_again(later, expected):
    steps = {0: order(A, 1_000), 1: order_target(A, 0), **later}
    assert rows(plan(bars(A, *[10] * 6), steps, {A: 1_000}, 90_000)) == expected


@pytest.mark.parametrize(
    ("steps", "held", "is_listed"),
    [
        ({1: order_target(A, 0)}, 1_000, True),
        ({1: order_target(A, 0)}, 700, False),
        ({5: order_target(A, 0)}, 700, True),
        ({1: target({})}, 700, True),
        ({1: target({}), 3: order(B, 100)}, 700, False),
    ],
)
def test_an_old_exit_does_not_sell_what_a_later_list_may_have_bought(steps, held, is_listed):
    market = [bars(symbol, *[10] * 12) for symbol in (A, B)]
    result = plan(market, {0: order(A, 1_000), **steps}, {A: held}, 100_000 - 10 * held)
    assert rows(result) == [(A, "sell", held)] * is_listed


def test_an_account_that_starts_later_is_not_given_an_old_buy():
    steps = {0: order(A, 1_000, until="filled")}
    assert plan(bars(A, *[10] * 12), steps, {}, 30_000).orders.empty


def test_a_sale_for_one_session_is_not_retried():
    result = plan(bars(A, *[10] * 4), {0: order(A, 1_000), 1: order(A, -1_000)}, {A: 1_000})
    assert result.orders.empty
    assert f"Held, but not in the replay: {A}." in result.warnings


@pytest.mark.parametrize(
    ("signals", "expected"),
    [
        ([1, 0, -1, 0, 0], [(A, "sell", 900, DAYS[2])]),
        ([0, -1, -1, 0, 0], [(A, "sell", 900, DAYS[1])]),  # which the replay never held
        ([1, 0, -1, 0, 1], [(A, "sell", 900, DAYS[2])]),  # an entry waits for the exit
        ([1, -1, 1, 0, 0], []),
        ([0, 0, 0, 0, -1], [(A, "sell", 900, DAYS[4])]),
    ],
)
def test_a_signals_exit_outlasts_its_signal(signals, expected):
    market = bars(A, *[bar(10.0, signal=float(signal)) for signal in signals])
    strategy = ls.Signals("signal > 0", "signal < 0", 10_000)
    assert rows(plan(market, strategy, {A: 900}), "placed") == expected


@pytest.mark.parametrize(
    ("held", "cash", "expected"),
    [
        (0, 100_000, 1_000),
        (400, 96_000, 600),
        (450, 95_500, 500),
        (1_000, 90_000, None),
        (400, 36_000, None),  # a smaller account, whose own order was smaller
    ],
)
def test_a_buy_until_filled_is_listed_for_what_is_left(held, cash, expected):
    steps = {0: order(A, 1_000, limit=10.2, until="filled")}
    result = plan(bars(A, 10, 10, 10), steps, {A: held}, cash)
    assert rows(result, "limit", "placed") == [(A, "buy", expected, 10.2, DAYS[0])] * bool(expected)


def test_a_stop_that_was_hit_is_listed_as_a_market_order():
    steps = {0: order(A, 1_000), 1: order(A, -1_000, stop=9.6, until="filled")}
    result = plan(bars(A, 10, 10, 9.5, 9.8), steps, {A: 700}, 0)
    assert rows(result) == [(A, "sell", 700)]
    assert result.orders["stop"].isna().all()


def test_a_buy_that_the_strategy_makes_up_for_is_listed_once():
    steps = {0: order(A, 1_000, until="filled"), 2: order(A, 1_000)}
    assert rows(plan(bars(A, 10, 10, 10), steps), "placed") == [(A, "buy", 1_000, DAYS[2])]


@pytest.mark.parametrize(("held", "expected"), [(0, 1_000), (300, 700), (1_000, None)])
def test_an_open_order_loses_what_the_account_has_filled(held, expected):
    steps = {0: order(A, 1_000, limit=9.5, until="filled")}
    result = plan(bars(A, 10, 10, 10), steps, {A: held}, 100_000 - 9.5 * held)
    assert rows(result) == [(A, "buy", expected)] * bool(expected)


def test_a_retried_sale_is_restated_for_an_ex_date():
    steps = {0: order(A, 1_000), 1: target({})}
    result = plan(bars(A, 10, 10, 10), steps, {A: 1_000}, actions=action(A, DAYS[3], transfer=1.0))
    assert rows(result, "reference_price") == [(A, "sell", 2_000, 5)]


def test_a_strategy_that_differs_from_one_replay_to_the_next_is_refused():
    calls = []

    def first_time_only(self):
        calls.append(self.order(B, 100 if calls else 5_000))

    market = [bars(A, *[10] * 5), bars(B, 10, 10, 10.5, 10, 10)]
    with pytest.raises(ls.Error, match=f"From {DAYS[2]:%Y-%m-%d} the replay is not the same"):
        plan(market, Script({0: first_time_only, 3: target({})}), {A: 100})


@pytest.mark.parametrize(
    "strategy",
    [
        ls.Rotation("-close / delay(close, 20)", top=8, every="week", hold=20),
        ls.Signals("close > 1.08 * ts_mean(close, 10)", "close < 0.97 * delay(close, 1)", 30_000),
    ],
    ids=["rotation", "signals"],
)
def test_on_the_real_panel_the_next_list_has_the_sales_that_were_missed(market, strategy):
    data = ls.Data(adjust="bfq", datadir=market / "datadir")
    unrun = ls.Backtest(data, copy.copy(strategy))
    start = "2022-01-04"
    bt = ls.Backtest(data, strategy).run(1e6, start, "2022-12-30")
    sessions, compared = bt.results.index, 0
    for day in sessions[sessions.day_of_week == 4][4:-1:6]:
        after = sessions[sessions.get_loc(day) + 1]
        # The replay starts elsewhere and with other money, so it holds other stocks.
        options = {"start_date": "2021-10-08", "initial_cash": 90_000}
        sales = [
            ls.next_orders(unrun, *account_on(bt, day), date=date, **options)
            .orders.query("side == 'sell' and placed <= @day")
            .set_index("symbol")["shares"]
            for date in (day, after)
        ]
        held = account_on(bt, day)[0].set_index("symbol")["shares"]
        exits = {symbol for symbol, shares in sales[0].items() if shares == held[symbol]}
        assert set(sales[1].index) == exits
        compared += len(exits)
        followed = ls.next_orders(unrun, *account_on(bt, after), date=after, **options).orders
        unfilled = bt.orders.query("side == 'sell' and date <= @day")["symbol"]
        still_held = set(account_on(bt, after)[0]["symbol"])
        assert set(followed.query("placed <= @day")["symbol"]) == exits & still_held & {*unfilled}
    assert compared > 10
