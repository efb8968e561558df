"""What a fill costs, by board and by date."""

import pytest

import liushui as ls
from scenario import (
    BEIJING,
    ETF,
    SHANGHAI,
    WIDE,
    A,
    bars,
    buy_now,
    equity,
    fees,
    fill_price,
    fills,
    flat,
    free,
    order,
    play,
    sell_now,
)


class TestCosts:
    def test_the_defaults(self):
        bt = play(flat(A), {0: order(A, 5000), 1: order(A, -5000)}, ls.Rules())
        assert fills(bt) == [(1, A, 5000, 10.01), (2, A, -5000, 9.99)]
        assert fees(bt) == [(12.51, 0, 0.5), (12.49, 24.98, 0.5)]
        assert equity(bt)[-1] == 99_849.02

    def test_slippage_is_not_rounded_but_the_amount_is(self):
        bt = play(bars(A, 10.05, 10.05), {0: order(A, 100)}, free(slippage=0.001))
        assert fills(bt) == [(1, A, 100, 10.06005)]
        assert bt.results["cash"].iloc[-1] == 98_993.99  # 1,006.005 rounds up

    @pytest.mark.parametrize(("shares", "limit"), [(100, 10.03), (-100, 9.97), (100, 9.8)])
    def test_slippage_stops_at_the_orders_own_limit(self, shares, limit):
        assert fill_price(WIDE, shares, free(slippage=0.01), limit=limit) == limit

    def test_the_minimum_commission_is_charged_once_for_an_order(self):
        steps = {0: order(A, 3200, until="filled")}
        bt = play(flat(A, count=5, volume=3200), steps, ls.Rules(slippage=0))
        assert bt.fills["commission"].tolist() == [5, 0, 1, 2]  # 2 yuan for each 8,000

    def test_each_order_pays_the_minimum(self):
        bt = play(flat(A), {0: [order(A, 100), order(A, 100)]}, ls.Rules())
        assert bt.fills["commission"].tolist() == [5, 5]

    @pytest.mark.parametrize(
        ("symbol", "date", "stamp_duty", "transfer_fee"),
        [
            (SHANGHAI, "2005-01-21", 20, 1),
            (SHANGHAI, "2005-01-24", 10, 1),
            (A, "2008-04-23", 30, 0),
            (A, "2008-04-24", 10, 0),
            (A, "2008-09-18", 10, 0),
            (A, "2008-09-19", 0, 0),
            (SHANGHAI, "2015-07-31", 0, 1),
            (A, "2015-07-31", 0, 0),
            (A, "2015-08-03", 0, 0.2),
            (BEIJING, "2022-04-28", 0, 0.25),
            (BEIJING, "2022-04-29", 0, 0.1),
            (ETF, "2007-06-01", 0, 0),
        ],
    )
    def test_taxes_on_a_buy_follow_the_date(self, symbol, date, stamp_duty, transfer_fee):
        bt = play(bars(symbol, 10, dates=[date]), {0: buy_now(symbol, 10, 1000)}, free(taxes=True))
        assert fees(bt) == [(0, stamp_duty, transfer_fee)]

    def test_frictionless_has_no_cost_cap_limit_lot_or_t_plus_one(self):
        steps = {0: order(A, 7), 1: sell_now(A, 11, 7)}
        bt = play(bars(A, 10, 11, volume=1), steps, ls.Rules.frictionless())
        assert fills(bt) == [(1, A, 7, 11), (1, A, -7, 11)]
        assert equity(bt) == [100_000] * 2
