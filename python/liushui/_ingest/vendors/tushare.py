"""tushare pro: a token, and HTTP calls that each need enough points."""

import os
import re
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import pandas as pd

from liushui._base.errors import Error
from liushui._datadir.columns import PRICES, show_day
from liushui._ingest.vendors.vendor import (
    Line,
    Passing,
    Refused,
    Request,
    Vendor,
    compact_day,
    picked,
    same_names,
)

# Each is below its call's cap, at which a reply would be cut without a word.
_PAGE_ROWS = {"daily": 5000, "stk_limit": 5000, "stk_mins": 5000}
_LEAST_PAGE_ROWS = 1000
_MANY_SYMBOLS, _FEW_DAYS = 100, 30
_DAILY_CALLS = {"stock": "daily", "fund": "fund_daily", "index": "index_daily"}
_BAR = {**same_names(*PRICES, "amount"), "volume": "vol"}
# In its delisting period a stock loses its ST mark, and is named 退市某某 or 某某退.
_MARKS = {"is_st": "ST", "is_delisting": "退"}
_DIVIDENDS = {
    **same_names("ex_date", "record_date", "pay_date", "end_date"),
    "cash": "cash_div_tax",
    "bonus": "stk_bo_rate",
    "transfer": "stk_co_rate",
    "shares": "stk_div",
}


class _Forbidden(Error):
    """The account has too few points for one call."""


class Tushare(Vendor):
    name = "tushare"
    periods = ("1d", "1m", "5m", "15m", "30m", "60m", "1h")
    requests_per_minute = 180

    def __init__(self, line: Line) -> None:
        self._token = (os.getenv("TUSHARE_TOKEN") or os.getenv("TS_TOKEN") or "").strip()
        if not self._token:
            raise Error("tushare needs a token. Set the environment variable TUSHARE_TOKEN.")
        super().__init__(line)
        # Not set_token, which writes the token to the home folder.
        self._api = self.client.pro_api(self._token, timeout=line.timeout)
        self._forbidden: set[str] = set()
        self._by_day: dict[tuple[str, int], pd.DataFrame] = {}
        self._many = False

    def expect(self, symbols: int) -> None:
        self._many = symbols >= _MANY_SYMBOLS

    def calendar(self, last: int) -> pd.DataFrame:
        query = partial(self._query, "trade_cal", exchange="SSE")
        reply = self._if_allowed("trade_cal", "the calendar", query)
        days = picked(reply, {"date": "cal_date", "is_open": "is_open"})
        return days[days["is_open"] == 1]

    def listings(self) -> pd.DataFrame:
        columns = {"symbol": "ts_code", **same_names("name", "list_date", "delist_date")}
        query = partial(self._query, "stock_basic", fields=",".join(columns.values()))
        # All three or none, since the listed ones alone are only the survivors.
        reply = self._if_allowed(
            "stock_basic",
            "listings",
            lambda: pd.concat([query(list_status=state) for state in "LDP"], ignore_index=True),
        )
        return picked(reply, columns)

    def bars(self, request: Request) -> pd.DataFrame:
        if request.period != "1d":
            return self._minute_bars(request)
        reply = self._days(_DAILY_CALLS[request.kind], request)
        columns = {"date": "trade_date", **_BAR, "preclose": "pre_close"}
        bars = picked(reply, columns, {"volume": 100, "amount": 1000})
        if request.kind == "index" or len(bars) == 0:
            return bars
        query = partial(self._days, "stk_limit", request)
        limits = self._if_allowed("stk_limit", "price limits", query)
        if len(limits):
            limits = picked(limits, {"date": "trade_date", **same_names("up_limit", "down_limit")})
            bars = bars.merge(limits, on="date", how="left")
        if request.kind == "stock" and len(self._names):
            for field, mark in _MARKS.items():
                bars[field] = self._is_marked(request.symbol, bars["date"], mark)
        return bars

    def actions(self, symbol: str, years: list[int]) -> pd.DataFrame:
        query = partial(self._query, "dividend", ts_code=symbol)
        reply = self._if_allowed("dividend", "dividends", query)
        done = reply[reply["div_proc"] == "实施"] if len(reply) else reply
        rows = picked(done, _DIVIDENDS)
        # The same payment is listed once for each announcement of it.
        rows = rows.drop_duplicates(["ex_date", "end_date", "cash", "shares"])
        unsplit = rows["bonus"].isna() & rows["transfer"].isna()
        rows["transfer"] = rows["transfer"].mask(unsplit, rows["shares"])
        return rows.drop(columns=["end_date", "shares"])

    def _minute_bars(self, request: Request) -> pd.DataFrame:
        try:
            reply = self._query(
                "stk_mins",
                ts_code=request.symbol,
                freq=request.period.replace("1h", "60m") + "in",
                start_date=f"{show_day(request.first)} 09:00:00",
                end_date=f"{show_day(request.last)} 16:00:00",
            )
        except _Forbidden as error:
            raise Refused(str(error)) from None
        return picked(reply, {"date": "trade_time", **_BAR})

    def _days(self, call: str, request: Request) -> pd.DataFrame:
        """An evening's update of the market takes a call for each day, not for each symbol."""
        first, last = request.first, request.last
        recent = self._many and request.kind == "stock" and last - first <= _FEW_DAYS
        days = [day for day in range(first, last + 1) if np.is_busday(np.datetime64(day, "D"))]
        unasked = [day for day in days if (call, day) not in self._by_day]
        # Delisted stocks end on days of their own, which no other symbol would use.
        if not (recent and days and len(self._by_day) + len(unasked) <= 4 * _FEW_DAYS):
            span = {"start_date": compact_day(first), "end_date": compact_day(last)}
            return self._query(call, ts_code=request.symbol, **span)
        for day in unasked:
            reply = self._query(call, trade_date=compact_day(day))
            self._by_day[call, day] = reply.set_index("ts_code")
        market = [self._by_day[call, day] for day in days]
        own = [rows.loc[[request.symbol]] for rows in market if request.symbol in rows.index]
        return pd.concat(own, ignore_index=True) if own else pd.DataFrame()

    @cached_property
    def _names(self) -> pd.DataFrame:
        reply = self._if_allowed("namechange", "ST status", partial(self._query, "namechange"))
        names = picked(reply, {"symbol": "ts_code", "name": "name", "date": "start_date"})
        return names.dropna().sort_values("date")

    def _is_marked(self, symbol: str, dates: "pd.Series[pd.Timestamp]", mark: str) -> list[bool]:
        """By the name in force on each date, never by today's."""
        names = self._names[self._names["symbol"] == symbol]
        flags = [False, *(mark in name.upper() for name in names["name"])]
        return [flags[row] for row in names["date"].searchsorted(dates, side="right")]

    def _if_allowed(self, call: str, what: str, query: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        try:
            return pd.DataFrame() if call in self._forbidden else query()
        except _Forbidden:
            self._forbidden.add(call)
            self.notes[f"This tushare account may not call {call}, so it gives no {what}."] = None
            return pd.DataFrame()

    def _query(self, call: str, **parameters: object) -> pd.DataFrame:
        size = _PAGE_ROWS.get(call, _LEAST_PAGE_ROWS)
        pages: list[pd.DataFrame] = []
        while not pages or len(pages[-1]) >= size:
            paging = {"limit": size, "offset": sum(map(len, pages))}
            pages.append(self.line.persist(partial(self._page, call, {**parameters, **paging})))
            if len(pages) > 1 and pages[-1].equals(pages[-2]):
                raise Error(f"tushare sent the same page of {call} twice.")
        return pd.concat([page for page in pages if len(page)] or pages, ignore_index=True)

    def _page(self, call: str, parameters: dict[str, object]) -> pd.DataFrame:
        self.line.wait_turn()
        try:
            page: pd.DataFrame = self._api.query(call, **parameters)
        except Exception as error:
            failure = _failure(call, str(error).replace(self._token, "***"), type(error))
        else:
            if len(page.columns):
                return page
            # The client turns an HTTP error into an empty frame. A true one has columns.
            failure = Passing(f"tushare answered {call} with an HTTP error.")
        raise failure  # out here, so that no chained error carries the token


def _failure(call: str, cause: str, kind: type[Exception]) -> Error:
    """The client drops the error's code, so only its words tell what happened."""
    message = f"tushare failed on {call}: {cause}"
    if kind is not Exception:
        return Passing(message)
    if re.search("最多访问|频率超限", cause):
        is_long = re.search("每天|每小时|/天|/小时", cause)
        if is_long and call not in _PAGE_ROWS:
            return _Forbidden(message)
        return Refused(message) if is_long else Passing(message, pause=61)
    if "权限" in cause:
        return _Forbidden(message)
    return Refused(message) if "token" in cause.lower() else Error(message)
