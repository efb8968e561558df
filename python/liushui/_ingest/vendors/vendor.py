"""What every vendor offers, and how its calls are paced and retried."""

import importlib
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from liushui._base.arguments import to_timestamp
from liushui._base.clock import DAY
from liushui._base.errors import Error, failing_as
from liushui._base.native import core

Reply = TypeVar("Reply")

_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 120.0


class TransientError(Error):
    """A failure that may be over in `pause` seconds."""

    def __init__(self, message: str, pause: float = 0) -> None:
        super().__init__(message)
        self.pause = pause


class RefusedError(Error):
    """The vendor will serve no further request, so asking on could only prolong a ban."""


@dataclass(frozen=True)
class Request:
    """Asks for one symbol's bars. Days count from 1970, and both ends are included."""

    symbol: str
    kind: str
    period: str
    first: int
    last: int

    def whole_sessions(self) -> dict[str, str]:
        """The `start_date` and `end_date` that take in every minute bar of these days."""
        start, end = self.first * DAY + core.EARLIEST_STAMP, self.last * DAY + core.LATEST_STAMP
        return {"start_date": str(to_timestamp(start)), "end_date": str(to_timestamp(end))}


@dataclass
class RateLimiter:
    """Spaces the requests to a vendor evenly, and retries those that fail for a while."""

    requests_per_minute: float
    timeout: float
    retries: int
    requests: int = 0
    _free_at: float = -np.inf

    def wait_turn(self) -> None:
        if (wait := self._free_at - time.monotonic()) > 0:
            time.sleep(wait)
        self._free_at = time.monotonic() + 60 / self.requests_per_minute
        self.requests += 1

    def retry(self, attempt: Callable[[], Reply]) -> Reply:
        pause = _FIRST_PAUSE
        for _ in range(self.retries):
            try:
                return attempt()
            except TransientError as failure:
                time.sleep(max(failure.pause, pause))
                pause = min(2 * pause, _LONGEST_PAUSE)
        return attempt()


class Vendor(ABC):
    """Gives frames with the store's column names, in shares and yuan, and never adjusted."""

    name: ClassVar[str]
    periods: ClassVar[tuple[str, ...]]
    requests_per_minute: ClassVar[float]
    keeps_old_minutes: ClassVar[bool] = True
    fills_suspensions: ClassVar[bool] = False
    """Whether a listed stock has a daily row even when suspended."""

    def __init__(self, limiter: RateLimiter) -> None:
        self.limiter = limiter
        self.notes: list[str] = []
        try:
            self.client: Any = importlib.import_module(self.name)
        except ImportError as error:
            raise Error(
                f"Updating from {self.name} needs its client: pip install {self.name}. ({error})"
            ) from error

    def add_note(self, note: str) -> None:
        """Keeps, once, something that the user should know although nothing failed."""
        if note not in self.notes:
            self.notes.append(note)

    @contextmanager
    def connected(self) -> Iterator[None]:
        yield

    def expect(self, symbols: int) -> None:  # noqa: B027
        """Tells how many symbols are about to be asked for."""

    def serves(self, symbol: str, kind: str, period: str) -> bool:
        if not re.fullmatch(r"\d{6}\.(SH|SZ|BJ)|[A-Z\d]+\.CSI", symbol):
            return False
        return kind in ("stock", "fund", "index") if period == "1d" else kind == "stock"

    @abstractmethod
    def calendar(self, last: int) -> pd.DataFrame:
        """The `date` of each session, to the day `last` or beyond."""

    @abstractmethod
    def listings(self) -> pd.DataFrame:
        """The `symbol, name, list_date, delist_date` of the stocks, delisted ones included."""

    @abstractmethod
    def bars(self, request: Request) -> pd.DataFrame:
        """The `date` and the bar columns, with rows in any order."""

    @abstractmethod
    def actions(self, symbol: str, years: list[int]) -> pd.DataFrame:
        """The `ex_date` and the per-share columns, for at least these years."""


def picked(
    reply: pd.DataFrame, columns: Mapping[str, str], scales: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """Takes `columns`, which maps our names to the vendor's, and parses and scales them."""
    if len(reply) == 0:
        reply = pd.DataFrame(columns=list(dict.fromkeys(columns.values())))
    frame = pd.DataFrame(index=reply.index)
    for ours, theirs in columns.items():
        if theirs not in reply:
            raise Error(f"The reply has no {theirs!r} column. Upgrade liushui and the client.")
        cells = reply[theirs].mask(reply[theirs] == "")
        with failing_as(f"The reply's {theirs!r} column is unreadable", TypeError, ValueError):
            if ours in ("symbol", "name"):
                frame[ours] = cells
            elif ours.endswith("date"):
                frame[ours] = pd.to_datetime(cells, format="ISO8601").astype("datetime64[ns]")
            else:
                frame[ours] = cells.astype(np.float64)
    for name, scale in (scales or {}).items():
        # 525152.77 lots are 52,515,277 shares, with no binary remainder.
        frame[name] = (frame[name] * scale).round(9 if scale < 1 else 3)
    return frame


def same_names(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def compact_day(day: int) -> str:
    return str(np.datetime64(day, "D")).replace("-", "")
