"""Hands users' tables of listings, corporate actions and sessions to the engine to be checked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from liushui._base.native import core
from liushui._tabular.user_table import TableLike, UserTable, read_table

AMOUNTS = tuple(core.amount_columns())
ACTION_COLUMNS = tuple(core.action_columns())
DATE_COLUMNS = ("ex_date", "record_date", "pay_date", "list_date", "delist_date")


class Listing(NamedTuple):
    listed: int | None = None
    delisted: int | None = None
    name: str = ""


class Actions(NamedTuple):
    rows: NDArray[np.float64]
    """Each row has a symbol's place, the ex, record and pay dates, and the `AMOUNTS`, which are NaN
    if none is on record. The rows are sorted by place and ex-date."""
    days: list[int]
    """Every ex-date in the table, ascending."""


def read_listings(securities: TableLike) -> dict[str, Listing]:
    """The listings by symbol. A company that changed its code has one listing, under both."""
    table = read_table(securities, "securities", core.listing_columns())
    return {row[0]: Listing(*row[1:]) for row in core.read_listings(_by_column(table))}


def read_actions(actions: TableLike, symbols: Sequence[str]) -> Actions:
    """The actions of `symbols`, which are of different companies. Rows may be under either code."""
    table = read_table(actions, "actions", ACTION_COLUMNS)
    return Actions(*core.read_actions(_by_column(table), symbols))


def read_sessions(calendar: TableLike) -> list[int]:
    return core.read_sessions(_by_column(read_table(calendar, "calendar", ["date"])))


def actions_by_symbol(actions: TableLike, symbols: Sequence[str]) -> dict[str, Actions]:
    """Each symbol's actions, as if it had been read alone. Two symbols may be one company."""
    companies = list(dict.fromkeys(map(core.company_of, symbols)))
    rows, days = read_actions(actions, companies)
    starts = np.searchsorted(rows[:, 0], np.arange(1, len(companies)))
    rows[:, 0] = 0
    found = dict(zip(companies, np.split(rows, starts), strict=False))
    return {symbol: Actions(found[core.company_of(symbol)], days) for symbol in symbols}


def _by_column(table: UserTable) -> core.ReferenceTable:
    def select(rows: NDArray[np.uint64]) -> core.ReferenceTable:
        return _by_column(table.where(np.isin(np.arange(len(table)), rows)))

    readers = table.symbols, table.texts, table.numbers, table.days
    return core.ReferenceTable(table.name, list(table.frame.columns), len(table), *readers, select)
