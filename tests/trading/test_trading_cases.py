"""Faults that other backtesters have had, restated with our own numbers. Costs are zero."""

import pandas as pd
import pytest

import liushui as ls
from scenario import (
    DAYS,
    A,
    B,
    action,
    bar,
    bars,
    equity,
    events,
    fills,
    free,
    holdings,
    listing,
    order,
    outcomes,
    play,
    target,
    warned,
)


@pytest.mark.parametrize(("delisting", "after"), [("write_off", 5_500), ("last_price", 10_500)])
def test_a_holding_whose_bars_end_keeps_its_value_until_it_is_delisted(delisting, after):
    bt = play(
        [bars(A, 10, 10, 11, 11, 11, 11), bars(B, 10, 10)],
        {0: [order(A, 500), order(B, 500)]},
        free(delisting=delisting),
        cash=10_000,
        securities=listing(B, delist_date=DAYS[4]),
    )
    assert equity(bt) == [10_000, 10_000, 10_500, 10_500, after, after]
    assert holdings(bt) == {A: 500}


def test_a_target_in_a_suspended_stock_is_refused_and_can_be_sent_again():
    wanted = target({A: 0.2, B: 0.3})
    bt = play([bars(A, 10, 10, 10), bars(B, 10, None, 10)], {0: wanted, 1: wanted})
    assert fills(bt) == [(1, A, 2000, 10), (2, B, 3000, 10)]
    assert outcomes(bt) == [(2000, "filled", ""), (0, "refused", "suspended"), (3000, "filled", "")]


def test_a_locked_rise_refuses_buys_but_not_sales():
    bt = play(bars(A, 10, 10, 11), {0: order(A, 100), 1: [order(A, -100), order(A, 100)]})
    assert fills(bt) == [(1, A, 100, 10), (2, A, -100, 11)]
    assert outcomes(bt)[2] == (0, "refused", "limit_up")


@pytest.mark.parametrize("second_day", [35, 33, bar(35, 36, 34, 35)])
def test_a_new_listing_has_no_limit_on_its_second_day(second_day):
    market = bars(A, 30, second_day)
    bt = play(market, {0: order(A, 100)}, securities=listing(A, DAYS[0]))
    assert fills(bt) == [(1, A, 100, market["open"].iloc[1])]


def test_slippage_stops_at_the_limit():
    bt = play(
        bars(A, 2.05, bar(2.25, 2.26, 2.05, 2.05), 1.86),
        {0: order(A, 100), 1: order(A, -100)},
        free(slippage=0.01),
    )
    assert fills(bt) == [(1, A, 100, 2.26), (2, A, -100, 1.85)]


def test_a_sale_pays_for_a_buy_that_sorts_before_it():
    bt = play(
        [bars(A, 20, 20, 20), bars(B, 10, 10, 10)],
        {0: order(B, 5000), 1: target({A: 1})},
        cash=50_000,
    )
    assert fills(bt)[1:] == [(2, B, -5000, 10), (2, A, 2500, 20)]
    assert holdings(bt) == {A: 2500}


def test_a_target_never_sells_part_of_a_lot():
    bt = play(bars(A, 10, 10, 10), {0: order(A, 2000), 1: target({A: 0.1965})})
    assert fills(bt) == [(1, A, 2000, 10)]


def test_a_zero_target_sells_the_odd_lot_too():
    bt = play(
        bars(A, 10.25, 10.25, 10, 10),
        {0: order(A, 2000), 2: target({A: 0})},
        actions=action(A, DAYS[2], transfer=0.025),
    )
    assert fills(bt)[1:] == [(3, A, -2050, 10)]


def test_a_dividend_leaves_equity_unchanged():
    bt = play(
        bars(A, 20, 20, 19.5),
        {0: order(A, 2000)},
        cash=40_000,
        actions=action(A, DAYS[2], cash=0.5),
    )
    assert equity(bt) == [40_000] * 3
    assert events(bt) == [(2, "dividend", 0, 1000)]


@pytest.mark.parametrize("adjust", ["qfq", "hfq"])
def test_adjusted_prices_with_actions_are_refused(adjust):
    with pytest.raises(ls.Error, match="count twice"):
        play(
            bars(A, 10, 10, 10),
            {0: order(A, 1000)},
            adjust=adjust,
            actions=action(A, DAYS[2], bonus=1),
        )


@pytest.mark.parametrize(
    ("rights", "event", "shares", "total"),
    [
        ("subscribe", (2, "rights", 250, -1750), 1250, 100_000),
        ("decline", (2, "rights_lapsed", 0, 0), 1000, 99_000),
    ],
)
def test_a_rights_issue_is_an_event_either_way(rights, event, shares, total):
    bt = play(
        bars(A, 12, 12, 11),
        {0: order(A, 1000)},
        free(rights=rights),
        actions=action(A, DAYS[2], rights=0.25, rights_price=7),
    )
    assert events(bt) == [event]
    assert holdings(bt) == {A: shares}
    assert equity(bt)[-1] == total


def test_an_order_that_a_consolidation_leaves_nothing_of_ends_with_a_reason():
    bt = play(
        bars(A, 1, 200, 200),
        {0: order(A, 100), 1: order(A, 100)},
        actions=action(A, DAYS[1], transfer=-0.995),
    )
    assert outcomes(bt) == [(0, "refused", "lot"), (100, "filled", "")]


def test_an_exit_outlasts_three_days_at_the_lower_limit():
    bt = play(bars(A, 10, 10, 9, 8.1, 7.29, 7), {0: order(A, 1000), 1: target({A: 0})})
    assert fills(bt) == [(1, A, 1000, 10), (5, A, -1000, 7)]
    assert outcomes(bt) == [(1000, "filled", "")] * 2


def test_an_ex_date_inside_a_suspension_keeps_equity():
    filler = bar(5.68, preclose=5.68, volume=0, tradestatus=0)
    before, after = (bar(price, preclose=price) for price in (11.46, 5.68))
    market = [bars(A, before, before, filler, filler, after, tradestatus=1), bars(B, *[10] * 5)]
    bt = play(market, {0: order(A, 1000)})
    assert equity(bt) == [100_000] * 5
    assert holdings(bt) == {A: 2017}


@pytest.mark.parametrize("filler", [None, bar(5.68, volume=0), bar(11.46, volume=0)])
def test_a_listed_bonus_inside_a_suspension_keeps_equity(filler):
    bt = play(
        [bars(A, 11.46, 11.46, filler, filler, 5.68), bars(B, *[10] * 5)],
        {0: order(A, 1000)},
        actions=action(A, DAYS[2], transfer=1, cash=0.1),
    )
    assert equity(bt) == [100_000] * 5
    assert holdings(bt) == {A: 2000}


@pytest.mark.parametrize("rules", [free(), ls.Rules.frictionless()], ids=["free", "frictionless"])
def test_a_negative_adjusted_price_is_not_traded(rules):
    steps = {0: order(A, 100), 1: [target({A: 0.5}), lambda s: s.broker.buy(A, -2.0, 100)]}
    bt = play(bars(A, 1, -2, -2), steps, rules, adjust="qfq")
    assert outcomes(bt) == [(0, "refused", "price")] * 3
    assert equity(bt) == [100_000] * 3
    assert warned(bt, "below zero")


def test_returns_compound():
    bt = play(bars(A, 10, 10, 15, 9), {0: target({A: 1})}, ls.Rules.frictionless())
    assert pd.Series(equity(bt)).pct_change().tolist()[2:] == pytest.approx([0.5, -0.4])
    assert bt.metrics["total_return_pct"] == pytest.approx(-10)


def test_a_fill_at_the_close_is_not_at_the_next_open():
    bt = play(bars(A, 10, 10.4), {0: order(A, 100)}, free(fill="close"))
    assert fills(bt) == [(0, A, 100, 10)]
