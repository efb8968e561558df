"""Bad orders, weights and options get a clear error."""

import math

import pytest

import harness
import liushui as ls
from scenario import (
    A,
    B,
    Script,
    bars,
    buy_now,
    flat,
    free,
    holdings,
    order,
    order_target,
    outcomes,
    overriding,
    play,
    sell_now,
    target,
)


class TestErrors:
    @pytest.mark.parametrize("step", [lambda w: target({A: w}), lambda w: order_target(A, w)])
    @pytest.mark.parametrize(
        ("weight", "shown"),
        [(math.nan, "NaN"), (math.inf, "inf"), (-0.1, "-0.1"), (1.1, "1.1"), ("half", "half")],
    )
    def test_a_bad_weight(self, step, weight, shown):
        with pytest.raises(ls.Error, match=f"weight of {A}.*{shown}"):
            play(flat(A), {0: step(weight)})

    def test_weights_may_pass_one_only_by_an_optimisers_noise(self):
        bt = play(flat(A, B), {0: target({A: 0.5, B: 0.5000001})})
        assert holdings(bt) == {A: 5000, B: 5000}
        assert holdings(play(flat(A), {0: order_target(A, 1.0000001)})) == {A: 10_000}
        with pytest.raises(ls.Error, match=r"add up to 1\.0001"):
            play(flat(A, B), {0: target({A: 0.5, B: 0.5001})})

    @pytest.mark.parametrize("noise", [-1e-12, 1e-12])
    def test_a_weight_that_is_only_noise_is_zero(self, noise):
        steps = {0: order(A, 150), 1: target({A: noise, B: noise})}
        bt = play(flat(A, B), steps, free(lots=False))
        assert outcomes(bt) == [(150, "filled", "")] * 2

    @pytest.mark.parametrize("shares", [100.5, math.nan, math.inf, "100", 10**30])
    def test_shares_that_are_no_whole_number(self, shares):
        for step in (order(A, shares), buy_now(A, 10, shares), sell_now(A, 10, shares)):
            with pytest.raises(ls.Error, match=A):
                play(flat(A), {0: step})

    @pytest.mark.parametrize("option", ["limit", "stop"])
    @pytest.mark.parametrize("price", [math.nan, math.inf, 0, -1])
    def test_a_bad_price(self, option, price):
        with pytest.raises(ls.Error, match=option):
            play(flat(A), {0: order(A, 100, **{option: price})})

    @pytest.mark.parametrize(
        "step",
        [order(B, 100), target({B: 1}), target({}, [B]), order_target(B, 1), buy_now(B, 10, 100)],
    )
    def test_an_unknown_symbol(self, step):
        with pytest.raises(ls.Error, match=f"Unknown symbol.*{B}"):
            play(flat(A), {0: step})

    @pytest.mark.parametrize(
        ("option", "value"),
        [
            ("fill", "open"),
            ("limit_fill", "always"),
            ("delisting", "zero"),
            ("rights", "sell"),
            ("slippage", -0.1),
            ("slippage", 1),
            ("commission_rate", math.nan),
            ("min_commission", -1),
            ("volume_limit", 1.5),
            ("lots", "no"),
        ],
    )
    def test_a_bad_rule(self, option, value):
        with pytest.raises(ls.Error, match=option):
            ls.Rules(**{option: value})

    def test_an_unknown_option(self):
        with pytest.raises(TypeError, match="slipage"):
            ls.Rules(slipage=0)
        with pytest.raises(ls.Error, match=r"until.*filled"):
            play(flat(A), {0: order(A, 100, until="forever")})
        with pytest.raises(ls.Error, match="limits"):
            overriding("limit", percent=20)
        with pytest.raises(ls.Error, match="percnt"):
            overriding("limits", percnt=20)

    @pytest.mark.parametrize("cash", [1e13, math.inf, math.nan, -1])
    def test_cash_that_cannot_be_counted(self, cash):
        with pytest.raises(ls.Error, match="cash"):
            play(flat(A), {}, cash=cash)

    def test_equity_that_overflows_during_the_run(self):
        data = ls.Data.from_frame(bars(A, 10, 10, 20))
        with pytest.raises(ls.Error, match="trillion"):
            harness.backtest(data, Script({0: target({A: 1})}), ls.Rules.frictionless(), cash=9e12)

    def test_a_huge_order_is_only_cut_to_the_cash(self):
        bt = play(flat(A), {0: order(A, 10**14)}, free(volume_limit=None))
        assert outcomes(bt) == [(10_000, "partial", "cash")]
