"""Random orders on random markets, reconciled exactly with an independent account."""

import os
from collections import defaultdict
from functools import cache

import pandas as pd
import pytest

import harness
from random_orders import Replay, Scenario
from reference_rules import exact

# The three named ones have an exit that waits over an ex-date while its holding changes.
SEEDS = sorted({*range(int(os.environ.get("LIUSHUI_REFERENCE_SEEDS", "60"))), 98, 890, 955})

scenario = cache(Scenario)


def run(case, **cut):
    data = case.market.data(**cut)
    return harness.backtest(data, Replay(case.script), case.rules, cash=case.cash)


@cache
def whole_run(seed):
    return run(scenario(seed))


def rows(frame, *names):
    """Plain tuples, the date first, with money as exact decimals."""
    return [
        (day.date(), *(exact(cell) if isinstance(cell, float) else cell for cell in cells))
        for day, *cells in zip(*(frame[name].tolist() for name in ("date", *names)), strict=True)
    ]


def sessions_of(bt):
    held = defaultdict(dict)
    for day, symbol, shares in rows(bt.positions, "symbol", "shares"):
        held[day][symbol] = shares
    figures = rows(bt.results.reset_index(), "cash", "value", "total")
    return [(*row, held[row[0]]) for row in figures]


def fills_of(bt):
    fills = bt.fills
    fills["amount"] = [trade["amount"] for trade in bt.trade_history]
    fees = ("commission", "stamp_duty", "transfer_fee")
    return rows(fills, "symbol", "side", "shares", "amount", *fees)


def events_of(bt):
    return rows(bt.events, "symbol", "kind", "shares", "cash", "receivable")


def orders_of(bt):
    return sorted(rows(bt.orders, "symbol", "side", "shares", "filled", "status", "reason"))


def expected_orders(reference):
    return sorted(
        (o.placed, o.symbol, "buy" if o.buys else "sell", o.shares, o.filled, o.status, o.reason)
        for o in reference.orders
    )


def assert_books_balance(bt, initial_cash):
    changes = [(day, s, n, cash, due) for day, s, _, n, cash, due in events_of(bt)]
    for day, symbol, side, shares, amount, *fees in fills_of(bt):
        sign = 1 if side == "buy" else -1
        changes.append((day, symbol, sign * shares, -sign * amount - sum(fees), 0))
    for day, cash, value, total, held in sessions_of(bt):
        so_far = [change for change in changes if change[0] <= day]
        shares = defaultdict(int)
        for _, symbol, change, _, _ in so_far:
            shares[symbol] += change
        assert cash == exact(initial_cash) + sum(change[3] for change in so_far)
        assert total == cash + value + sum(change[4] for change in so_far)
        assert held == {symbol: count for symbol, count in shares.items() if count}
        assert cash >= 0


@pytest.mark.parametrize("seed", SEEDS)
def test_fills_and_events_account_for_every_yuan_and_share(seed):
    assert_books_balance(whole_run(seed), scenario(seed).cash)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_engine_agrees_with_the_reference(seed):
    case, bt = scenario(seed), whole_run(seed)
    assert fills_of(bt) == case.reference.fills
    assert sessions_of(bt) == case.reference.rows
    assert orders_of(bt) == expected_orders(case.reference)
    assert sorted(events_of(bt)) == sorted(case.reference.events)


def test_the_seeds_reach_every_reason_status_and_event():
    references = [scenario(seed).reference for seed in SEEDS]
    orders = [order for reference in references for order in reference.orders]
    assert {order.reason for order in orders} == {
        *("", "limit_up", "limit_down", "suspended", "t_plus_one", "lot", "cash", "position"),
        *("volume", "price", "not_tradable", "expired", "cancelled"),
    }
    statuses = {"filled", "partial", "refused", "expired", "cancelled"}
    assert {order.status for order in orders} == statuses
    assert {event[2] for reference in references for event in reference.events} == {
        *("dividend", "dividend_declared", "dividend_tax", "bonus_shares", "consolidation"),
        *("rights", "rights_lapsed", "ex_date", "delisted"),
    }
    kinds = {(o.buys, o.limit is None, o.stop is None) for o in orders if o.filled}
    assert len(kinds) == 8


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 5])
def test_cutting_the_data_off_changes_nothing_before_the_cut(seed):
    case = scenario(seed)
    last_day = case.market.days[5 + seed * 7 % 30]
    whole, cut = whole_run(seed), run(case, last_day=last_day)
    assert cut.results.index[-1] == pd.Timestamp(last_day)
    for table in (sessions_of, fills_of, events_of):
        assert table(cut) == [row for row in table(whole) if row[0] <= last_day]
