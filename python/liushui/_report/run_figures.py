"""The series and tables that a run's page shows, worked out from the run's own records."""

import numpy as np
import pandas as pd

from liushui._results.record import RunRecord

COSTS = ("commission", "stamp_duty", "transfer_fee", "slippage", "dividend_tax")


def curves(outcome: RunRecord) -> pd.DataFrame:
    """By session: `equity` (1 is the initial cash), `drawdown`, `exposure`, `holdings`.

    With a benchmark also `benchmark`, which joins `equity` where it starts, and `excess`.
    """
    results = outcome.table("results").set_index("date")
    initial = outcome.manifest["metrics"]["initial_cash"]
    totals = results["total"]
    held = outcome.table("positions")["date"].value_counts()
    frame = pd.DataFrame(
        {
            "equity": totals / initial,
            "drawdown": totals / totals.cummax().clip(lower=outcome.first_peak()) - 1,
            "exposure": results["value"] / totals,
            "holdings": held.reindex(totals.index, fill_value=0),
        }
    )
    if "benchmark" in results and results["benchmark"].notna().any():
        start = int(results["benchmark"].notna().to_numpy().argmax())
        base = frame["equity"].iloc[start] if start else 1.0
        frame["benchmark"] = base * results["benchmark"] / results["benchmark"].iloc[start]
        frame["excess"] = (frame["equity"] - frame["benchmark"]) / base
    # liushui.qka keeps a row for each minute bar.
    by_session = frame.groupby(pd.DatetimeIndex(frame.index).normalize())
    return by_session.last().assign(drawdown=by_session["drawdown"].min())


def costs(outcome: RunRecord) -> pd.DataFrame:
    """By session: each of `COSTS`, the yuan `traded`, and the number of `fills`."""
    fills, events = outcome.table("fills"), outcome.table("events")
    taxes = events[events["kind"] == "dividend_tax"]
    paid = fills[list(COSTS[:3])].assign(
        slippage=(fills["price"] - fills["quoted_price"]).abs() * fills["shares"],
        traded=fills["amount"],
        fills=1,
    )
    days = outcome.table("results")["date"].dt.normalize().drop_duplicates()
    frame = paid.groupby(fills["date"].dt.normalize()).sum().reindex(days, fill_value=0)
    taxed = -taxes["cash"].groupby(taxes["date"].dt.normalize()).sum()
    return frame.assign(dividend_tax=taxed.reindex(days, fill_value=0))


def monthly_turnover(traded: "pd.Series[float]", totals: "pd.Series[float]") -> "pd.Series[float]":
    """Half of the yuan bought and sold, over the month's mean equity."""
    return traded.resample("MS").sum() / 2 / totals.resample("MS").mean()


def years(curve: pd.DataFrame, paid: pd.DataFrame) -> pd.DataFrame:
    """By year: `return`, `drawdown`, `exposure`, `fills`, `costs`, and `benchmark` if there is one.

    Each year starts from the last close of the year before.
    """
    year = pd.DatetimeIndex(curve.index).year
    ends = curve.groupby(year).tail(1).set_axis(year.unique())
    starts = ends.shift()
    starts.iloc[0] = 1.0
    peaks = np.maximum(curve["equity"].groupby(year).cummax(), starts["equity"][year].to_numpy())
    frame = pd.DataFrame(
        {
            "return": ends["equity"] / starts["equity"] - 1,
            "drawdown": (curve["equity"] / peaks - 1).groupby(year).min(),
            "exposure": curve["exposure"].groupby(year).mean(),
            "fills": paid["fills"].groupby(year).sum(),
            "costs": paid[list(COSTS)].sum(axis=1).groupby(year).sum(),
        }
    )
    if "benchmark" in curve:
        covered = curve["benchmark"].notna().groupby(year).all()
        frame["benchmark"] = (ends["benchmark"] / starts["benchmark"] - 1).where(covered)
    return frame


def last_holdings(outcome: RunRecord) -> pd.DataFrame:
    """At the last close, largest first."""
    positions, last = outcome.table("positions"), outcome.table("results").iloc[-1]
    held = positions[positions["date"] == last["date"]]
    weighted: pd.DataFrame = held.assign(weight=held["value"] / last["total"])
    return weighted.sort_values("value", ascending=False, kind="stable")


def symbols(outcome: RunRecord) -> pd.DataFrame:
    """By symbol, best first. The `profit`s add up to the change in equity."""
    fills, events = outcome.table("fills"), outcome.table("events")
    sums = fills.groupby("symbol")[["cash", "amount", *COSTS[:3]]].sum()

    def of_each(amounts: "pd.Series[float]", symbol: "pd.Series[str]") -> "pd.Series[float]":
        return amounts.groupby(symbol).sum().reindex(sums.index, fill_value=0)

    held = last_holdings(outcome)
    value = of_each(held["value"], held["symbol"])
    other = of_each(events["cash"] + events["receivable"], events["symbol"])
    frame = pd.DataFrame(
        {
            "profit": sums["cash"] + other + value,
            "fills": fills["symbol"].value_counts(),
            "traded": sums["amount"],
            "fees": sums[list(COSTS[:3])].sum(axis=1),
            "value": value,
        }
    )
    return frame.sort_values("profit", ascending=False, kind="stable")


def unfilled(outcome: RunRecord) -> pd.DataFrame:
    """By reason, commonest first: `orders`, and how many of them were `partly` filled."""
    orders = outcome.table("orders")
    short = orders[orders["status"] != "filled"]
    partly = (short["filled"] > 0).groupby(short["reason"])
    frame = pd.DataFrame({"orders": partly.size(), "partly": partly.sum()})
    return frame.sort_values("orders", ascending=False, kind="stable")
