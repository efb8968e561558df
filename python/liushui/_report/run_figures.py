"""The series and tables that a run's page shows, worked out from the run's own records."""

import numpy as np
import pandas as pd

from liushui._results.record import RunRecord

_FEES = ["commission", "stamp_duty", "transfer_fee"]
COSTS = [*_FEES, "slippage", "dividend_tax"]


def curves(record: RunRecord) -> pd.DataFrame:
    """Each session's `equity` (1 is the initial cash), `drawdown`, `exposure` and `holdings`.

    A benchmark adds `benchmark`, which joins `equity` where it starts, and `excess`.
    """
    results = record.table("results").set_index("date")
    initial = record.manifest["metrics"]["initial_cash"]
    totals = results["total"]
    held = record.table("positions")["date"].value_counts()
    frame = pd.DataFrame(
        {
            "equity": totals / initial,
            "drawdown": totals / totals.cummax().clip(lower=record.first_peak()) - 1,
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


def costs(record: RunRecord) -> pd.DataFrame:
    """Each session's `COSTS`, yuan `traded` and number of `fills`."""
    fills, events = record.table("fills"), record.table("events")
    taxes = events[events["kind"] == "dividend_tax"]
    paid = fills[_FEES].assign(
        slippage=(fills["price"] - fills["quoted_price"]).abs() * fills["shares"],
        traded=fills["amount"],
        fills=1,
    )
    days = record.table("results")["date"].dt.normalize().drop_duplicates()
    frame = paid.groupby(fills["date"].dt.normalize()).sum().reindex(days, fill_value=0)
    taxed = -taxes["cash"].groupby(taxes["date"].dt.normalize()).sum()
    return frame.assign(dividend_tax=taxed.reindex(days, fill_value=0))


def years(curve: pd.DataFrame, paid: pd.DataFrame) -> pd.DataFrame:
    """Each year's `return`, `drawdown`, `exposure`, `fills`, `costs` and any `benchmark`.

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
            "costs": paid[COSTS].sum(axis=1).groupby(year).sum(),
        }
    )
    if "benchmark" in curve:
        covered = curve["benchmark"].notna().groupby(year).all()
        frame["benchmark"] = (ends["benchmark"] / starts["benchmark"] - 1).where(covered)
    return frame


def last_holdings(record: RunRecord) -> pd.DataFrame:
    """The holdings at the last close, largest first."""
    positions, last = record.table("positions"), record.table("results").iloc[-1]
    held = positions[positions["date"] == last["date"]]
    weighted: pd.DataFrame = held.assign(weight=held["value"] / last["total"])
    return weighted.sort_values("value", ascending=False, kind="stable")


def symbols(record: RunRecord) -> pd.DataFrame:
    """Each symbol's figures, best first. The `profit`s add up to the change in equity."""
    fills, events = record.table("fills"), record.table("events")
    sums = fills.groupby("symbol")[["cash", "amount", *_FEES]].sum()

    def by_symbol(amounts: "pd.Series[float]", symbol: "pd.Series[str]") -> "pd.Series[float]":
        return amounts.groupby(symbol).sum().reindex(sums.index, fill_value=0)

    held = last_holdings(record)
    value = by_symbol(held["value"], held["symbol"])
    income = by_symbol(events["cash"] + events["receivable"], events["symbol"])
    frame = pd.DataFrame(
        {
            "profit": sums["cash"] + income + value,
            "fills": fills["symbol"].value_counts(),
            "traded": sums["amount"],
            "fees": sums[_FEES].sum(axis=1),
            "value": value,
        }
    )
    return frame.sort_values("profit", ascending=False, kind="stable")


def unfilled(record: RunRecord) -> pd.DataFrame:
    """The unfilled `orders` for each reason, commonest first, and how many were `partly` filled."""
    orders = record.table("orders")
    short = orders[orders["status"] != "filled"]
    partly = (short["filled"] > 0).groupby(short["reason"])
    frame = pd.DataFrame({"orders": partly.size(), "partly": partly.sum()})
    return frame.sort_values("orders", ascending=False, kind="stable")
