"""How targets become orders, as docs/reference/trading.md describes."""

import pandas as pd
import pytest

import liushui as ls
from scenario import (
    CANCELLED,
    SHANGHAI,
    A,
    B,
    C,
    bar,
    bars,
    buy_now,
    filled,
    fills,
    flat,
    free,
    holdings,
    order,
    order_target,
    outcomes,
    play,
    refused,
    target,
)


class TestTargets:
    def test_a_target_is_sized_on_this_close(self):
        bt = play(bars(A, 10, 10.9), {0: target({A: 0.5})})
        assert fills(bt) == [(1, A, 5000, 10.9)]

    def test_a_third_does_not_fall_a_hair_short_of_a_lot(self):
        bt = play(flat(A, B, C), {0: target(dict.fromkeys([A, B, C], 1 / 3))}, cash=30_000)
        assert holdings(bt) == {A: 1000, B: 1000, C: 1000}

    def test_only_the_difference_is_traded(self):
        steps = {0: target({A: 0.3, B: 0.3}), 1: target(pd.Series({A: 0.455, B: 0.145}))}
        assert fills(play(flat(A, B), steps))[2:] == [(2, B, -1500, 10), (2, A, 1500, 10)]

    def test_a_suspended_symbol_is_sized_on_its_last_price(self):
        bt = play([bars(A, 20, None, 21), *flat(B)], {1: target({A: 0.5})})
        assert fills(bt) == [(2, A, 2500, 21)]

    def test_a_new_position_under_a_lot_is_refused(self):
        assert outcomes(play(flat(A), {0: target({A: 0.009})})) == [refused("lot")]

    def test_keep_is_left_alone(self):
        steps = {0: target({A: 0.1, B: 0.1}), 1: target({C: 0.1}, keep=[A])}
        assert holdings(play(flat(A, B, C), steps)) == {A: 1000, C: 1000}

    def test_order_target_moves_one_holding(self):
        steps = {0: target({A: 0.1, B: 0.1}), 1: order_target(A, 0.3), 2: order_target(B, 0)}
        assert fills(play(flat(A, B), steps))[2:] == [(2, A, 2000, 10), (3, B, -1000, 10)]

    def test_a_new_target_cancels_the_last_ones_orders_but_not_explicit_ones(self):
        bt = play(flat(A, B, C), {0: [order(C, 100), target({A: 0.1}), target({B: 0.1})]})
        assert outcomes(bt) == [filled(100), CANCELLED, filled(1000)]

    def test_order_target_cancels_only_that_symbols(self):
        steps = {0: [order(A, 100), target({A: 0.1, B: 0.1}), order_target(A, 0.2)]}
        assert holdings(play(flat(A, B), steps)) == {A: 2100, B: 1000}

    def test_buys_go_explicit_first_then_by_weight_then_by_symbol(self):
        weights = {SHANGHAI: 0.3, B: 0.2, A: 0.2}
        steps = {0: [target(weights), order(C, 3000), order(B, 1000)]}
        bt = play(flat(A, B, C, SHANGHAI), steps)
        assert [fill[1:3] for fill in fills(bt)] == [
            (C, 3000),
            (B, 1000),
            (SHANGHAI, 3000),
            (A, 2000),
            (B, 1000),
        ]
        assert (1000, "partial", "cash") in outcomes(bt)

    def test_sales_go_explicit_first_then_by_symbol_and_before_any_buy(self):
        steps = {
            0: target({A: 0.1, B: 0.2, C: 0.1}),
            1: [order(SHANGHAI, 100), target({}, keep=[C]), order(C, -100)],
        }
        bt = play(flat(A, B, C, SHANGHAI), steps)
        assert [fill[1] for fill in fills(bt)[3:]] == [C, A, B, SHANGHAI]

    @pytest.mark.parametrize("leave", [target({}), target({A: 0}), order_target(A, 0)])
    def test_an_exit_outlasts_a_suspension_and_the_volume_cap(self, leave):
        thin = bar(10, volume=800)
        bt = play([bars(A, 10, 10, None, thin, thin), *flat(B)], {0: order(A, 300), 1: leave})
        assert fills(bt)[1:] == [(3, A, -200, 10), (4, A, -100, 10)]
        assert outcomes(bt) == [filled(300)] * 2

    def test_a_reduction_does_not_persist(self):
        bt = play(bars(A, 10, 10, 9, 9), {0: target({A: 0.5}), 1: target({A: 0.1})})
        assert outcomes(bt) == [filled(5000), refused("limit_down")]

    def test_a_new_target_replaces_an_exit(self):
        steps = {0: target({A: 0.1}), 1: target({}), 2: target({}, keep=[A])}
        assert holdings(play(bars(A, 10, 10, 9, 9), steps)) == {A: 1000}

    def test_an_exit_at_the_close_waits_for_t_plus_one(self):
        bt = play(flat(A), {0: [buy_now(A, 10, 100), target({})]}, free(fill="close"))
        assert fills(bt) == [(0, A, 100, 10), (1, A, -100, 10)]

    def test_a_signals_exit_persists(self):
        market = bars(A, 10, 10, 9, 9, entry=0.0, leave=0.0)
        market.loc[0, "entry"] = market.loc[1, "leave"] = 1
        bt = play(market, ls.Signals("entry > 0", "leave > 0", 5000))
        assert fills(bt) == [(1, A, 500, 10), (3, A, -500, 9)]
