"""Listings, corporate actions and the trading calendar."""

import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from liushui._base.codes import codes_of, company_of
from liushui._base.errors import Error, suggest
from liushui._base.native import core
from liushui._datadir.layout import is_made_up
from liushui._tabular.user_table import TableLike, UserTable, read_table

AMOUNTS = ("cash", "bonus", "transfer", "rights", "rights_price")
ACTION_COLUMNS = ("symbol", "ex_date", *AMOUNTS, "record_date", "pay_date")
DATE_COLUMNS = ("ex_date", "record_date", "pay_date", "list_date", "delist_date")
_SECURITY_COLUMNS = ("symbol", "list_date", "delist_date")
_NEAR_A_CHANGE = 30  # days


class Listing(NamedTuple):
    listed: int | None = None
    delisted: int | None = None
    name: str = ""


def read_listings(securities: TableLike) -> dict[str, Listing]:
    """A company that changed its code has one listing, under both."""
    table = read_table(securities, "securities", _SECURITY_COLUMNS)
    table.require("symbol")
    if "delist_date" not in table:
        table.require("list_date")
    _refuse_near_misses(table, _SECURITY_COLUMNS)
    listed, delisted = table.days("list_date"), table.days("delist_date")
    _refuse_rows(table, delisted < listed, "is delisted before it is listed")
    listings: dict[str, Listing] = {}
    names = table.texts("name") if "name" in table else [""] * len(table)
    for symbol, first, last, name in zip(table.symbols(), listed, delisted, names, strict=True):
        listing = Listing(_day_or_none(first), _day_or_none(last), name)
        if listings.setdefault(symbol, listing)[:2] != listing[:2]:
            raise Error(f"{table.name} has two different rows for {symbol}. Keep one.")
    for change in filter(None, map(core.find_code_change, list(listings))):
        if (former := listings.get(change.former)) is not listings.get(change.current):
            whole = _across(change.day, former, listings.get(change.current))
            listings[change.former] = listings[change.current] = whole
    return listings


def _across(change: int, former: Listing | None, current: Listing | None) -> Listing:
    """Some vendors delist the former code, and list the current one, on the day of the change."""
    before, after = former or Listing(), current or Listing()
    listed = [day for day in (before.listed, after.listed) if day is not None]
    first = min((day for day in listed if abs(day - change) > _NEAR_A_CHANGE), default=None)
    is_true_end = before.delisted is not None and before.delisted > change + _NEAR_A_CHANGE
    last = before.delisted if current is None and is_true_end else after.delisted
    return Listing(first, last, after.name or before.name)


class Actions(NamedTuple):
    rows: NDArray[np.float64]
    """Those of the symbols asked for, as `Dataset.set_actions` takes them."""
    days: list[int]
    """Every ex-date in the table, ascending."""


def read_actions(actions: TableLike, symbols: Sequence[str]) -> Actions:
    """`symbols` are canonical, and of different companies. Rows may be under either code."""
    table = read_table(actions, "actions", ACTION_COLUMNS)
    table.require("symbol", "ex_date")
    _refuse_near_misses(table, ACTION_COLUMNS)
    if not any(column in table for column in AMOUNTS):
        raise Error(f"{table.name} has none of the per-share columns {', '.join(AMOUNTS)}.")
    place_of = {code: place for place, symbol in enumerate(symbols) for code in codes_of(symbol)}
    places = np.array([place_of.get(symbol, -1) for symbol in table.symbols()], np.int64)
    days = np.unique(table.days("ex_date"))
    table = table.where(places >= 0)
    rows = np.column_stack([places[places >= 0], *_action_dates(table), *_action_amounts(table)])
    formers = {code for symbol in symbols for code in codes_of(symbol)[1:]}
    is_former = np.array([symbol in formers for symbol in table.symbols()], bool)
    keys = np.column_stack([rows[:, :2], is_former])
    order = np.lexsort(keys.T[::-1])
    repeats = np.zeros(len(rows), bool)
    repeats[order[1:]] = (np.diff(keys[order], axis=0) == 0).all(axis=1)
    _refuse_rows(table, repeats, "repeats an ex-date. Drop the copy, or add the two into one row")
    # Of an ex-date under both codes, the current one's row counts, unless it has no amounts.
    order = np.lexsort((is_former, np.isnan(rows[:, -1]), rows[:, 1], rows[:, 0]))
    order = order[(np.diff(rows[order, :2], axis=0, prepend=-1) != 0).any(axis=1)]
    return Actions(rows[order].astype(np.float64), days[~np.isnan(days)].astype(int).tolist())


def read_sessions(calendar: TableLike) -> list[int]:
    table = read_table(calendar, "calendar", ["date"])
    table.require("date")
    days = table.days("date")
    is_open = ~np.isnan(days)
    for flag in ("is_open", "is_trading_day"):
        is_open &= table.numbers(flag) != 0
    return sorted({int(day) for day in days[is_open]})


def stored_table(datadir: Path, name: str, source: str = "") -> Path | None:
    """The one for bars of `source`. Made-up bars have none: the tables are of real companies."""
    if is_made_up(source):
        return None
    path = datadir / "reference" / f"{name}.parquet"
    try:  # is_file() would take a failing disk for no table, and so leave dividends out
        return path if stat.S_ISREG(path.stat().st_mode) else None
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.") from error


def known_sessions(calendar: TableLike = None) -> NDArray[np.int64]:
    """The days of `calendar`, and before and after it those of the built-in one."""
    rows = core.builtin_tables()["closures"].split()[1:]
    closures = np.array([row.split(",") for row in rows], "datetime64[D]")
    years = closures[:, 1].astype("datetime64[Y]")
    days = np.arange(years.min(), years.max() + np.timedelta64(1, "Y"), dtype="datetime64[D]")
    closed = [day for first, last in closures.astype(np.int64) for day in range(first, last + 1)]
    built_in = np.setdiff1d(days[np.is_busday(days)].astype(np.int64), closed)
    own = [] if calendar is None else read_sessions(calendar)
    return (
        np.union1d(built_in[(built_in < own[0]) | (built_in > own[-1])], own) if own else built_in
    )


def sessions_between(known: NDArray[np.int64], first: int, last: int) -> NDArray[np.int64]:
    """Beyond what is known every weekday counts, as in the engine."""
    days = np.arange(first, last + 1)
    unknown = (days < known[0]) | (days > known[-1])
    return days[np.where(unknown, np.is_busday(days.astype("datetime64[D]")), np.isin(days, known))]


def ex_price(price: float, actions: NDArray[np.float64]) -> float:
    """What is left of `price` after rows of `read_actions`, before rounding to the tick."""
    for cash, bonus, transfer, rights, rights_price in actions[:, -len(AMOUNTS) :]:
        price = (price - cash + rights * rights_price) / (1 + bonus + transfer + rights)
    return price


def actions_by_symbol(actions: TableLike, symbols: Sequence[str]) -> dict[str, NDArray[np.float64]]:
    """Each symbol's rows of `read_actions` that have amounts. Column 1 is the ex-date."""
    companies = list(dict.fromkeys(map(company_of, symbols)))
    rows = read_actions(actions, companies).rows if actions is not None else np.empty((0, 9))
    rows = rows[~np.isnan(rows[:, -1])]
    starts = np.searchsorted(rows[:, 0], np.arange(1, len(companies)))
    found = dict(zip(companies, np.split(rows, starts), strict=False))
    return {symbol: found[company_of(symbol)] for symbol in symbols}


def _action_dates(table: UserTable) -> list[NDArray[np.float64]]:
    ex_date, record, pay = (table.days(name) for name in ("ex_date", "record_date", "pay_date"))
    _refuse_rows(table, np.isnan(ex_date), "has no ex_date. Drop plans that were not carried out")
    _refuse_rows(table, record >= ex_date, "has a record_date that is not before its ex_date")
    return [ex_date, np.where(np.isnan(record), ex_date - 1, record), np.fmax(pay, ex_date)]


def _action_amounts(table: UserTable) -> list[NDArray[np.float64]]:
    """A blank amount is 0, unless all of a row's are blank: that says nothing, and stays NaN."""
    given = np.array([table.numbers(column) for column in AMOUNTS])
    amounts = np.nan_to_num(given)
    cash, bonus, transfer, rights, _ = amounts
    _refuse_rows(table, (cash < 0) | (rights < 0), "has negative cash or rights")
    _refuse_rows(table, bonus + transfer <= -1, "leaves no shares: bonus + transfer must exceed -1")
    _refuse_rows(table, np.abs(amounts).max(axis=0) > 1e6, "has an amount that is not per share")
    return list(np.where(np.isnan(given[:-1]).all(axis=0), np.nan, amounts))


def _refuse_near_misses(table: UserTable, known: Sequence[str]) -> None:
    """A column such as cash_per_10 must not be passed over as if it were a remark."""
    absent = [name for name in known if name not in table]
    for column in table.frame.columns:
        if column in known:
            continue
        if any(column.startswith(name) for name in absent) or suggest(column, absent, cutoff=0.85):
            raise Error(
                f"{table.name} has the column {column!r}, which would be ignored. Rename or drop "
                f"it. The columns read are {', '.join(known)}; amounts are per share."
            )


def _refuse_rows(table: UserTable, bad: NDArray[Any], problem: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        cells = [table.texts(name)[row] for name in ("symbol", "ex_date") if name in table]
        named = " ".join(cells).strip().removesuffix(" 00:00:00")
        raise Error(f"{table.name}: the row for {named} {problem}.")


def _day_or_none(day: float) -> int | None:
    return None if np.isnan(day) else int(day)
