"""One update: the calendar and listings, then each symbol in turn."""

import datetime as dt
import os
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from liushui import _datadir
from liushui._base.arguments import DateLike, real_number, to_seconds, whole_number
from liushui._base.clock import BEIJING, DAY
from liushui._base.errors import Error, choose
from liushui._base.native import core
from liushui._base.progress import progress
from liushui._datadir import layout, reference
from liushui._datadir.columns import show_day
from liushui._ingest.check.checked_bars import Security
from liushui._ingest.vendors.akshare import Akshare
from liushui._ingest.vendors.baostock import Baostock
from liushui._ingest.vendors.download import DEFAULT_START, Download
from liushui._ingest.vendors.tushare import Tushare
from liushui._ingest.vendors.vendor import RateLimiter, RefusedError, TransientError, Vendor

_VENDORS: dict[str, type[Vendor]] = {"baostock": Baostock, "akshare": Akshare, "tushare": Tushare}
_READY_HOUR = 18  # Beijing time; before it, a vendor's bar for the day may be unfinished
_MOST_OUTAGES = 5
_FLUSH_SECONDS = 60
_COLUMNS = ["symbol", "added", "changed", "actions", "error"]


def update(
    source: str = "baostock",
    symbols: Iterable[str] | None = None,
    *,
    datadir: str | os.PathLike[str] | None = None,
    period: str = "1d",
    start_date: DateLike = None,
    end_date: DateLike = None,
    stored_only: bool = False,
    refresh: bool = False,
    requests_per_minute: float | None = None,
    timeout: float = 30,
    retries: int = 3,
) -> pd.DataFrame:
    """Downloads the raw bars, corporate actions, listings and calendar that a datadir lacks.

    A symbol that fails does not stop the rest, and a warning says how many did.

    Args:
        source: The vendor, "baostock", "akshare" or "tushare", whose client must be installed.
        symbols: The codes to update. By default every stock, delisted or not, and all that is
            stored.
        datadir: The folder of the data, by default "datadir".
        period: "1d", or a period of minutes such as "5m", which brings the daily bars too.
        start_date, end_date: The days to cover. A new file starts in 2015 by default, and bars end
            with the last session that the vendor has finished.
        stored_only: Update only the symbols that are already stored.
        refresh: Download the stored dates again, to fill a gap or take up corrections.
        requests_per_minute: The pace, by default one that the vendor tolerates.
        timeout, retries: The seconds of silence that fail a request, and how often it is repeated.

    Returns:
        A row for each symbol: the bars `added` and `changed`, the `actions` added, and any `error`.

    Example:
        >>> result = ls.update("baostock", ["600000.SH", "000300.SH"])  # doctest: +SKIP
        >>> failed = result[result["error"].notna()]  # doctest: +SKIP
    """
    vendor = _VENDORS[choose("source", source, _VENDORS)]
    choose(f"period for {source}", period, vendor.periods)
    if stored_only and symbols is not None:
        raise Error("Name symbols or ask for the stored ones, but not both.")
    named = None if symbols is None else _companies(layout.canonical_symbols(symbols))
    start, end = _span(start_date, end_date)
    rate = vendor.requests_per_minute if requests_per_minute is None else requests_per_minute
    limiter = RateLimiter(
        _positive("requests_per_minute", rate),
        _positive("timeout", timeout),
        whole_number("retries", retries, least=0),
    )
    run = _Run(vendor(limiter), layout.datadir_of(datadir), period)
    with run.vendor.connected(), np.errstate(all="ignore"):
        run.update_reference(end)
        download = Download(run.vendor, run.calendar(), start, end, refresh)
        run.update_symbols(download, named or run.all_symbols(download, stored_only))
    table = pd.DataFrame([vars(row) for row in run.rows], columns=_COLUMNS)
    for note in run.vendor.notes:
        warnings.warn(note, Note, 2)
    if failed := [row for row in run.rows if row.error]:
        first = f"{failed[0].symbol}: {failed[0].error}"
        warnings.warn(f"{len(failed)} of {len(table)} updates failed. {first}", Incomplete, 2)
    return table


class Note(UserWarning):
    """Something that the vendor could not give."""


class Incomplete(UserWarning):
    """Some rows of the result have an `error`."""


@dataclass
class _Row:
    symbol: str
    added: int = 0
    changed: int = 0
    actions: int = 0
    error: str | None = None


@dataclass
class _Run:
    """One update. `_stopped` says why nothing more is tried."""

    vendor: Vendor
    datadir: Path
    period: str
    rows: list[_Row] = field(default_factory=list)
    _listed: list[str] = field(default_factory=list)
    _actions: list[pd.DataFrame] = field(default_factory=list)
    _outages: int = 0
    _stopped: str | None = None

    def update_reference(self, end: int) -> None:
        """Stores the calendar and listings. A failure only adds a row: bars are still of use."""
        for name in ("calendar", "securities"):
            row = _Row(name)
            with self._recording(row):
                if name == "calendar":
                    _datadir.write_calendar(self.datadir, self.vendor.calendar(end))
                else:
                    self._store_listings(self.vendor.listings())
            if self._stopped:
                raise Error(self._stopped)
            if row.error:
                self.rows.append(row)

    def calendar(self) -> core.Calendar:
        stored = core.stored_table(self.datadir, "calendar")
        return core.Calendar([] if stored is None else reference.read_sessions(stored))

    def all_symbols(self, download: Download, stored_only: bool) -> list[str]:
        folder = core.Folder(self.datadir / self.vendor.name / self.period / "bfq")
        if stored_only and not folder:
            raise Error(f"There are no bars in {folder.path}. Name the symbols to download.")
        stocks = [] if stored_only else self._stocks_since(download.start)
        symbols = _companies([*folder, *stocks])
        return [s for s in symbols if self.vendor.serves(s, _kind_of(s), self.period)]

    def _stocks_since(self, start: int | None) -> list[str]:
        listings = self._listings()
        if not listings:
            causes = [*(row.error for row in self.rows), *self.vendor.notes, "The list was empty."]
            raise Error(f"{self.vendor.name} listed no stocks, so name the symbols. {causes[0]}")
        start = DEFAULT_START if start is None else start
        stocks = [symbol for symbol in self._listed or listings if _kind_of(symbol) == "stock"]
        return [symbol for symbol in stocks if (listings[symbol].delisted or start) >= start]

    def update_symbols(self, download: Download, symbols: list[str]) -> None:
        # Minute bars take their ex-dates, limits and status from the daily ones.
        bar_folders = {
            p: _datadir.BarFolder(self.datadir, self.vendor.name, p) for p in ("1d", self.period)
        }
        listings = self._listings()
        stored_actions = core.stored_table(self.datadir, "actions")
        actions = reference.actions_by_symbol(stored_actions, symbols) if stored_actions else {}
        self.vendor.expect(len(symbols))
        flushed = time.monotonic()
        try:
            with progress() as show:
                for done, symbol in enumerate(symbols, 1):
                    listing = listings.get(symbol, reference.Listing())
                    self._update(
                        download, Security(symbol, listing, actions.get(symbol)), bar_folders
                    )
                    if time.monotonic() > flushed + _FLUSH_SECONDS:
                        self._flush()
                        flushed = time.monotonic()
                    if show:
                        show(f"Updating from {self.vendor.name}", done, len(symbols))
        finally:
            self._flush()

    def _update(
        self, download: Download, security: Security, bar_folders: dict[str, _datadir.BarFolder]
    ) -> None:
        row = _Row(security.symbol, error=self._stopped and f"Not tried. {self._stopped}")
        self.rows.append(row)
        if self._stopped:
            return
        with self._recording(row):
            for period, bar_folder in bar_folders.items():
                written = download.bars(security, bar_folder, period)
                row.added += written.added
                row.changed += written.changed
            if (actions := download.actions(security, bar_folders["1d"])) is not None:
                self._actions.append(actions)
                row.actions = len(actions)

    @contextmanager
    def _recording(self, row: _Row) -> Iterator[None]:
        requests = self.vendor.limiter.requests
        try:
            yield
        except Error as error:
            row.error = str(error)
            self._outages = self._outages + 1 if isinstance(error, TransientError) else 0
            if isinstance(error, RefusedError):
                self._stopped = row.error
            elif self._outages >= _MOST_OUTAGES:
                self._stopped = f"{self.vendor.name} is down, or blocks this address. Try later."
        else:
            if self.vendor.limiter.requests > requests:
                self._outages = 0

    def _store_listings(self, rows: pd.DataFrame) -> None:
        rows = rows.dropna(subset="symbol").dropna(subset=["list_date", "delist_date"], how="all")
        rows = rows.assign(symbol=[core.canonical_symbol(symbol) for symbol in rows["symbol"]])
        rows = rows[~(rows["delist_date"] < rows["list_date"])].drop_duplicates("symbol")
        _datadir.write_securities(self.datadir, rows, current=True)
        self._listed = rows["symbol"].tolist()

    def _listings(self) -> dict[str, reference.Listing]:
        stored = core.stored_table(self.datadir, "securities")
        return {} if stored is None else reference.read_listings(stored)

    def _flush(self) -> None:
        """Stores a batch of actions, as the table is written whole. A lost one is refetched."""
        batch, self._actions = self._actions, []
        if batch:
            _datadir.write_actions(self.datadir, pd.concat(batch))


def _kind_of(symbol: str) -> str:
    return core.kind_of(core.board_of(symbol))


def _companies(symbols: Iterable[str]) -> list[str]:
    """The symbols sorted, and under their current codes: vendors stop serving a former one."""
    return sorted(set(map(core.current_symbol, symbols)))


def _now() -> dt.datetime:
    return dt.datetime.now(BEIJING)


def _span(start_date: DateLike, end_date: DateLike) -> tuple[int | None, int]:
    end = to_seconds("now", _now() - dt.timedelta(hours=_READY_HOUR)) // DAY
    if end_date is not None:
        end = min(end, to_seconds("end_date", end_date) // DAY)
    start = None if start_date is None else to_seconds("start_date", start_date) // DAY
    if start is not None and start > end:
        raise Error(f"start_date is after {show_day(end)}, the last day to download.")
    if start is None and end < DEFAULT_START:
        raise Error(f"end_date is before {show_day(DEFAULT_START)}, so give a start_date too.")
    return start, end


def _positive(name: str, value: object) -> float:
    number = real_number(name, value)
    if not 0 < number < 1e9:
        raise Error(f"{name} is {value!r}, but must be a positive number.")
    return number
