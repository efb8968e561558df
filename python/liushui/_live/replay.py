"""Replays a backtest with a real account put in at its last bar."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from liushui._backtest.rerun import Rerun
from liushui._base.arguments import to_index, to_timestamp
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._base.progress import Show
from liushui._data.selection import Selection


@dataclass(frozen=True)
class Replay:
    plan: core.OrderPlan
    account: core.Account

    def totals(self) -> "pd.Series[float]":
        results = self.account.results()
        return pd.Series(results["total"], to_index(results["date"]))

    def departure(self, totals: "pd.Series[float]") -> pd.Timestamp | None:
        """The first day on which its equity is not that of another run.

        The last rows are left out: they have a real account, or may end in mid-session.
        """
        replayed, other = self.totals().iloc[:-1].align(totals.iloc[:-1], join="inner")
        days = replayed.index[replayed != other]
        return None if days.empty else days[0]


def replay_for_orders(
    rerun: Rerun,
    selection: Selection,
    holdings: list[core.RealHolding],
    cash: float,
    initial_cash: float,
    show: Show | None,
) -> Replay:
    def play(
        held: list[core.RealHolding], money: float, kept: Sequence[int] = (), end: int | None = None
    ) -> Replay:
        planners: list[core.NextSession] = []

        def wrap(strategy: core.Strategy) -> core.NextSession:
            planners.append(core.NextSession(strategy, held, money, list(kept)))
            return planners[0]

        end_date = rerun.spec.end_date if end is None else to_timestamp(end)
        account = rerun.play(selection, show, wrap, cash=initial_cash, end_date=end_date)
        return Replay(planners[0].plan, account)

    def repeating(first: Replay, again: Replay) -> Replay:
        if (day := again.departure(first.totals())) is not None:
            raise unrepeatable(day)
        return again

    replay = play(holdings, cash)
    omitted = {order.lane for order in replay.plan.orders if order.is_by_omission}
    earlier = replay.plan.at_last_target
    if not omitted or earlier is None:
        return replay
    # A target may depend on what is held, as Rotation's `hold` does. So a sale is listed again
    # only if that day's list had it, given the real account.
    then = repeating(replay, play(earlier.holdings, earlier.cash, end=earlier.bar))
    kept = omitted - {order.lane for order in then.plan.orders if order.is_exit}
    return repeating(replay, play(holdings, cash, sorted(kept))) if kept else replay


def unrepeatable(day: pd.Timestamp) -> Error:
    return Error(
        f"From {day:%Y-%m-%d} the replay is not the same as an earlier run on the same bars, so "
        "its orders would not be the backtest's. Keep the strategy's state on self, not in globals "
        "or on its class, and seed its random numbers in on_start. If its code or its tables have "
        "changed, run the backtest again."
    )
