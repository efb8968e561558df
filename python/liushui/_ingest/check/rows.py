"""Faults that a bar shows by itself."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from liushui._datadir.columns import DAY_NS, MINUTE_NS, PRICES, field, field_names, times_of
from liushui._datadir.merge import rows_differ
from liushui._ingest import resample
from liushui._ingest.check.subject import Finding, Subject, each_run, once

_PERSISTENT = 20  # sessions
_SLACK = 0.01
_BLOCK_RANGE = 3
_NOISE = 1e-6
# By the power of ten that amount / volume is above the price.
_UNITS = {
    2: "volume is in lots of 100, not shares",
    1: "volume is in lots of 10, not shares",
    -1: "volume is in lots and amount in thousands, not shares and yuan",
    -2: "volume is 100 times too large, or volume is in lots and amount in 10,000 yuan",
    -3: "amount is in thousands, not yuan",
    -4: "amount is in 10,000 yuan, not yuan",
}


def without_duplicates(bars: pa.Table) -> tuple[pa.Table, list[Finding]]:
    times = times_of(bars)
    if (np.diff(times) > 0).all():
        return bars, []
    bars, times = bars.take(np.argsort(times, kind="stable")), np.sort(times)
    repeats = np.diff(times) == 0
    differ = rows_differ(bars[:-1], bars[1:])
    found = [
        *once("duplicate", times, repeats & ~differ, "a row is repeated"),
        *each_run("duplicate", times, repeats & differ, "two rows for one time conflict"),
    ]
    return bars.filter(np.append(~repeats, True)), found


def impossible_bars(subject: Subject) -> Iterator[Finding]:
    bars, times = subject.bars, times_of(subject.bars)
    stored = field_names(bars.column_names)
    prices = np.array([field(bars, name) for name in PRICES if name in stored])
    volume, amount, high, low = (field(bars, name) for name in ("volume", "amount", "high", "low"))
    traded = (volume > 0) | ("volume" not in stored and ~np.isnan(field(bars, "close")))
    positive = ~(prices <= 0).any(axis=0)
    outside = ((prices > high * (1 + _NOISE)) | (prices < low * (1 - _NOISE))).any(axis=0)
    faults = {
        "open or close lies outside low to high": outside & traded & positive,
        "a price is missing from a bar with volume": np.isnan(prices).any(axis=0) & traded,
        "a value is infinite": np.isinf([*prices, volume, amount]).any(axis=0),
        "volume or amount is negative": (volume < 0) | (amount < 0),
    }
    for detail, flags in faults.items():
        yield from each_run("impossible", times, flags, detail)
    cause = "" if subject.adjust == "bfq" else ", as subtractive adjustment gives; use raw bars"
    yield from once("impossible", times, traded & ~positive, f"a price is zero or less{cause}")


def false_status(subject: Subject) -> Iterator[Finding]:
    if not subject.has("volume"):
        return
    times, status, has_volume = subject.days * DAY_NS, subject["tradestatus"], subject["volume"] > 0
    yield from each_run(
        "status", times, (status > 0) & ~has_volume, "tradestatus is 1 with no volume"
    )
    yield from each_run(
        "status", times, (status == 0) & has_volume, "tradestatus is 0 despite volume"
    )


def odd_stamps(subject: Subject) -> Iterator[Finding]:
    if not subject.minutes:
        return
    times = times_of(subject.bars)
    if resample.is_stamped_at_start(times, subject.minutes):
        detail = "bars are stamped at their start, so a strategy sees each one too early"
        yield Finding("stamp", int(times[0]), len(times), detail)
        return
    clock = times % DAY_NS / MINUTE_NS
    lunch = (clock > resample.MORNING_CLOSE) & (clock <= resample.AFTERNOON_OPEN)
    detail = "a bar is stamped in the lunch break; TongDaXin gives the 11:30 bar as 13:00"
    yield from once("stamp", times, lunch, detail)
    off_grid = (resample.trading_minutes(times) % subject.minutes != 0) | (clock % 1 != 0)
    detail = f"a stamp does not end a {subject.minutes}-minute bar; check the period"
    yield from once("stamp", times, off_grid & (clock > resample.MORNING_OPEN), detail)


def wrong_scale(subject: Subject, looks_adjusted: bool) -> Iterator[Finding]:
    """On raw bars in shares and yuan, amount / volume lies between low and high.

    `looks_adjusted` is the engine's verdict on the whole file.
    """
    unpaid = subject.traded & (subject["volume"] > 0) & (subject["amount"] == 0)
    yield from each_run("amount", subject.days * DAY_NS, unpaid, "amount is 0 despite volume")
    if subject.security.kind == "index" or subject.adjust == "hfq":
        return
    usable = subject.traded & (subject["volume"] > 0) & (subject["amount"] > 0)
    rows = np.flatnonzero(usable & (subject["low"] > 0) & (subject["high"] > 0))
    if subject.adjust == "qfq":
        # Only the latest prices are as traded. After subtraction, even those may be near zero.
        rows = rows[:0] if (subject["low"][subject.traded] < 0).any() else rows[-1:]
    yield from _off_tick(subject) if len(rows) == 0 else _off_average(subject, rows, looks_adjusted)


def _off_average(
    subject: Subject, rows: NDArray[np.intp], looks_adjusted: bool
) -> Iterator[Finding]:
    times, low, high = subject.days[rows] * DAY_NS, subject["low"][rows], subject["high"][rows]
    average = subject["amount"][rows] / subject["volume"][rows]
    left = _is_outside(average, low, high)
    for power, detail in _UNITS.items():
        fits = left & ~_is_outside(average / 10.0**power, low, high)
        yield from once("units", times, fits, detail)
        left &= ~fits
    if subject.adjust == "qfq":
        return
    if looks_adjusted:
        detail = "amount / volume stays outside the bars: the prices look adjusted, not raw"
        for found in once("adjusted", times, (average < low) | (average > high), detail):
            yield found._replace(code="looks_adjusted")
    else:
        yield from _off_tick(subject)
        if subject.security.board == "beijing":  # its totals include block trades, at other prices
            left &= (average < low / _BLOCK_RANGE) | (average > high * _BLOCK_RANGE)
        yield from each_run(
            "amount",
            times,
            left,
            lambda row: f"amount / volume is {average[row]:.3f}, outside {low[row]} to {high[row]}",
        )


def _is_outside(
    price: NDArray[np.float64], low: NDArray[np.float64], high: NDArray[np.float64]
) -> NDArray[np.bool_]:
    return (price < low * (1 - _SLACK)) | (price > high * (1 + _SLACK))


def _off_tick(subject: Subject) -> Iterator[Finding]:
    close = subject["close"]
    # By more than a float32 would be.
    off = subject.traded & (np.abs(close - close.round(3)) > 2e-7 * np.abs(close))
    if subject.adjust == "bfq" and off.sum() >= _PERSISTENT:
        detail = "closes are not whole ticks: the prices look adjusted, not raw"
        yield from once("adjusted", subject.days * DAY_NS, off, detail)
