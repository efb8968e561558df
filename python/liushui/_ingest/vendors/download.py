"""Brings one symbol up to date.

The stored files alone say what is missing, so nothing else has to survive an interruption.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from liushui._base.clock import CLOSE, DAY
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._datadir import BarFolder, Written, layout, merge, reference, write_bars
from liushui._datadir.columns import DAY_NS, normalized, seconds_of, show_day
from liushui._ingest.check.checked_bars import CheckedBars, Security
from liushui._ingest.check.rows import wrong_scale
from liushui._ingest.vendors.vendor import RefusedError, Request, Vendor

DEFAULT_START = int(np.datetime64("2015-01-01").astype(np.int64))

_OVERLAP = 5  # sessions fetched again, to prove that what is stored is raw and to mend its end
_PER_SHARE = ["cash", "bonus", "transfer", "rights"]


class _Step(NamedTuple):
    """A close, and a different previous close on the next traded bar: the mark of an ex-date."""

    first: int
    last: int
    """The ex-date lies from `first` to `last`, which is the later bar's day."""
    close: float
    preclose: float
    is_st: bool


@dataclass(frozen=True)
class Download:
    """Fetches the days from `start` to `end`. With `refresh`, stored ones are fetched again."""

    vendor: Vendor
    calendar: core.Calendar
    start: int | None
    end: int
    refresh: bool

    def bars(self, security: Security, bar_folder: BarFolder, period: str) -> Written:
        if not self.vendor.serves(security.symbol, security.kind, period):
            raise Error(f"{self.vendor.name} has no {period} bars for this code.")
        stored = self._stored(security, bar_folder, period)
        spans = self._missing(security, stored)
        if not spans:
            return Written()
        ask = Request(security.symbol, security.kind, period, 0, 0)
        replies = [self._fetch(replace(ask, first=a, last=b), security, stored) for a, b in spans]
        if stored is not None:
            for reply in filter(None, replies):
                self._refuse_other_prices(bar_folder, stored, replace(stored, bars=reply))
        return sum((write_bars(bar_folder, security.symbol, reply) for reply in replies), Written())

    def actions(self, security: Security, bar_folder: BarFolder) -> pd.DataFrame | None:
        """The actions behind the ex-dates that the daily bars show and no stored action does."""
        symbol = security.symbol
        stored = self._stored(security, bar_folder, "1d") if security.kind == "stock" else None
        steps = [] if stored is None else list(_unexplained_steps(stored))
        if not steps:
            return None
        years = {year for step in steps for year in range(_year(step.first), _year(step.last) + 1)}
        found = _one_row_a_day(self.vendor.actions(symbol, sorted(years)), symbol)
        # An action that is only part of the story would be booked as a loss. So would a vendor's
        # row of zeros, which says that it does not know, and not that holders got nothing.
        found = found[(found[_PER_SHARE].fillna(0) != 0).any(axis=1)]
        rows = reference.read_actions(found, [symbol]).rows
        fits = np.zeros(len(rows), bool)
        for step in steps:
            due = (rows[:, 1] >= step.first) & (rows[:, 1] <= step.last)
            if due.any() and core.fits_preclose(step.close, rows[due, 4:], step.preclose, symbol):
                fits |= due
            else:
                self.vendor.add_note(self._describe_unexplained(symbol, step))
        return found[fits] if fits.any() else None

    def _describe_unexplained(self, symbol: str, step: _Step) -> str:
        if step.is_st and core.is_reorganisation_fall(step.close, step.preclose):
            return (
                f"The preclose of {symbol}, an ST stock, falls from {step.close:g} to "
                f"{step.preclose:g} on {show_day(step.last)}, and {self.vendor.name} has no action "
                "that fits. The new shares may have gone to creditors, so a run that holds it then "
                "stops with the doubt reorganisation. Import an action for that day with what "
                "holders got: cash=0 books the loss."
            )
        return (
            f"For some ex-dates, such as rights issues, {self.vendor.name} has no action that "
            "fits preclose. A backtest goes by preclose there, and books no dividend."
        )

    def _stored(self, security: Security, bar_folder: BarFolder, period: str) -> CheckedBars | None:
        if (bars := bar_folder.read(security.symbol, ends_only=True)) is None:
            return None
        return CheckedBars(security, bars, layout.BAR_MINUTES[period], "bfq")

    def _missing(self, security: Security, stored: CheckedBars | None) -> list[tuple[int, int]]:
        """The spans of days to ask for. Each reaches into the stored bars, to leave no hole."""
        listed, delisted, _ = security.listing
        start = max(DEFAULT_START if self.start is None else self.start, listed or 0)
        end = self.end if delisted is None else min(self.end, delisted)
        if stored is None:
            return [(start, end)] if self._has_session(start, end) else []
        days = stored.days.tolist()
        start = days[0] if self.start is None else start
        if self.refresh or self._is_suspect(stored):
            return [(min(start, days[0]), max(end, min(days[-1], self.end)))]
        spans = []
        if self._has_session(start, days[0] - 1):
            spans.append((start, days[:_OVERLAP][-1]))
        # A stock's bars usually end the day before it is delisted.
        due = end - 1 if end == delisted else end
        is_cut_short = stored.minutes and seconds_of(stored.bars)[-1] % DAY < CLOSE
        if self._has_session(days[-1] + (not is_cut_short), due):
            spans.append((days[-_OVERLAP:][0], end))
        return spans

    def _is_suspect(self, stored: CheckedBars) -> bool:
        """Bars that another program saved may lack preclose, be in lots, or be adjusted."""
        needs_preclose = stored.security.kind == "stock" and not stored.minutes
        if not stored.has("amount") or (needs_preclose and not stored.has("preclose")):
            return True
        # Vendors have a stray bad amount or two. Forward adjustment shows most in the first bars.
        first = stored.days[stored.traded.argmax()] * DAY_NS
        return any(found.bars > 2 or found.time == first for found in wrong_scale(stored, False))

    def _has_session(self, first: int, last: int) -> bool:
        return len(self.calendar.sessions(first, last)) > 0

    def _fetch(self, request: Request, security: Security, stored: CheckedBars | None) -> pa.Table:
        what, daily = f"The reply of {self.vendor.name}", request.period == "1d"
        frame = self.vendor.bars(request)
        if (earlier := self._under_former_code(request, frame)) is not None:
            frame = pd.concat([earlier, frame]) if len(frame) else earlier
        bars = normalized(pa.Table.from_pandas(frame, preserve_index=False), what, daily=daily)
        days = seconds_of(bars) // DAY
        bars = merge.in_order(bars.filter((days >= request.first) & (days <= request.last)), what)
        if len(bars) == 0 and self._must_have_bars(request, security, stored):
            span = f"{show_day(request.first)} to {show_day(request.last)}"
            raise Error(
                f"{self.vendor.name} sent no bars for {span}. Check the code, or try later."
            )
        return bars

    def _under_former_code(self, request: Request, reply: pd.DataFrame) -> pd.DataFrame | None:
        """Some vendors move a company's history to its current code, and some leave it behind."""
        change = core.find_code_change(request.symbol)
        if change is None or request.first >= change.day:
            return None
        day = pd.Timestamp(show_day(change.day))
        if len(reply) and (reply["date"] < day).any():
            return None
        last = min(request.last, change.day - 1)
        try:
            earlier = self.vendor.bars(replace(request, symbol=change.former, last=last))
        except RefusedError:
            raise
        except Error as error:
            note = f"{request.symbol} may lack its bars from before {day:%Y-%m-%d}. {error}"
            self.vendor.add_note(note)
            return None
        return earlier[earlier["date"] < day] if len(earlier) else None

    def _must_have_bars(
        self, request: Request, security: Security, stored: CheckedBars | None
    ) -> bool:
        """An empty reply is how vendors report a suspension, a wrong code and an outage alike."""
        listed, delisted, _ = security.listing
        if stored is not None:
            return not stored.minutes or self.vendor.keeps_old_minutes
        if listed is None:
            return True
        if request.period != "1d":
            return False
        return request.first <= listed or (self.vendor.fills_suspensions and delisted is None)

    def _refuse_other_prices(
        self, bar_folder: BarFolder, stored: CheckedBars, new: CheckedBars
    ) -> None:
        days, old, fresh = np.intersect1d(stored.days, new.days, True, return_indices=True)
        ours, theirs = stored["close"][old], new["close"][fresh]
        differ = np.abs(ours - theirs) > 1e-4 * theirs + 4e-4
        # One or two are corrections, or a bar that was saved before the close.
        if differ.sum() > 2 or (len(days) > 0 and (np.abs(ours / theirs - 1) > 0.3).all()):
            row = differ.argmax()
            raise Error(
                f"{bar_folder.path_of(stored.security.symbol)} does not hold raw prices: it closes "
                f"{show_day(days[row])} at {ours[row]:g}, and {self.vendor.name} at "
                f"{theirs[row]:g}. Move it to qfq or hfq, or delete it."
            )


def _unexplained_steps(stored: CheckedBars) -> Iterator[_Step]:
    days, actions = stored.days[stored.traded], stored.security.actions
    close, preclose, is_st = (
        stored[name][stored.traded] for name in ("close", "preclose", "is_st")
    )
    booked = [] if actions is None else actions.rows[~np.isnan(actions.rows[:, -1]), 1]
    moved = np.flatnonzero((preclose[1:] != close[:-1]) & ~np.isnan(preclose[1:])) + 1
    for row in np.setdiff1d(moved, np.searchsorted(days, booked)):
        if core.prices_differ(preclose[row], close[row - 1]):
            was_st = 1 in is_st[row - 1 : row + 1]
            yield _Step(days[row - 1] + 1, days[row], close[row - 1], preclose[row], was_st)


def _one_row_a_day(actions: pd.DataFrame, symbol: str) -> pd.DataFrame:
    """The actions by ex-date, added up where two share one, as a special dividend may."""
    rows = actions.reindex(columns=reference.ACTION_COLUMNS[1:])
    dates = ["record_date", "pay_date"]
    rows[dates] = rows[dates].astype("datetime64[ns]")
    rows["record_date"] = rows["record_date"].where(rows["record_date"] < rows["ex_date"])
    days = rows.groupby("ex_date")
    amounts = days[_PER_SHARE].sum(min_count=1).round(9)
    return amounts.join(days[["rights_price", *dates]].max()).reset_index().assign(symbol=symbol)


def _year(day: int) -> int:
    return int(show_day(day)[:4])
