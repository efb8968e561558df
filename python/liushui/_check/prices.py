"""Faults in the step from one session's close to the next session."""

import csv
import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from liushui._check.subject import Finding, Subject, each_run, once
from liushui._native import core
from liushui._reference import ex_price
from liushui._store.columns import DAY_NS

DISPUTED = 0.02
"""Buy-backs and rounding put the exchanges' formula up to about 1% from their own figure."""

_TICK = 0.01
_UNLIMITED_BARS = 5  # after a listing
_LONG_PAUSE = 5  # sessions; a relisting or a delisting period opens without a limit
_WIDEST_FUND_LIMIT = 0.2
_BEIJING_OPENED = np.datetime64("2021-11-15").astype(np.int64)


@dataclass(frozen=True)
class Steps:
    """One entry for each traded session but the first."""

    days: NDArray[np.int64]
    earlier_days: NDArray[np.int64]
    earlier: NDArray[np.float64]
    """The last close."""
    close: NDArray[np.float64]
    preclose: NDArray[np.float64]
    by_actions: NDArray[np.float64]
    """The last close after the actions since; NaN if there is none."""
    by_factor: NDArray[np.float64]

    @property
    def restated(self) -> NDArray[np.bool_]:
        """Whether `preclose` shows an ex-date."""
        return np.abs(self.preclose - self.earlier) > 5e-7 * np.abs(self.earlier)

    @property
    def disputed(self) -> NDArray[np.bool_]:
        """Whether the actions cannot be what `preclose` shows."""
        gap = np.abs(self.by_actions - self.preclose)
        return gap > np.where(self.restated, DISPUTED * self.preclose + _TICK, 2.5 * _TICK)


def steps_of(subject: Subject) -> Steps:
    days = subject.days[subject.traded]
    close, preclose, factor = (subject[n][subject.traded] for n in ("close", "preclose", "factor"))
    actions = subject.security.actions if subject.adjust == "bfq" else subject.security.actions[:0]
    rows = np.searchsorted(days, actions[:, 1])
    by_actions = np.full(len(days), np.nan)
    for row in np.unique(rows[(rows > 0) & (rows < len(days))]):
        by_actions[row] = ex_price(close[row - 1], actions[rows == row])
    by_factor = close[:-1] * factor[:-1] / factor[1:]
    if subject.adjust != "bfq":
        by_factor[:] = np.nan
    return Steps(
        days[1:], days[:-1], close[:-1], close[1:], preclose[1:], by_actions[1:], by_factor
    )


def odd_steps(
    subject: Subject, sessions: NDArray[np.int64], gaps: NDArray[np.int64], daily: Subject | None
) -> Iterator[Finding]:
    """`gaps` are days already reported missing. Minute bars learn of ex-dates from `daily`."""
    if subject.security.kind == "index" or (subject["close"][subject.traded] <= 0).any():
        return
    steps = steps_of(subject)
    whole = np.searchsorted(gaps, steps.days) == np.searchsorted(gaps, steps.earlier_days)
    if subject.adjust == "bfq" and not subject.minutes:
        yield from _odd_ex_dates(subject, steps, whole)
    quoted = steps.preclose.copy()
    if subject.minutes:  # their own preclose may be the previous minute's
        quoted[~steps.restated] = np.nan
    if daily is not None:
        _, own, other = np.intersect1d(steps.days, daily.days, True, return_indices=True)
        quoted[own] = np.where(daily["preclose"][other] > 0, daily["preclose"][other], quoted[own])
    yield from _jumps(subject, steps, quoted, sessions, whole)


def _odd_ex_dates(subject: Subject, steps: Steps, whole: NDArray[np.bool_]) -> Iterator[Finding]:
    times, unlisted = steps.days * DAY_NS, steps.restated & np.isnan(steps.by_actions) & whole
    if unlisted.sum() > max(10, len(times) / 10):
        detail = "preclose is so often not the last close that it must be on another basis"
        yield from once("preclose", times, unlisted, detail)
        return

    def against_close(row: int) -> str:
        return f"preclose is {steps.preclose[row]:g} after a close of {steps.earlier[row]:g}"

    rises = steps.preclose > steps.earlier
    # A fund's units are consolidated now and then. A stock's hardly ever are.
    if subject.security.kind == "stock":
        yield from each_run("preclose", times, unlisted & rises, against_close)
    yield from each_run(
        "action",
        times,
        steps.disputed & whole,
        lambda row: f"{against_close(row)}, but the actions give {steps.by_actions[row]:.2f}",
    )


def _jumps(
    subject: Subject,
    steps: Steps,
    quoted: NDArray[np.float64],
    sessions: NDArray[np.int64],
    whole: NDArray[np.bool_],
) -> Iterator[Finding]:
    base = quoted
    for fallback in (steps.by_actions, steps.by_factor, steps.earlier):
        base = np.where(base > 0, base, fallback)
    move = steps.close / base - 1
    beyond = np.abs(move) > _limits(subject.security.board, steps.days) + 0.005 + _TICK / base
    paused = np.searchsorted(sessions, steps.days) - np.searchsorted(sessions, steps.earlier_days)
    beyond &= whole & ~((paused > _LONG_PAUSE) & ((quoted > 0) | (move > 0)))
    listed = subject.security.listing[0]
    since = np.searchsorted(steps.days, subject.days[0] if listed is None else listed)
    if listed is None or listed + 2 * _UNLIMITED_BARS >= subject.days[0]:
        beyond[since : since + _UNLIMITED_BARS] = False
    if subject.adjust != "bfq":
        detail = (
            "adjusted prices move past the limit: two bases are joined, or they are subtractive"
        )
        yield from once("jump", steps.days * DAY_NS, beyond, detail)
        return
    yield from each_run(
        "jump",
        steps.days * DAY_NS,
        beyond,
        lambda row: (
            f"{move[row]:+.1%} from {base[row]:g} to {steps.close[row]:g} is past the limit, and "
            "no ex-date explains it"
        ),
    )


def _limits(board: str, days: NDArray[np.int64]) -> NDArray[np.float64]:
    """The widest daily limit on the board, or infinity."""
    limits = np.full(len(days), np.inf)
    for first, percent in _limit_changes(board):
        limits[days >= first] = _WIDEST_FUND_LIMIT if board == "fund" else percent / 100
    if board == "beijing":  # before then, the same codes traded over the counter
        limits[days < _BEIJING_OPENED] = np.inf
    return limits


@functools.cache
def _limit_changes(board: str) -> list[tuple[int, int]]:
    rows = csv.DictReader(core.builtin_tables()["limits"].splitlines())
    return sorted(
        (int(np.datetime64(row["from"] or "1970-01-01").astype(np.int64)), int(row["percent"]))
        for row in rows
        if row["board"] == board
    )
