"""Turns the engine's records into frames and into QKA's shapes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np
import pandas as pd

from liushui._base.arguments import to_index
from liushui._base.native import core

Trade = dict[str, Any]


def to_frame(columns: Mapping[str, Any], symbols: Sequence[str]) -> pd.DataFrame:
    labels = core.labels() | {"symbol": list(symbols)}
    decoded = {
        name: pd.Index(labels[name]).take(values.astype(np.intp)) if name in labels else values
        for name, values in columns.items()
    }
    return pd.DataFrame(decoded | {"date": to_index(columns["date"])})


def read_table(account: core.Account, name: str, symbols: Sequence[str]) -> pd.DataFrame:
    return to_frame(account.fills(0) if name == "fills" else getattr(account, name)(), symbols)


def to_trades(fills: pd.DataFrame) -> list[Trade]:
    """QKA's `trade_history`."""
    trades = []
    names = ("side", "symbol", "quoted_price", "price", "shares", "amount", "commission")
    keys = ("action", "symbol", "price", "exec_price", "size", "amount", "commission")
    columns = (fills[name].tolist() for name in (*names, "stamp_duty", "cash", "date"))
    for *shared, stamp_duty, cash, date in zip(*columns, strict=True):
        trade = dict(zip(keys, shared, strict=True))
        if trade["action"] == "buy":
            trade["total_cost"] = -cash
        else:
            trade |= {"stamp_duty": stamp_duty, "net_proceeds": cash}
        trade["timestamp"] = date
        trades.append(trade)
    return trades


class TradesSoFar(Sequence[Trade]):
    """The start of a list of trades. A copy for each bar would take quadratic memory."""

    def __init__(self, trades: list[Trade], count: int) -> None:
        self._trades = trades
        self._count = count

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Trade: ...
    @overload
    def __getitem__(self, index: slice) -> list[Trade]: ...
    def __getitem__(self, index: int | slice) -> Trade | list[Trade]:
        if isinstance(index, slice):
            return [self._trades[place] for place in range(self._count)[index]]
        return self._trades[range(self._count)[index]]

    def __iter__(self) -> Iterator[Trade]:
        return iter(self._trades[: self._count])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{self._count} trades>"


def to_qka_results(
    results: pd.DataFrame, positions: pd.DataFrame, trades: list[Trade]
) -> pd.DataFrame:
    """QKA's row for each bar, with its holdings and the trades so far."""
    held: dict[pd.Timestamp, dict[str, Any]] = {date: {} for date in results["date"]}
    ordered = positions.sort_values(["date", "sequence"])
    names = ("date", "symbol", "shares", "avg_price", "price", "value")
    for date, symbol, size, average, price, value in zip(
        *(ordered[name].tolist() for name in names), strict=True
    ):
        held[date][symbol] = {
            "size": size,
            "avg_price": average,
            "current_price": price,
            "market_value": value,
            "profit_pct": (price / average - 1) * 100,
        }
    dates = pd.DatetimeIndex(results["date"])
    traded = pd.DatetimeIndex([trade["timestamp"] for trade in trades])
    by_session = bool((dates == dates.normalize()).all())
    counts = (traded.normalize() if by_session else traded).searchsorted(dates, side="right")
    so_far = np.empty(len(dates), object)
    for row, count in enumerate(counts):
        so_far[row] = TradesSoFar(trades, int(count))
    frame = results.set_index("date")[["cash", "value", "total"]].rename_axis(None)
    return frame.assign(
        positions=pd.Series(list(held.values()), frame.index, object), trades=so_far
    )
