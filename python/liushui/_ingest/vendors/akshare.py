"""akshare: no account; bars from Eastmoney, actions from Sina, listings from the exchanges."""

import contextlib
import importlib
import inspect
import io
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from liushui._base.native import core
from liushui._datadir.layout import BAR_MINUTES
from liushui._datadir.reference import AMOUNTS
from liushui._ingest.vendors.vendor import (
    Request,
    TransientError,
    Vendor,
    compact_day,
    picked,
    same_names,
)

_BAR = {"open": "开盘", "high": "最高", "low": "最低", "close": "收盘"}
_BAR |= {"volume": "成交量", "amount": "成交额"}
_LOTS = {"volume": 100}
_DIVIDENDS = {"ex_date": "除权除息日", "cash": "派息", "bonus": "送股", "transfer": "转增"}
_RIGHTS = {"ex_date": "除权日", "rights": "配股方案", "rights_price": "配股价格"}
_FAIL_WHEN_EMPTY = (
    "stock_zh_a_hist_min_em",
    "stock_zh_index_daily_em",
    "stock_zh_index_hist_csindex",
)
_LISTED = ("证券代码", "证券简称", "上市日期")


class Akshare(Vendor):
    name = "akshare"
    periods = ("1d", "1m", "5m", "15m", "30m", "60m", "1h")
    requests_per_minute = 30
    keeps_old_minutes = False

    _last_actions: tuple[str, pd.DataFrame] | None = None

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        """Most of the client's calls take no time-out, and some make several requests."""
        sessions = importlib.import_module("requests").Session
        send, owner = sessions.send, threading.get_ident()

        def paced_send(session: Any, request: Any, **options: Any) -> Any:
            if threading.get_ident() != owner:
                return send(session, request, **options)
            self.limiter.wait_turn()
            response = send(session, request, **{**options, "timeout": self.limiter.timeout})
            response.raise_for_status()
            return response

        sessions.send = paced_send
        try:
            yield
        finally:
            sessions.send = send

    def calendar(self, last: int) -> pd.DataFrame:
        return picked(self._query("tool_trade_date_hist_sina"), {"date": "trade_date"})

    def listings(self) -> pd.DataFrame:
        def read(columns: tuple[str, ...], call: str, *arguments: str) -> pd.DataFrame:
            ours = ("symbol", "name", "list_date", "delist_date")
            return picked(self._query(call, *arguments), dict(zip(ours, columns, strict=False)))

        lists = [
            read(_LISTED, "stock_info_sh_name_code", "主板A股"),
            read(_LISTED, "stock_info_sh_name_code", "科创板"),
            read(("A股代码", "A股简称", "A股上市日期"), "stock_info_sz_name_code", "A股列表"),
            read(_LISTED, "stock_info_bj_name_code"),
        ]
        gone = [
            read(("公司代码", "公司简称", "上市日期", "暂停上市日期"), "stock_info_sh_delist"),
            read((*_LISTED, "终止上市日期"), "stock_info_sz_delist", "终止上市公司"),
        ]
        # Shanghai lists a delisted B share under its company's code, whose A share may trade on.
        whole = pd.concat([*lists, pd.concat(gone).sort_values("delist_date", ascending=False)])
        return whole.dropna(subset="symbol").drop_duplicates("symbol")

    def bars(self, request: Request) -> pd.DataFrame:
        if request.period != "1d":
            return self._minute_bars(request)
        code, exchange = request.symbol.split(".")
        span = {"start_date": compact_day(request.first), "end_date": compact_day(request.last)}
        if not code.isdigit():
            return self._publishers_bars(code, span, request.last)
        if request.kind == "index":
            reply = self._query("stock_zh_index_daily_em", exchange.lower() + code, **span)
            return picked(reply, same_names("date", *_BAR), _LOTS)
        call = "stock_zh_a_hist" if request.kind == "stock" else "fund_etf_hist_em"
        reply = self._query(call, code, adjust="", **span)
        bars = picked(reply, {"date": "日期", **_BAR, "turn": "换手率", "change": "涨跌额"}, _LOTS)
        if request.kind == "stock" and len(bars):
            bars = bars.sort_values("date")
            bars["preclose"] = _precloses(request.symbol, bars, self.actions(request.symbol, []))
        return bars.drop(columns="change")

    def actions(self, symbol: str, years: list[int]) -> pd.DataFrame:
        if self._last_actions is None or self._last_actions[0] != symbol:
            paid = self._query("stock_history_dividend_detail", symbol[:6], "分红")
            offered = self._query("stock_history_dividend_detail", symbol[:6], "配股")
            record = {"record_date": "股权登记日"}
            per_share = dict.fromkeys(["cash", "bonus", "transfer"], 0.1)
            paid = paid[paid["进度"] == "实施"] if len(paid) else paid
            dividends = picked(paid, _DIVIDENDS | record, per_share)
            rights = picked(offered, _RIGHTS | record, {"rights": 0.1})
            rows = pd.concat([dividends, rights]).dropna(subset="ex_date").drop_duplicates()
            self._last_actions = symbol, rows
        return self._last_actions[1]

    def _publishers_bars(self, code: str, span: dict[str, str], last: int) -> pd.DataFrame:
        """Total-return indices come from China Securities Index, in 万手 and 亿元."""
        reply = self._query("stock_zh_index_hist_csindex", code, **span)
        columns = {"date": "日期", **_BAR, "amount": "成交金额"}
        bars = picked(reply, columns, {"volume": 1e6, "amount": 1e8})
        # A level that is dated on a holiday would make a session of it.
        return bars[bars["date"].isin(self.calendar(last)["date"])]

    def _minute_bars(self, request: Request) -> pd.DataFrame:
        reply = self._query(
            "stock_zh_a_hist_min_em",
            request.symbol[:6],
            period=str(BAR_MINUTES[request.period]),
            adjust="",
            **request.whole_sessions(),
        )
        bars = picked(reply, {"date": "时间", **_BAR}, _LOTS)
        # Only the latest session's 1-minute bars have an open. The others say 0.
        return bars.assign(open=bars["open"].mask(bars["open"] == 0))

    def _query(self, call: str, *arguments: str, **options: str) -> pd.DataFrame:
        # Some calls remember their first reply for as long as the process lives.
        function = inspect.unwrap(getattr(self.client, call))

        def attempt() -> pd.DataFrame:
            try:
                # The client draws progress bars of its own, and sets off pandas' deprecations.
                with (
                    contextlib.redirect_stderr(io.StringIO()),
                    warnings.catch_warnings(action="ignore"),
                ):
                    reply: pd.DataFrame = function(*arguments, **options)
            except Exception as error:
                if _means_no_bars(call, error):
                    return pd.DataFrame()
                # A site that blocks an address hangs up, or sends a page that fails to parse.
                raise TransientError(f"akshare failed on {call}: {error!r}") from error
            return reply

        return self.limiter.retry(attempt)


def _means_no_bars(call: str, error: Exception) -> bool:
    """Some calls raise an error on a reply that is null or has no rows."""
    is_about_shape = isinstance(error, TypeError) or "Expected axis has 0 elements" in str(error)
    return is_about_shape and call in _FAIL_WHEN_EMPTY


def _precloses(symbol: str, bars: pd.DataFrame, actions: pd.DataFrame) -> NDArray[np.float64]:
    """Eastmoney has no previous close, and its change may or may not allow for an ex-date."""
    close = bars["close"].to_numpy()
    preclose = np.append(np.nan, close[:-1])
    events = actions.groupby("ex_date")[list(AMOUNTS)].sum()
    rows = bars["date"].searchsorted(events.index)
    for row in np.unique(rows[(rows > 0) & (rows < len(close))]):
        preclose[row] = core.ex_price(close[row - 1], events.to_numpy(float)[rows == row], symbol)
    implied = (close - bars["change"].to_numpy()).round(2)
    return np.where(np.abs(implied - np.append(np.nan, close[:-1])) > 0.005, implied, preclose)
