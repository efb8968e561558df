"""How orders become fills, as docs/reference/trading.md describes."""

import pytest

import liushui as ls
from scenario import (
    BEIJING,
    CANCELLED,
    DAYS,
    ETF,
    EXPIRED,
    HOURS,
    STAR,
    WIDE,
    A,
    B,
    C,
    Script,
    bar,
    bars,
    buy_now,
    cancel,
    fill_price,
    filled,
    fills,
    flat,
    free,
    order,
    order_target,
    outcomes,
    play,
    refused,
    sell_now,
    warned,
)


class TestTiming:
    @pytest.mark.parametrize(
        ("fill", "number", "price"),
        [
            ("close", 0, 9.9),
            ("next_open", 1, 10),
            ("next_close", 1, 10.2),
            ("next_vwap", 1, 10.123),
        ],
    )
    def test_a_market_order_fills_at_the_price_that_fill_names(self, fill, number, price):
        market = bars(A, 9.9, WIDE, volume=1e6, amount=10_123_000.0)
        assert fills(play(market, {0: order(A, 100)}, free(fill=fill))) == [(number, A, 100, price)]

    @pytest.mark.parametrize("fill", ["close", "next_close", "next_vwap"])
    def test_priced_orders_wait_for_the_next_open_whatever_fill_says(self, fill):
        market = bars(A, 9.9, WIDE, volume=1e6, amount=10_123_000.0)
        steps = {0: [order(A, 100, limit=10.4), order(A, 200, stop=9.8)]}
        assert fills(play(market, steps, free(fill=fill))) == [(1, A, 100, 10), (1, A, 200, 10)]

    def test_the_limit_is_judged_at_the_price_of_the_fill(self):
        market = bars(A, 10, bar(10, 11, 10, 11))
        assert outcomes(play(market, {0: order(A, 100)})) == [filled(100)]
        late = play(market, {0: order(A, 100)}, free(fill="next_close"))
        assert outcomes(late) == [refused("limit_up")]

    def test_next_vwap_needs_raw_prices(self):
        with pytest.raises(ls.Error, match="next_vwap"):
            play(flat(A, amount=1e10), {0: order(A, 100)}, free(fill="next_vwap"), adjust="qfq")

    def test_an_order_lives_for_one_session_unless_until_filled(self):
        market = [bars(A, 10, None, 10), *flat(B)]
        bt = play(market, {0: [order(A, 100), order(A, 200, until="filled")]})
        assert outcomes(bt) == [refused("suspended"), filled(200)]
        assert fills(bt) == [(2, A, 200, 10)]
        assert list(bt.orders["date"]) == [DAYS[0]] * 2

    @pytest.mark.parametrize("no_trade", [{"volume": 0}, {"tradestatus": 0}])
    def test_a_filler_row_is_a_suspension(self, no_trade):
        market = [bars(A, 10, bar(10, **no_trade), tradestatus=1), *flat(B)]
        bt = play(market, {0: order(A, 100), 1: buy_now(A, 10, 100)})
        assert outcomes(bt) == [refused("suspended")] * 2

    def test_the_end_of_the_run_expires_what_is_left(self):
        bt = play(flat(A), {0: order(A, 100, limit=9.5, until="filled"), 3: order(A, 100)})
        assert outcomes(bt) == [EXPIRED] * 2

    def test_on_minute_bars_an_order_is_tried_until_its_session_ends(self):
        market = bars(A, *[10] * 12, dates=HOURS, volume=400)
        bt = play(market, {1: order(A, 1000), 3: order(A, 1000)}, period="60m")
        assert fills(bt) == [(number, A, 100, 10) for number in (2, 3, 4, 5, 6, 7)]
        assert outcomes(bt) == [(200, "partial", "volume"), (400, "partial", "volume")]
        assert list(bt.results.index) == list(DAYS[:3])

    def test_on_minute_bars_limits_follow_the_last_sessions_close(self):
        market = bars(A, 10, 10, 10, 10, 10.6, 11, 11, 10.9, dates=HOURS)
        bt = play(market, {4: order(A, 100)}, period="60m")
        assert fills(bt) == [(7, A, 100, 10.9)]

    def test_the_hooks_of_one_bar_come_in_order(self):
        class Logs(ls.Strategy):
            def on_start(self):
                self.log = []

            def on_session_start(self, date):
                self.log.append(("start", [p.sellable for p in self.broker.positions.values()]))

            def on_order(self, order):
                self.log.append((order.status, order.filled, order.reason))

            def on_bar(self, date):
                self.log.append("bar")
                if date == DAYS[0]:
                    self.order(A, 200, until="filled")
                    self.order(A, 100, limit=9.5)

        assert play(flat(A, count=3, volume=400), Logs()).strategy.log == [
            ("start", []),
            "bar",
            ("start", []),
            ("open", 100, "volume"),
            ("expired", 0, "expired"),
            "bar",
            ("start", [100]),
            ("filled", 200, ""),
            "bar",
        ]

    def test_an_order_before_the_session_fills_at_its_open(self):
        class Early(Script):
            def on_session_start(self, date):
                if date == DAYS[1]:
                    self.order(A, 100)

        assert fills(play(bars(A, 9.9, WIDE, 10), Early({}))) == [(1, A, 100, 10)]

    def test_an_order_from_on_order_waits_for_the_next_bar(self):
        class Bracket(Script):
            def on_order(self, order):
                if order.side == "buy":
                    self.order(A, -order.filled, limit=10.3)

        bt = play(bars(A, 10, WIDE, WIDE), Bracket({0: order(A, 100)}), free(t_plus_one=False))
        assert fills(bt) == [(1, A, 100, 10), (2, A, -100, 10.3)]


class TestKinds:
    @pytest.mark.parametrize(
        ("shares", "limit", "price"),
        [
            (100, 10.3, 10),
            (100, 10, 10),
            (100, 9.51, 9.51),
            (100, 9.5, None),
            (-100, 9.7, 10),
            (-100, 10, 10),
            (-100, 10.49, 10.49),
            (-100, 10.5, None),
        ],
    )
    def test_a_limit_fills_at_the_open_or_once_traded_through(self, shares, limit, price):
        assert fill_price(WIDE, shares, limit=limit) == price

    @pytest.mark.parametrize(
        ("shares", "stop", "price"),
        [
            (100, 9.8, 10),
            (100, 10.5, 10.5),
            (100, 10.51, None),
            (-100, 10.2, 10),
            (-100, 9.5, 9.5),
            (-100, 9.49, None),
        ],
    )
    def test_a_stop_fills_on_a_touch_at_the_worse_of_open_and_stop(self, shares, stop, price):
        assert fill_price(WIDE, shares, stop=stop) == price

    @pytest.mark.parametrize(
        ("shares", "stop", "limit", "price"),
        [
            (100, 10.3, 10.4, 10.3),
            (100, 10.6, 10.7, None),
            (100, 9.7, 9.8, 9.8),  # triggered at the open, so the low came later
            (100, 10.4, 10.1, None),  # the low may have come first, and the close is above
            (100, 10.4, 10.2, None),
            (100, 10.4, 10.3, 10.3),
            (-100, 9.7, 9.6, 9.7),
            (-100, 10.4, 10.3, 10.3),
            (-100, 9.6, 10.3, None),
            (-100, 9.6, 10.1, 10.1),
        ],
    )
    def test_a_stop_limit(self, shares, stop, limit, price):
        assert fill_price(WIDE, shares, stop=stop, limit=limit) == price

    @pytest.mark.parametrize(
        ("shares", "prices", "price"),
        [
            (100, {"limit": 9.809}, 9.8),
            (-100, {"limit": 10.201}, 10.21),
            (100, {"stop": 10.201}, 10.21),
            (-100, {"stop": 9.809}, 9.8),
            (100, {"limit": 9.7 + 0.1}, 9.8),  # a hair under 9.8 as a double
        ],
    )
    def test_a_price_off_the_tick_moves_to_one_no_easier_to_fill(self, shares, prices, price):
        assert fill_price(WIDE, shares, **prices) == price

    def test_without_price_limits_a_price_stays_off_the_tick(self):
        assert fill_price(WIDE, 100, free(price_limits=False), limit=9.809) == 9.809

    def test_a_triggered_stop_is_a_market_order_from_then_on(self):
        steps = {0: buy_now(A, 10, 100), 1: order(A, -100, stop=9.2, until="filled")}
        bt = play(bars(A, 10, 10, 9, bar(9.5, 9.8, 9.4, 9.7)), steps, free(fill="next_close"))
        assert fills(bt)[1:] == [(3, A, -100, 9.5)]

    def test_a_triggered_stop_limit_is_a_limit_order_from_then_on(self):
        steps = {0: order(A, 100, stop=10.4, limit=10.1, until="filled")}
        assert fills(play(bars(A, 10, WIDE, 10.05), steps)) == [(2, A, 100, 10.05)]

    @pytest.mark.parametrize("limit", [11.01, 8.99])
    def test_a_limit_outside_the_days_limits_is_refused(self, limit):
        assert outcomes(play(flat(A), {0: order(A, 100, limit=limit)})) == [refused("price")]

    def test_a_lasting_limit_waits_until_the_days_limits_reach_it(self):
        market = bars(A, 10, 9.3, bar(9, 9, 8.4, 8.6))
        bt = play(market, {0: order(A, 100, limit=8.5, until="filled")})
        assert fills(bt) == [(2, A, 100, 8.5)]


class TestBroker:
    def test_it_fills_at_once_and_says_whether_it_did(self):
        steps = {1: [buy_now(A, 10.2, 100), buy_now(A, 10.51, 100), sell_now(A, 10.2, 100)]}
        bt = play(bars(A, 10, WIDE), steps, free(named_prices=True))
        assert bt.strategy.returned == [True, False, False]
        assert outcomes(bt) == [filled(100), refused("price"), refused("t_plus_one")]
        assert not warned(bt, "other than the close")

    @pytest.mark.parametrize("price", [9.5, 10.5])
    def test_a_price_other_than_the_close_is_counted(self, price):
        bt = play(bars(A, 10, WIDE), {1: buy_now(A, price, 100)}, free(named_prices=True))
        assert fills(bt) == [(1, A, 100, price)]
        assert warned(bt, "other than the close")

    @pytest.mark.parametrize("step", [buy_now, sell_now])
    @pytest.mark.parametrize("rules", [ls.Rules(), ls.Rules.frictionless()])
    def test_by_default_a_price_other_than_the_latest_raises(self, step, rules):
        with pytest.raises(ls.Error, match=rf"names 10 for {A}.*is 10\.2.*named_prices=True"):
            play(bars(A, 10, WIDE), {0: buy_now(A, 10, 100), 1: step(A, 10, 100)}, rules)

    def test_it_fills_wholly_or_not_at_all(self):
        steps = {
            0: [buy_now(A, 10, 1100), buy_now(A, 10, 600), buy_now(A, 10, 500)],
            1: sell_now(A, 10, 600),
        }
        bt = play(flat(A, volume=4000), steps, cash=5000)
        assert [status for _, status, _ in outcomes(bt)] == ["refused"] * 2 + ["filled", "refused"]
        assert outcomes(bt)[1::2] == [refused("cash"), refused("position")]
        assert outcomes(play(flat(A, volume=4000), {0: buy_now(A, 10, 1100)})) == [
            refused("volume")
        ]

    def test_a_position_shows_its_figures(self):
        bt = play(
            bars(A, 10, 10, bar(10.6, 10.8, 10.6, 10.8)), {0: order(A, 200), 1: order(A, 100)}
        )
        assert bt.strategy.held[2] == {
            A: {
                "size": 300,
                "sellable": 200,
                "avg_price": pytest.approx(10.2),
                "price": 10.8,
                "weight": pytest.approx(3240 / 100_180),
                "opened": DAYS[1],
            }
        }


class TestCancel:
    def test_cancelling_most_of_many_orders_leaves_the_rest_in_their_turn(self):
        symbols = [A, B, A] * 20
        placed = [order(symbol, 100 * number) for number, symbol in enumerate(symbols, 1)]
        cancelled = [number * 7 % 60 for number in range(50)]
        steps = [*placed, order_target(A, 0.5), *map(cancel, cancelled * 2), order_target(A, 0)]
        bt = play(flat(A, B), {0: steps}, cash=1e7)
        kept = sorted(set(range(60)) - set(cancelled))
        assert fills(bt) == [(1, symbols[number], 100 * (number + 1), 10) for number in kept]
        assert outcomes(bt).count(CANCELLED) == 51

    def test_a_cancelled_order_does_not_fill(self):
        assert outcomes(play(flat(A), {0: [order(A, 100), cancel(0)]})) == [CANCELLED]

    def test_a_waiting_order_can_be_cancelled(self):
        steps = {0: order(A, 100, until="filled"), 1: cancel(0)}
        assert outcomes(play(bars(A, 10, 11, 11), steps)) == [CANCELLED]

    def test_cancelling_keeps_what_has_filled(self):
        steps = {0: order(A, 300, until="filled"), 1: cancel(0)}
        assert outcomes(play(flat(A, volume=400), steps)) == [(100, "partial", "cancelled")]

    def test_cancelling_an_ended_order_does_nothing(self):
        assert outcomes(play(flat(A), {0: order(A, 100), 1: cancel(0)})) == [filled(100)]

    def test_a_handle_follows_its_order(self):
        def status(s):
            return s.returned[0].status, s.returned[0].filled

        steps = {0: [order(A, 200, until="filled"), status], 1: status, 2: status}
        bt = play(flat(A, volume=400), steps)
        assert bt.strategy.returned[1:] == [("open", 0), ("open", 100), ("filled", 200)]


class TestCuts:
    @pytest.mark.parametrize(
        ("symbol", "shares", "outcome"),
        [
            (A, 150, refused("lot")),
            (A, 50, refused("lot")),
            (ETF, 150, refused("lot")),
            (STAR, 199, refused("lot")),
            (STAR, 201, filled(201)),
            (BEIJING, 99, refused("lot")),
            (BEIJING, 101, filled(101)),
        ],
    )
    def test_an_explicit_order_must_be_of_a_legal_size(self, symbol, shares, outcome):
        assert outcomes(play(flat(symbol), {0: order(symbol, shares, until="filled")})) == [outcome]

    def test_lots_can_be_switched_off(self):
        assert outcomes(play(flat(A), {0: order(A, 7)}, free(lots=False))) == [filled(7)]

    def test_a_sale_sells_what_there_is(self):
        steps = {0: [order(A, -100), order(A, 200)], 1: order(A, -500, until="filled")}
        bt = play(flat(A), steps)
        assert outcomes(bt) == [refused("position"), filled(200), (200, "partial", "position")]

    def test_the_checks_run_in_order(self):
        market = [bars(A, 10, None), bars(B, 10, bar(11, volume=1))]
        steps = {0: [order(A, -150), order(A, 150), order(A, 100), order(B, 100)]}
        reasons = ["position", "lot", "suspended", "limit_up"]
        assert outcomes(play(market, steps, cash=1)) == [refused(reason) for reason in reasons]

    def test_earlier_shares_stay_sellable_on_the_day_of_another_buy(self):
        market = bars(A, *[10] * 8, dates=HOURS)
        bt = play(market, {0: order(A, 200), 3: order(A, 300), 4: order(A, -500)}, period="60m")
        assert outcomes(bt)[2] == (200, "partial", "t_plus_one")

    def test_t_plus_one_is_checked_at_the_fill(self):
        market = bars(A, *[10] * 8, dates=HOURS)
        steps = {0: order(A, 100), 1: order(A, -100, until="filled")}
        assert fills(play(market, steps, period="60m"))[1] == (4, A, -100, 10)
        assert fills(play(market, steps, free(t_plus_one=False), period="60m"))[1][0] == 2

    def test_all_fills_of_a_bar_share_its_cap(self):
        steps = {0: order(A, 300), 1: [order(A, -300), order(A, 500), order(A, 100)]}
        bt = play(flat(A, volume=2399), {**steps, 2: buy_now(A, 10, 100)})
        assert outcomes(bt)[1:] == [
            filled(300),
            (200, "partial", "volume"),
            refused("volume"),
            refused("volume"),
        ]

    def test_the_cap_can_be_lifted(self):
        bt = play(flat(A, volume=1), {0: order(A, 1000)}, free(volume_limit=None))
        assert outcomes(bt) == [filled(1000)]

    def test_a_buy_is_cut_to_the_cash_with_its_fees(self):
        rules = free(min_commission=5)
        assert outcomes(play(flat(A), {0: order(A, 300)}, rules, cash=3005)) == [filled(300)]
        short = play(flat(A), {0: order(A, 300)}, rules, cash=3004.99)
        assert outcomes(short) == [(200, "partial", "cash")]

    def test_only_a_lasting_buy_waits_for_cash(self):
        steps = {
            0: [order(A, 100), order(B, 100), order(C, 100, until="filled")],
            1: order(A, -100),
        }
        bt = play(flat(A, B, C), steps, cash=1000)
        assert outcomes(bt) == [filled(100), refused("cash"), filled(100), filled(100)]

    def test_a_sale_may_not_overdraw_the_account(self):
        steps = {0: order(A, 100), 1: order(A, -100)}
        bt = play(bars(A, 0.04, 0.04, 0.04), steps, free(min_commission=5), cash=9.99)
        assert outcomes(bt) == [filled(100), refused("cash")]
