"""`next_orders`: what a strategy would trade in the next session, from a real account."""

import datetime as dt
from typing import Any

import numpy as np
import pandas as pd

from liushui._backtest import Backtest
from liushui._callables import frame_of
from liushui._clock import BEIJING, CLOSE, DAY
from liushui._data import Selection
from liushui._errors import Error
from liushui._holdings import RealAccount, is_code, read_account, refuse_total_costs
from liushui._native import core
from liushui._options import DateLike, seconds_of, to_index, to_timestamp
from liushui._order_list import OrderList, tabulate
from liushui._progress import progress
from liushui._rerun import Rerun
from liushui._symbols import SymbolIndex

_CLOSE = pd.Timedelta(seconds=CLOSE)
# Suspensions do not take a fifth of a market in one bar, but an update that broke off does.
_LEAST_SHARE_TRADED = 0.8


def next_orders(
    backtest: Backtest,
    holdings: Any,
    cash: float | None = None,
    *,
    date: DateLike = None,
    start_date: DateLike = None,
    initial_cash: float | None = None,
    **run_options: Any,
) -> OrderList:
    """The orders that the backtest's strategy places on the latest bar, given a real account.

    `holdings` is a CSV file, a table, or a dict of shares by symbol; `cash` may be in it. The
    strategy is replayed from `start_date` with `initial_cash`, which default to those of the
    backtest's run. `date` stops the bars at an earlier day. `run_options` are `memory_limit`,
    `threads` and `partition_rows`.
    """
    account = read_account(holdings, cash)
    if "end_date" in run_options:
        raise Error("next_orders has no end_date. Give the day of the last bar as date.")
    given = {"start_date": start_date, "cash": initial_cash}
    changes = {name: value for name, value in given.items() if value is not None}
    rerun = Rerun(backtest, run_options | changes | {"end_date": date})
    files = rerun.data._select_files()
    if files.adjust == "hfq":
        raise Error('Back-adjusted prices are not those that trade. Use adjust="bfq" for orders.')
    lanes = _find_lanes(account, SymbolIndex(files.symbols))
    options = rerun.options()
    if account.costs_may_be_totals:
        refuse_total_costs(account, _last_closes(files.dataset, lanes, options.end))
    if rerun.arguments["cash"] is None and "broker" not in vars(rerun.strategy):
        closes = _last_closes(files.dataset, lanes, options.end)
        options.cash = _worth(account, closes) or options.cash
    with progress() as show:
        selection = rerun.select(show)
        plan, replayed = _replay(rerun, selection, account, options, show)
    stale = _staleness(plan, selection, None if date is None else to_timestamp(options.end))
    differences = _differences(plan, account, selection.symbols)
    warnings = [*stale, *_cautions(plan, selection, account, lanes, differences)]
    if backtest._has_run and not changes:
        warnings += _departure(backtest, replayed)
    return OrderList(
        orders=tabulate(plan.orders, selection.symbols),
        date=to_timestamp(plan.last_bar),
        session=_session(plan),
        cash=account.cash,
        equity=plan.equity,
        is_stale=bool(stale),
        differences=differences,
        warnings=warnings + [f"In the replay: {warning}" for warning in replayed.warnings()],
    )


def _find_lanes(account: RealAccount, symbols: SymbolIndex) -> dict[str, int]:
    lanes = {symbol: symbols.find(symbol) for symbol in account.holdings}
    for symbol, lane in lanes.items():
        if lane is None and not is_code(symbol):
            raise Error(f"{account.source}: {symbol!r} is not a symbol. Write it as 600000.SH.")
    return {symbol: lane for symbol, lane in lanes.items() if lane is not None}


def _last_closes(dataset: core.Dataset, lanes: dict[str, int], end: int) -> dict[str, float]:
    """In the yuan that traded, for the symbols that have a bar by the day of `end`."""
    rulebook, found = core.Rulebook(), {}
    for symbol, lane in lanes.items():
        bars = frame_of(core.SymbolFrame(dataset, lane, rulebook))
        bars = bars[seconds_of(bars.index) // DAY <= end // DAY]
        bars = bars.rename(columns=core.standard_field)
        closes = bars["raw_close" if "raw_close" in bars else "close"]
        if (closes > 0).any():
            found[symbol] = float(closes[closes > 0].iloc[-1])
    return found


def _worth(account: RealAccount, closes: dict[str, float]) -> float:
    """A replay with about the account's money can afford about the same holdings."""
    held = (account.holdings[symbol].shares * close for symbol, close in closes.items())
    return round(sum(held, account.cash), 2)


def _replay(
    rerun: Rerun, selection: Selection, account: RealAccount, options: core.Options, show: Any
) -> tuple[core.OrderPlan, core.Account]:
    rows = [
        (lane, account.holdings[symbol].shares, account.holdings[symbol].average_price)
        for symbol, lane in _find_lanes(account, SymbolIndex(selection.symbols)).items()
    ]
    planners: list[core.NextSession] = []

    def wrap(strategy: core.Strategy) -> core.Strategy:
        planners.append(core.NextSession(strategy, rows, account.cash))
        return planners[0]

    replayed = rerun.play(selection, options, show, wrap=wrap)
    return planners[0].plan, replayed


def _departure(backtest: Backtest, replayed: core.Account) -> list[str]:
    """Without the last rows: one has the real account, and the other may end in mid-session."""
    results = replayed.results()
    again = pd.Series(results["total"], to_index(results["date"])).iloc[:-1]
    first, again = backtest._totals().iloc[:-1].align(again, join="inner")
    days = first.index[first != again]
    if days.empty:
        return []
    return [
        f"From {days[0]:%Y-%m-%d} the replay is not the backtest's own run. Unless the data or the "
        "code has changed, the strategy keeps state in globals or on its class, or draws unseeded "
        "random numbers, and these are not the backtest's orders."
    ]


def _now() -> pd.Timestamp:
    return pd.Timestamp(dt.datetime.now(BEIJING).replace(tzinfo=None))


def _session(plan: core.OrderPlan) -> pd.Timestamp:
    return to_timestamp(plan.session * DAY)


def _staleness(plan: core.OrderPlan, selection: Selection, date: pd.Timestamp | None) -> list[str]:
    last, session = to_timestamp(plan.last_bar), _session(plan)
    now = _now()
    if date is not None and date.date() != now.date():
        now = date.normalize() + _CLOSE
    found = []
    if session + _CLOSE <= now:
        found.append(
            f"The bars end on {last:%Y-%m-%d}, and the next session, {session:%Y-%m-%d}, is over. "
            "Update the data."
        )
    closed = last if selection.dataset.bar_minutes else now
    if closed < last.normalize() + _CLOSE:
        found.append(
            f"The bars of {last:%Y-%m-%d} are from before its close. Update the data after 15:00."
        )
    if plan.traded + 1 < _LEAST_SHARE_TRADED * plan.traded_before:
        found.append(
            f"Only {plan.traded} symbols have the last bar, while {plan.traded_before} had the one "
            "before it. If an update broke off, finish it."
        )
    return [f"Stale data: {message}" for message in found]


def _differences(plan: core.OrderPlan, account: RealAccount, symbols: list[str]) -> pd.DataFrame:
    spellings = {core.canonical_symbol(symbol): symbol for symbol in symbols}
    replayed = {core.canonical_symbol(symbols[lane]): shares for lane, shares in plan.replayed}
    held = {symbol: holding.shares for symbol, holding in account.holdings.items()}
    rows = [
        (spellings.get(symbol, symbol), held.get(symbol, 0), replayed.get(symbol, 0))
        for symbol in sorted(held.keys() | replayed.keys())
        if held.get(symbol) != replayed.get(symbol)
    ]
    frame = pd.DataFrame(rows, columns=["symbol", "held", "replayed"])
    return frame.astype({"held": np.int64, "replayed": np.int64})


def _cautions(
    plan: core.OrderPlan,
    selection: Selection,
    account: RealAccount,
    lanes: dict[str, int],
    differences: pd.DataFrame,
) -> list[str]:
    outside = [symbol for symbol in account.holdings if symbol not in lanes]
    unexpected = differences["symbol"][differences["replayed"] == 0]
    missing = differences["symbol"][differences["held"] == 0]
    by_case = {
        "Held but not in the data, so left out of the orders and of equity": outside,
        "Held, but not in the replay": [symbol for symbol in unexpected if symbol not in outside],
        "In the replay, but not held": list(missing),
    }
    cautions = [f"{case}: {', '.join(symbols)}." for case, symbols in by_case.items() if symbols]
    if any(order.is_late for order in plan.orders):
        cautions.append(
            "The backtest fills orders on the bar that decides them. That bar has closed, so "
            "real prices will differ from the ones it assumes."
        )
    if selection.adjust == "qfq":
        cautions.append("Prices are forward-adjusted: they are real only since the last ex-date.")
    if not plan.is_session_known:
        cautions.append(
            f"The trading calendar does not reach {_session(plan):%Y-%m-%d}, which is only the "
            "next weekday. Add the holidays to the 'closures' rule table."
        )
    return cautions
