"""Faults that a bar shows by itself."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from liushui._base.clock import DAY
from liushui._base.native import core
from liushui._datadir.columns import DAY_NS, PRICES, field, field_names, seconds_of, times_of
from liushui._datadir.merge import rows_differ
from liushui._ingest.check.checked_bars import CheckedBars, Finding, each_run, once
from liushui._ingest.resample import is_stamped_at_start

_PERSISTENT = 20  # sessions
_SLACK = 0.01  # the share by which an average price may lie outside its bar
_BLOCK_RANGE = 3  # the factor by which block trades may move it
_NOISE = 1e-6
# The likely mistake, by the power of ten that amount / volume is above the price.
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


def impossible_bars(checked: CheckedBars) -> Iterator[Finding]:
    bars, times = checked.bars, times_of(checked.bars)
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
    cause = "" if checked.adjust == "bfq" else ", as subtractive adjustment gives; use raw bars"
    yield from once("impossible", times, traded & ~positive, f"a price is zero or less{cause}")


def false_status(checked: CheckedBars) -> Iterator[Finding]:
    if not checked.has("volume"):
        return
    times, status, has_volume = checked.days * DAY_NS, checked["tradestatus"], checked["volume"] > 0
    yield from each_run(
        "status", times, (status > 0) & ~has_volume, "tradestatus is 1 with no volume"
    )
    yield from each_run(
        "status", times, (status == 0) & has_volume, "tradestatus is 0 despite volume"
    )


def odd_stamps(checked: CheckedBars) -> Iterator[Finding]:
    if not checked.minutes:
        return
    times = times_of(checked.bars)
    if is_stamped_at_start(checked.bars, checked.minutes):
        detail = "bars are stamped at their start, so a strategy sees each one too early"
        yield Finding("stamp", int(times[0]), len(times), detail)
        return
    clock = seconds_of(checked.bars) % DAY
    lunch = (clock > core.MORNING_CLOSE) & (clock <= core.AFTERNOON_OPEN)
    detail = "a bar is stamped in the lunch break; TongDaXin gives the 11:30 bar as 13:00"
    yield from once("stamp", times, lunch, detail)
    off_grid = (core.trading_minutes(clock) % checked.minutes != 0) | (clock % 60 != 0)
    detail = f"a stamp does not end a {checked.minutes}-minute bar; check the period"
    yield from once("stamp", times, off_grid & (clock > core.MORNING_OPEN), detail)


def wrong_scale(checked: CheckedBars, looks_adjusted: bool) -> Iterator[Finding]:
    """On raw bars in shares and yuan, amount / volume lies between low and high.

    `looks_adjusted` is the engine's verdict on the whole file.
    """
    unpaid = checked.traded & (checked["volume"] > 0) & (checked["amount"] == 0)
    yield from each_run("amount", checked.days * DAY_NS, unpaid, "amount is 0 despite volume")
    if checked.security.kind == "index" or checked.adjust == "hfq":
        return
    usable = checked.traded & (checked["volume"] > 0) & (checked["amount"] > 0)
    rows = np.flatnonzero(usable & (checked["low"] > 0) & (checked["high"] > 0))
    if checked.adjust == "qfq":
        # Only the latest prices are as traded. After subtraction, even those may be near zero.
        rows = rows[:0] if (checked["low"][checked.traded] < 0).any() else rows[-1:]
    yield from _off_tick(checked) if len(rows) == 0 else _off_average(checked, rows, looks_adjusted)


def _off_average(
    checked: CheckedBars, rows: NDArray[np.intp], looks_adjusted: bool
) -> Iterator[Finding]:
    times, low, high = checked.days[rows] * DAY_NS, checked["low"][rows], checked["high"][rows]
    average = checked["amount"][rows] / checked["volume"][rows]
    left = _is_outside(average, low, high)
    for power, detail in _UNITS.items():
        fits = left & ~_is_outside(average / 10.0**power, low, high)
        yield from once("units", times, fits, detail)
        left &= ~fits
    if checked.adjust == "qfq":
        return
    if looks_adjusted:
        detail = "amount / volume stays outside the bars: the prices look adjusted, not raw"
        for found in once("adjusted", times, (average < low) | (average > high), detail):
            yield found._replace(code="looks_adjusted")
    else:
        yield from _off_tick(checked)
        if core.board_of(checked.security.symbol) == "beijing":
            # Its totals include block trades, at other prices.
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


def _off_tick(checked: CheckedBars) -> Iterator[Finding]:
    close = checked["close"]
    # A close counts only if it misses the finest tick by more than a float32 would.
    off = checked.traded & (np.abs(close - close.round(3)) > 2e-7 * np.abs(close))
    if checked.adjust == "bfq" and off.sum() >= _PERSISTENT:
        detail = "closes are not whole ticks: the prices look adjusted, not raw"
        yield from once("adjusted", checked.days * DAY_NS, off, detail)
