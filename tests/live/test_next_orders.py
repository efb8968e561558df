"""The order list, against the backtest's own orders and against cases worked by hand."""

import copy

import numpy as np
import pandas as pd
import pytest

import liushui as ls
from liushui._live import next_orders
from order_lists import account_on, plan, rows
from random_orders import Replay, Scenario
from scenario import (
    CHINEXT,
    DAYS,
    ETF,
    SHANGHAI,
    STAR,
    A,
    B,
    C,
    Script,
    action,
    bar,
    bars,
    free,
    listing,
    order,
    target,
)


class TrailingStop(ls.Strategy):
    """Remembers each holding's peak, which only a replay can rebuild."""

    indicators = {"momentum": "close / delay(close, 20) - 1"}  # noqa: RUF012

    def __init__(self):
        self.peaks, self.bars = {}, 0

    def on_bar(self, date):
        self.bars += 1
        if self.bars % 7 == 1:
            self.target(dict.fromkeys(self.get("momentum").dropna().nlargest(8).index, 0.12))
        held = self.broker.positions
        self.peaks = {name: max(self.peaks.get(name, 0), held[name].price) for name in held}
        for symbol, position in held.items():
            if (
                position.price < 0.93 * self.peaks[symbol]
                or position.price > 1.2 * position.avg_price
            ):
                self.order_target(symbol, 0)


def placed_on(bt, day):
    placed = bt.orders[(bt.orders["date"] == day) & (bt.orders["status"] != "cancelled")]
    return sorted(placed[["symbol", "side", "shares"]].itertuples(index=False, name=None))


def new_orders(result):
    return sorted(row[:3] for row in rows(result, "placed") if row[3] == result.date)


@pytest.fixture(scope="module")
def real(market):
    return ls.Data(adjust="bfq", datadir=market / "datadir")


def hard_days(bt, is_st):
    """From all the years: days with each kind of refusal, around ex-dates, and more."""
    orders, sessions = bt.orders, bt.results.index
    symbols = orders["symbol"].astype(str)
    st = is_st.to_numpy()[
        is_st.index.get_indexer(orders["date"]), is_st.columns.get_indexer(symbols)
    ]
    kinds = [own["date"] for _, own in orders.groupby("reason", observed=True)]
    kinds += [orders["date"][chosen] for chosen in (st == 1, symbols.str.startswith("688"))]
    kinds.append(orders["date"][orders["date"].dt.is_month_end])
    assert all(len(days) for days in kinds)
    days = {days.iloc[len(days) * (1 + i % 3) // 4] for i, days in enumerate(kinds)}
    for _, events in bt.events.groupby("kind", observed=True):
        place = sessions.searchsorted(events["date"].iloc[len(events) // 2])
        days.update(sessions[place - 1 : place + 1])
    return sorted(days - {sessions[-1]})


@pytest.fixture(scope="module")
def with_delistings(market, real):
    listed = pd.read_csv(market / "reference" / "stock_list.csv", dtype=str)
    listed = listed[listed["symbol"].isin(real.symbols)]
    return ls.Data(adjust="bfq", datadir=market / "datadir", securities=listed)


@pytest.mark.parametrize(
    ("strategy", "initial_cash", "start"),
    [
        # A replay with other money shows that it is the given account that counts.
        (ls.Rotation("-close / delay(close, 5)", top=30, every=3), 37_000, None),
        (ls.Rotation("-close / delay(close, 60)", top=25, every="month", hold=30), 1e6, None),
        (ls.Signals("close > ts_mean(close, 5)", "close < ts_mean(close, 10)", 30_000), 1e6, None),
        (TrailingStop(), 1e6, "2021-06-01"),
    ],
    ids=["rotation", "monthly rotation", "signals", "python"],
)
def test_on_the_real_panel_it_gives_the_backtests_own_orders(
    with_delistings, strategy, initial_cash, start
):
    real = with_delistings
    unrun = ls.Backtest(real, copy.deepcopy(strategy))
    bt = ls.Backtest(real, strategy).run(1e6, start)
    compared = 0
    for day in hard_days(bt, real.compute("is_st")):
        result = ls.next_orders(
            unrun, *account_on(bt, day), date=day, start_date=start, initial_cash=initial_cash
        )
        expected = placed_on(bt, day)
        assert [row[:2] for row in new_orders(result)] == [row[:2] for row in expected]
        if new_orders(result) != expected:  # the table shows sizes as later ex-dates left them
            expected = placed_on(
                ls.Backtest(real, copy.deepcopy(unrun.strategy)).run(1e6, start, day), day
            )
        assert new_orders(result) == expected
        assert result.equity == pytest.approx(bt.results.loc[day, "total"], abs=1e-6)
        assert result.session == bt.results.index[bt.results.index.get_loc(day) + 1]
        compared += len(result.orders)
    assert compared > 50


def test_random_orders_on_random_markets_are_listed_as_the_backtest_placed_them():
    compared = blocked = 0
    for seed in range(16):
        case = Scenario(seed)
        bt = ls.Backtest(case.market.data(), Replay(case.script), case.rules).run(case.cash)
        unrun = ls.Backtest(bt.data, Replay(case.script), case.rules)
        for day in bt.results.index[seed % 5 : -1 : 5]:
            calls = [call[0] for call in case.script[day.date()]]
            # Those fills are in the day's closing account already.
            if case.rules.fill == "close" or "buy" in calls or "sell" in calls:
                continue
            result = ls.next_orders(unrun, *account_on(bt, day), date=day, initial_cash=case.cash)
            assert result.equity == pytest.approx(bt.results["total"][day], abs=1e-6)
            if result.session != bt.results.index[bt.results.index > day][0]:
                continue  # these markets trade on holidays
            ended = ls.Backtest(bt.data, Replay(case.script), case.rules).run(case.cash, None, day)
            # A listed action restates an order in both, and a bare ratio only in the full run.
            as_placed, as_restated = placed_on(ended, day), placed_on(bt, day)
            assert [row[:2] for row in new_orders(result)] == [row[:2] for row in as_placed]
            assert set(new_orders(result)) <= {*as_placed, *as_restated}, (seed, day)
            compared += len(as_placed)
            for symbol in result.orders.query("reason == 'not_tradable'")["symbol"]:
                assert not ((bt.fills["symbol"] == symbol) & (bt.fills["date"] > day)).any()
                blocked += 1
    assert compared > 40
    assert blocked > 0


def test_real_limit_prices_are_those_that_the_next_session_had(real):
    everything = ls.Rotation("close", top=200)
    hits = 0
    for day in ("2015-07-06", "2015-07-09", "2020-01-23", "2020-08-21"):
        result = ls.next_orders(ls.Backtest(real, everything), {}, 1e8, date=day, start_date=day)
        orders = result.orders.set_index("symbol")
        high, low, preclose = (
            real.compute(name, result.session, result.session).iloc[0][orders.index]
            for name in ("high", "low", "preclose")
        )
        same_basis = preclose == orders["reference_price"]
        assert (high <= orders["up_limit"])[same_basis].all()
        assert (low >= orders["down_limit"])[same_basis].all()
        hits += ((high == orders["up_limit"]) | (low == orders["down_limit"])).sum()
    assert hits > 200


def test_targets_are_sized_on_the_real_account():
    market = [bars(A, 10, 10), bars(B, 20, 20), bars(C, 5, 5)]
    result = plan(market, {1: target({A: 0.5, B: 0.25})}, {"000001": 1000, "sz000004": 250}, 48_750)
    assert result.equity == 60_000
    assert rows(result, "status", "reference_price", "down_limit", "up_limit", "amount") == [
        (C, "sell", 250, "ready", 5, 4.5, 5.5, 1250),
        (A, "buy", 2000, "ready", 10, 9, 11, 20_000),
        (B, "buy", 700, "ready", 20, 18, 22, 14_000),
    ]
    assert (result.date, result.session, result.is_stale) == (DAYS[1], DAYS[2], False)
    assert result.differences.to_numpy().tolist() == [[A, 1000, 0], [C, 250, 0]]


@pytest.mark.parametrize(
    ("symbol", "day", "close", "is_st", "session", "down", "up"),
    [
        (A, "2024-02-08", 1.15, 0, "2024-02-19", 1.04, 1.27),
        (A, "2026-07-02", 4.30, 1, "2026-07-03", 4.09, 4.52),
        (A, "2026-07-03", 4.30, 1, "2026-07-06", 3.87, 4.73),
        (CHINEXT, "2020-08-21", 25.13, 0, "2020-08-24", 20.10, 30.16),
        (ETF, "2024-03-04", 1.005, 0, "2024-03-05", 0.905, 1.106),
    ],
)
def test_limits_follow_the_rules_of_the_next_session(symbol, day, close, is_st, session, down, up):
    result = plan(bars(symbol, close, dates=[day], is_st=is_st), {0: order(symbol, 100)})
    assert result.session == pd.Timestamp(session)
    assert rows(result, "down_limit", "up_limit") == [(symbol, "buy", 100, down, up)]


def test_st_is_known_from_a_suspended_stocks_last_bar_or_from_stored_limits():
    market = [bars(A, 10, 10, 10), bars(B, 10, None, None, is_st=1.0)]
    assert rows(plan(market, {2: order(B, 100)}), "up_limit") == [(B, "buy", 100, 10.5)]
    market = bars(A, 10, 10, is_st=None, up_limit=10.5, down_limit=9.5)
    assert rows(plan(market, {1: order(A, 100)}), "up_limit") == [(A, "buy", 100, 10.5)]


def test_a_new_listing_has_no_limits():
    result = plan(bars(STAR, 50), {0: order(STAR, 201)}, securities=listing(STAR, DAYS[0]))
    assert rows(result, "status") == [(STAR, "buy", 201, "ready")]
    assert result.orders[["down_limit", "up_limit"]].isna().all(axis=None)


def test_a_known_ex_date_restates_shares_and_prices():
    day = ["2017-05-24"]
    actions = action(SHANGHAI, "2017-05-25", cash=0.2, transfer=0.3)
    market = bars(SHANGHAI, 15.47, dates=day)
    bought = plan(market, {0: order(SHANGHAI, 1000, limit=15.47)}, actions=actions)
    assert rows(bought, "limit", "reference_price", "down_limit", "up_limit") == [
        (SHANGHAI, "buy", 1300, 11.75, 11.75, 10.58, 12.93)
    ]
    sold = plan(market, {0: target({})}, {SHANGHAI: 1000}, actions=actions)
    assert rows(sold, "reason", "note") == [
        (SHANGHAI, "sell", 1300, "t_plus_one", "Only 1,000 of these shares can be sold yet.")
    ]


@pytest.mark.parametrize(
    ("last", "step", "holdings", "expected"),
    [
        (10, order(A, 150), {}, ("blocked", "lot")),
        (10, target({A: 0.005}), {}, ("blocked", "lot")),
        (10, order(A, -100), {}, ("blocked", "position")),
        (10, order(A, -300), {A: 200}, ("doubtful", "position")),
        (10, order(A, 100, limit=8.99), {}, ("blocked", "price")),
        (10, order(A, 100, limit=9), {}, ("ready", "")),
        (10, order(A, -100, stop=9.5), {A: 100}, ("ready", "")),
        (10, order(A, 10_100), {}, ("doubtful", "cash")),
        (None, order(A, 100), {}, ("doubtful", "suspended")),
        (11, order(A, 100), {}, ("doubtful", "limit_up")),
        (11, order(A, -100), {A: 100}, ("ready", "")),
        (9, target({}), {A: 100}, ("doubtful", "limit_down")),
    ],
)
def test_what_cannot_be_traded_says_why(last, step, holdings, expected):
    result = plan([bars(A, 10, last), bars(B, 5, 5)], {1: step}, holdings)
    assert [row[3:] for row in rows(result, "status", "reason")] == [expected]
    assert bool(result.orders["note"][0]) == bool(expected[1])


def test_a_stock_that_is_delisted_by_the_next_session_is_blocked():
    result = plan(bars(A, 10), {0: order(A, 100)}, securities=listing(A, delist_date=DAYS[1]))
    assert rows(result, "status", "reason") == [(A, "buy", 100, "blocked", "not_tradable")]


def test_sizes_that_only_lax_rules_allow_are_blocked():
    result = plan(bars(A, 7), {0: target({A: 0.5})}, rules=ls.Rules.frictionless())
    assert rows(result, "status", "reason") == [(A, "buy", 7142, "blocked", "lot")]


def test_sales_pay_for_buys_unless_they_are_suspended():
    steps = {1: target({B: 1})}
    assert list(plan([bars(A, 10, 10), bars(B, 5, 5)], steps, {A: 1000}, 0).orders["reason"]) == [
        "",
        "",
    ]
    suspended = plan([bars(A, 10, None), bars(B, 5, 5)], steps, {A: 1000}, 2000)
    assert list(suspended.orders["reason"]) == ["suspended", "cash"]
    assert list(suspended.orders["feasible"]) == [0, 400]


def test_an_exit_that_has_not_filled_is_listed_for_the_real_shares():
    market, steps = bars(A, 10, 10, 9, 8.1), {0: order(A, 1000), 1: target({})}
    assert rows(plan(market, steps, {A: 730}), "placed") == [(A, "sell", 730, DAYS[1])]
    assert plan(market, steps, {}).orders.empty


def test_only_the_last_decision_of_the_bar_counts():
    result = plan([bars(A, 10), bars(B, 10)], {0: [target({A: 0.5}), target({B: 0.2})]})
    assert rows(result) == [(B, "buy", 2000)]


def test_orders_from_every_callback_are_listed():
    class Everywhere(ls.Strategy):
        def on_session_start(self, date):
            if date == DAYS[2]:
                self.order(B, 300)

        def on_bar(self, date):
            if date == DAYS[0]:
                self.order(A, 100)

        def on_order(self, order):
            if order.side == "buy":
                self.order(A, -self.broker.positions[A].size, stop=9.5, until="filled")

    result = plan([bars(A, 10, 10), bars(B, 5, 5)], Everywhere(), {A: 200})
    assert rows(result, "placed") == [(A, "sell", 200, DAYS[1]), (B, "buy", 300, DAYS[2])]
    assert result.orders["stop"][0] == 9.5


@pytest.mark.parametrize(
    ("step", "rules"),
    [(order(A, 100), free(fill="close")), (lambda self: self.broker.buy(A, 10.0, 100), free())],
)
def test_orders_that_the_backtest_fills_at_once_are_listed_with_a_warning(step, rules):
    result = plan(bars(A, 10, 10), {1: step}, rules=rules)
    assert rows(result) == [(A, "buy", 100)]
    assert any("That bar has closed" in warning for warning in result.warnings)


def test_the_strategy_sees_the_real_cost_or_else_the_replays():
    seen = []
    steps = {0: order(A, 100), 2: lambda self: seen.append(self.broker.positions[A].avg_price)}
    market = bars(A, 10, bar(10.2, 10.5, 10.2, 10.5), 11)
    plan(market, steps, {A: 500})
    data = ls.Data.from_frame(market)
    held = pd.DataFrame({"symbol": [A], "shares": [500], "avg_price": [8.5]})
    ls.next_orders(ls.Backtest(data, Script(steps), free()), held, 5000)
    assert seen == [10.2, 8.5]


def test_a_dividend_on_its_way_counts_in_equity_for_the_real_shares():
    actions = action(A, DAYS[2], cash=1.0, pay_date=DAYS[9])
    result = plan(bars(A, 10, 10, 9), {0: order(A, 1000)}, {A: 300}, 50, actions=actions)
    assert result.equity == 50 + 300 * 9 + 300


def test_a_backtest_that_has_run_lends_its_start_and_its_unused_strategy():
    class Third(ls.Strategy):
        def __init__(self):
            self.seen = []

        def on_bar(self, date):
            self.seen.append(date)
            self.order(A, 100 * len(self.seen))

    data = ls.Data.from_frame(bars(A, *[10] * 6))
    bt = ls.Backtest(data, Third()).run(start_date=DAYS[3], end_date=DAYS[4])
    assert rows(ls.next_orders(bt, {}, 5000)) == [(A, "buy", 300)]
    assert len(bt.strategy.seen) == 2
    with pytest.raises(ls.Error, match="has been through a run"):
        ls.next_orders(ls.Backtest(data, bt.strategy), {}, 5000)
    heavy = Third()
    heavy.model = np.zeros(3)
    with pytest.raises(ls.Error, match="has been through a run"):
        ls.next_orders(ls.Backtest(data, heavy).run(), {}, 5000)


@pytest.mark.parametrize("on_self", [True, False])
def test_a_replay_that_is_not_the_backtests_run_is_refused(on_self):
    class Once(ls.Strategy):
        bought = set()  # noqa: RUF012

        def on_start(self):
            if on_self:
                self.bought = set()

        def on_bar(self, date):
            if A not in self.bought:
                self.bought.add(A)
                self.order(A, 100)

    bt = ls.Backtest(ls.Data.from_frame(bars(A, *[10] * 5)), Once()).run(end_date=DAYS[3])
    if on_self:
        assert ls.next_orders(bt, {A: 300}, 5000).orders.empty
    else:
        with pytest.raises(ls.Error, match=f"From {DAYS[1]:%Y-%m-%d} the replay is not"):
            ls.next_orders(bt, {A: 300}, 5000)


@pytest.mark.parametrize(
    ("now", "is_stale"),
    [
        ("2024-03-08 14:00", True),
        ("2024-03-08 15:30", False),
        ("2024-03-10 20:00", False),
        ("2024-03-11 09:00", False),
        ("2024-03-11 15:00", True),
    ],
)
def test_bars_that_end_on_friday_serve_until_mondays_close(monkeypatch, now, is_stale):
    monkeypatch.setattr(next_orders, "_now", lambda: pd.Timestamp(now))
    result = plan(bars(A, *[10] * 5), {}, date=None)
    assert result.is_stale == is_stale == any("Stale" in text for text in result.warnings)
    assert plan(bars(A, *[10] * 5), {}, date=now[:10]).is_stale == is_stale


def test_bars_are_stale_if_they_end_before_the_date_or_the_close_or_are_half_updated():
    assert plan(bars(A, 10, 10), {}, date=DAYS[2]).is_stale
    market = [bars(f"00000{n}.SZ", 10, 10 if n < 4 else None) for n in range(1, 10)]
    assert "6 files lack" in plan(market, {}).warnings[0]
    times = ["2024-03-04 14:55", "2024-03-04 15:00", "2024-03-05 09:35"]
    assert plan(bars(A, 10, 10, 10, dates=times), {}, period="5m").is_stale
    assert not plan(bars(A, 10, 10, dates=times), {}, period="5m").is_stale


def test_holdings_outside_the_data_are_named_and_those_without_a_price_refused():
    result = plan(bars(A, 10), {}, {"113050": 10, "00700": 100, "SHRQ88": 1})
    assert result.equity == 100_000
    assert "113050.SH, 00700.HK, SHRQ88" in result.warnings[0]
    with pytest.raises(ls.Error, match=r"000002\.SZ is held, but has no price"):
        plan([bars(A, 10, 10), bars(B, None, 5)], {}, {B: 100}, date=DAYS[0])


def test_back_adjusted_prices_are_refused():
    with pytest.raises(ls.Error, match="not those that trade"):
        plan(bars(A, 10), {}, adjust="hfq")
