"""tushare pro: a token, and HTTP calls that each need enough points."""

import os
import re
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import pandas as pd

from liushui._base.errors import Error
from liushui._datadir.columns import PRICES
from liushui._ingest.vendors.vendor import (
    RateLimiter,
    RefusedError,
    Request,
    TransientError,
    Vendor,
    compact_day,
    picked,
    same_names,
)

# Each page size is below its call's cap, at which a reply would be cut without a word.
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


class _ForbiddenError(Error):
    """The account has too few points for one call."""


class Tushare(Vendor):
    name = "tushare"
    periods = ("1d", "1m", "5m", "15m", "30m", "60m", "1h")
    requests_per_minute = 180

    def __init__(self, limiter: RateLimiter) -> None:
        self._token = (os.getenv("TUSHARE_TOKEN") or os.getenv("TS_TOKEN") or "").strip()
        if not self._token:
            raise Error("tushare needs a token. Set the environment variable TUSHARE_TOKEN.")
        super().__init__(limiter)
        # The client's set_token would write the token to the home folder.
        self._api = self.client.pro_api(self._token, timeout=limiter.timeout)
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
        # All three lists are taken or none, since the listed stocks alone are only the survivors.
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
                **request.whole_sessions(),
            )
        except _ForbiddenError as error:
            raise RefusedError(str(error)) from None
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
        found = [rows.loc[[request.symbol]] for rows in market if request.symbol in rows.index]
        return pd.concat(found, ignore_index=True) if found else pd.DataFrame()

    @cached_property
    def _names(self) -> pd.DataFrame:
        reply = self._if_allowed("namechange", "ST status", partial(self._query, "namechange"))
        names = picked(reply, {"symbol": "ts_code", "name": "name", "date": "start_date"})
        return names.dropna().sort_values("date")

    def _is_marked(self, symbol: str, dates: "pd.Series[pd.Timestamp]", mark: str) -> list[bool]:
        """Whether the name that was in force on each date, and not today's, has the mark."""
        names = self._names[self._names["symbol"] == symbol]
        flags = [False, *(mark in name.upper() for name in names["name"])]
        return [flags[row] for row in names["date"].searchsorted(dates, side="right")]

    def _if_allowed(self, call: str, what: str, query: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        try:
            return pd.DataFrame() if call in self._forbidden else query()
        except _ForbiddenError:
            self._forbidden.add(call)
            self.add_note(f"This tushare account may not call {call}, so it gives no {what}.")
            return pd.DataFrame()

    def _query(self, call: str, **parameters: object) -> pd.DataFrame:
        size = _PAGE_ROWS.get(call, _LEAST_PAGE_ROWS)
        pages: list[pd.DataFrame] = []
        while not pages or len(pages[-1]) >= size:
            paging = {"limit": size, "offset": sum(map(len, pages))}
            pages.append(self.limiter.retry(partial(self._page, call, {**parameters, **paging})))
            if len(pages) > 1 and pages[-1].equals(pages[-2]):
                raise Error(f"tushare sent the same page of {call} twice.")
        return pd.concat([page for page in pages if len(page)] or pages, ignore_index=True)

    def _page(self, call: str, parameters: dict[str, object]) -> pd.DataFrame:
        self.limiter.wait_turn()
        try:
            page: pd.DataFrame = self._api.query(call, **parameters)
        except Exception as error:
            failure = _failure(call, str(error).replace(self._token, "***"), type(error))
        else:
            if len(page.columns):
                return page
            # The client turns an HTTP error into an empty frame. A true one has columns.
            failure = TransientError(f"tushare answered {call} with an HTTP error.")
        raise failure  # out here, so that no chained error carries the token


def _failure(call: str, cause: str, kind: type[Exception]) -> Error:
    """The client drops the error's code, so only its words tell what happened."""
    message = f"tushare failed on {call}: {cause}"
    if kind is not Exception:
        return TransientError(message)
    if re.search("最多访问|频率超限", cause):
        is_long = re.search("每天|每小时|/天|/小时", cause)
        if is_long and call not in _PAGE_ROWS:
            return _ForbiddenError(message)
        return RefusedError(message) if is_long else TransientError(message, pause=61)
    if "权限" in cause:
        return _ForbiddenError(message)
    return RefusedError(message) if "token" in cause.lower() else Error(message)
