"""baostock: no account, Shanghai and Shenzhen, over one socket."""

import contextlib
import io
import socket
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import pandas as pd

from liushui._base.errors import Error
from liushui._datadir.columns import PRICES, show_day
from liushui._datadir.layout import BAR_MINUTES
from liushui._ingest.vendors.vendor import (
    RateLimiter,
    RefusedError,
    Request,
    TransientError,
    Vendor,
    picked,
    same_names,
)

_RAW = "3"  # 1 is hfq and 2 is qfq
_STOCK = "1"
_MOST_REQUESTS = 45_000  # an address is blacklisted past 50,000 a day
_TRANSIENT_CODES = ("10001001", "10001005", "10002", "10004001", "10004002", "10005001")
_ACCOUNT_CODES = "10001"
_HOLIDAYS_IN_A_YEAR = range(10, 31)  # on weekdays
_INDEX_FIELDS = (*PRICES, "volume", "amount", "preclose")
_DAILY_FIELDS = (*_INDEX_FIELDS, "tradestatus", "isST", "turn")
_DIVIDENDS = {
    "ex_date": "dividOperateDate",
    "record_date": "dividRegistDate",
    "pay_date": "dividPayDate",
    "cash": "dividCashPsBeforeTax",
    "bonus": "dividStocksPs",
    "transfer": "dividReserveToStockPs",
}


class _Socket(socket.socket):
    """The client's own socket waits for ever, and spins for ever once the server has closed it."""

    def __init__(self, limiter: RateLimiter, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._limiter = limiter
        self.settimeout(limiter.timeout)

    def send(self, data: Any, flags: int = 0) -> int:
        self._limiter.wait_turn()
        self.sendall(data, flags)
        return len(data)

    def recv(self, size: int, flags: int = 0) -> bytes:
        received = super().recv(size, flags)
        if not received:
            raise ConnectionError("the server closed the connection")
        return received


class Baostock(Vendor):
    name = "baostock"
    periods = ("1d", "5m", "15m", "30m", "60m", "1h")
    requests_per_minute = 180
    fills_suspensions = True

    _socket: _Socket | None = None
    _logged_in = False

    @contextlib.contextmanager
    def connected(self) -> Iterator[None]:
        transport = self.client.util.socketutil
        transport.socket = SimpleNamespace(**{**vars(socket), "socket": self._new_socket})
        try:
            yield
            if self._logged_in:
                with contextlib.suppress(Error):
                    self._call(self.client.logout)
        finally:
            transport.socket = socket
            self._hang_up()

    def serves(self, symbol: str, kind: str, period: str) -> bool:
        return super().serves(symbol, kind, period) and not symbol.endswith((".BJ", ".CSI"))

    def calendar(self, last: int) -> pd.DataFrame:
        # The session after a day in December may lie in the next year.
        today = pd.Timestamp(show_day(last))
        year_end = f"{today.year + (today.month == 12)}-12-31"
        reply = self._query(self.client.query_trade_dates, "1990-12-19", year_end)
        days = picked(reply, {"date": "calendar_date", "is_open": "is_trading_day"})
        # Until its holidays are published, a year's rows would hide those that are built in.
        is_later = days["date"].dt.year > today.year
        holidays = is_later & (days["date"].dt.day_of_week < 5) & (days["is_open"] == 0)
        if holidays.sum() not in _HOLIDAYS_IN_A_YEAR:
            days = days[~is_later]
        return days[days["is_open"] == 1]

    def listings(self) -> pd.DataFrame:
        reply = self._query(self.client.query_stock_basic)
        columns = {"symbol": "code", "name": "code_name", "list_date": "ipoDate"}
        return picked(reply[reply["type"] == _STOCK], {**columns, "delist_date": "outDate"})

    def bars(self, request: Request) -> pd.DataFrame:
        if request.period == "1d":
            frequency, stamp = "d", "date"
            fields: tuple[str, ...] = _INDEX_FIELDS if request.kind == "index" else _DAILY_FIELDS
        else:
            frequency, stamp = str(BAR_MINUTES[request.period]), "time"
            fields = (*PRICES, "volume", "amount")
        reply = self._query(
            self.client.query_history_k_data_plus,
            _code(request.symbol),
            ",".join([stamp, *fields, "adjustflag"]),
            *(show_day(request.first), show_day(request.last), frequency, _RAW),
        )
        if (reply["adjustflag"] != _RAW).any():
            raise Error("baostock sent adjusted prices when asked for raw ones.")
        if stamp == "time":
            reply["date"] = [f"{time[:8]}T{time[8:14]}" for time in reply["time"]]
        return picked(reply, same_names("date", *fields))

    def actions(self, symbol: str, years: list[int]) -> pd.DataFrame:
        query = self.client.query_dividend_data
        replies = [self._query(query, _code(symbol), year, "operate") for year in years]
        return pd.concat([picked(reply, _DIVIDENDS) for reply in replies]).drop_duplicates()

    def _query(self, query: Callable[..., Any], *arguments: object) -> pd.DataFrame:
        def attempt() -> pd.DataFrame:
            if self.limiter.requests >= _MOST_REQUESTS:
                raise RefusedError("This run is near baostock's daily quota. Go on tomorrow.")
            if not self._logged_in:
                self._call(self.client.login)
                self._logged_in = True
            return self._call(query, *arguments)

        return self.limiter.retry(attempt)

    def _call(self, query: Callable[..., Any], *arguments: object) -> pd.DataFrame:
        """The client prints its errors, or returns them, or hides them."""
        rows = []
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                result = query(*arguments)
                while result.error_code == "0" and result.next():
                    rows.append(result.get_row_data())
            frame = pd.DataFrame(rows, columns=result.fields, dtype=object)
        except Exception as error:
            self._hang_up()
            raise TransientError(f"baostock sent an unreadable reply: {error!r}.") from error
        code, cause = result.error_code, printed.getvalue().partition("\n")[0]
        # A full page is never the last, but the client reports success if the next one is lost.
        if code == "0" and len(result.data) != self.client.cons.BAOSTOCK_PER_PAGE_COUNT:
            return frame
        if code == "0" or code.startswith(_TRANSIENT_CODES):
            self._hang_up()
            raise TransientError(f"The connection to baostock failed: {cause or result.error_msg}")
        message = f"baostock answered {code}: {result.error_msg}"
        raise RefusedError(message) if code.startswith(_ACCOUNT_CODES) else Error(message)

    def _new_socket(self, *arguments: Any) -> _Socket:
        self._hang_up()
        self._socket = _Socket(self.limiter, *arguments)
        return self._socket

    def _hang_up(self) -> None:
        """A late reply on the old socket would pass for the answer to the next request."""
        self._logged_in = False
        if self._socket is not None:
            self._socket.close()


def _code(symbol: str) -> str:
    return f"{symbol[-2:].lower()}.{symbol[:6]}"
