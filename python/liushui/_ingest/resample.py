"""Minute bars to longer periods, counted in trading minutes so that none spans the lunch break."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from liushui._base.errors import Error, choose
from liushui._base.native import core
from liushui._base.progress import progress
from liushui._datadir import BarFolder, Written, layout, merge, read_bars, write_bars
from liushui._datadir.columns import DAY_NS, MINUTE_NS, field, field_names, normalized, times_of
from liushui._tabular.user_table import TableLike, to_arrow

SESSION_MINUTES = 240
MORNING_OPEN, MORNING_CLOSE, AFTERNOON_OPEN, AFTERNOON_CLOSE = 570, 690, 780, 900
"""In minutes after midnight."""

_HALF = SESSION_MINUTES // 2
_SUMMED = ("volume", "amount", "turn")
_LATEST = ("close", "factor", "is_st", "up_limit", "down_limit")


def resample(
    bars: TableLike,
    period: str,
    *,
    source: str | None = None,
    symbols: Iterable[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Minute bars as bars of a longer `period`, each stamped at its end.

    Given one symbol's frame, returns the longer bars. Given a datadir, stores them beside the
    minute bars, and returns the rows added and changed in each file. Bars that are already stored
    for `period` are kept unless `overwrite` is set.
    """
    minutes = layout.BAR_MINUTES[choose("period", period, layout.BAR_MINUTES)]
    if isinstance(bars, str | os.PathLike):
        return _resample_stored(layout.datadir_of(bars), period, source, symbols, overwrite)
    if source or symbols or overwrite:
        raise Error("source, symbols and overwrite are for a datadir, not for a frame.")
    what = "The frame"
    table = merge.in_order(normalized(to_arrow(bars, what), what, daily=False), what)
    if len(table) == 0:
        raise Error("The frame has no rows.")
    _refuse_unfit(table, minutes, what)
    frame: pd.DataFrame = aggregated(table, minutes).to_pandas().set_index("date")
    return frame


def trading_minutes(times: NDArray[np.int64]) -> NDArray[np.int64]:
    """1 to 240. The opening auction joins 1, a 13:00 stamp 120, and after-hours trading 240."""
    clock: NDArray[np.int64] = -(-(times % DAY_NS) // MINUTE_NS)
    morning: NDArray[np.int64] = (clock - MORNING_OPEN).clip(1, _HALF)
    afternoon: NDArray[np.int64] = (clock - AFTERNOON_OPEN).clip(0, _HALF)
    return morning + afternoon


def is_stamped_at_start(times: NDArray[np.int64], minutes: int) -> bool:
    clock = times % DAY_NS // MINUTE_NS
    ends = np.isin(clock, (MORNING_CLOSE, AFTERNOON_CLOSE)).any()
    return bool(not ends and np.isin((MORNING_OPEN, AFTERNOON_CLOSE - minutes), clock).all())


def aggregated(bars: pa.Table, minutes: int) -> pa.Table:
    """Of bars in order. `minutes` is 0 for whole sessions."""
    ends = _ends(times_of(bars), minutes)
    starts = np.flatnonzero(np.diff(ends, prepend=0))
    stamps = ends[starts] if minutes else ends[starts] // DAY_NS * DAY_NS
    volume, close = field(bars, "volume"), _last(field(bars, "close"), starts)
    # A minute without a trade only repeats an older price, which must not widen the range.
    traded = volume > 0
    counts = traded | np.repeat(
        ~np.logical_or.reduceat(traded, starts), np.diff([*starts, len(bars)])
    )
    columns: dict[str, Any] = {"date": pa.array(stamps, pa.timestamp("ns"))}
    for name, stored in field_names(bars.column_names).items():
        values = field(bars, name)
        if name in _SUMMED and values.dtype == np.float64:
            columns[stored] = _sum(values, starts)
        elif name in _LATEST:
            columns[stored] = _last(values, starts)
        elif name == "open":
            columns[stored] = _first(np.where(counts & (values != 0), values, np.nan), starts)
        elif name in ("high", "low"):
            extreme = np.fmax if name == "high" else np.fmin
            columns[stored] = extreme(
                extreme.reduceat(np.where(counts, values, np.nan), starts), close
            )
        elif name == "preclose":
            columns[stored] = values[starts]
        elif name == "tradestatus":
            columns[stored] = np.fmax.reduceat(values, starts)
        elif name == "vwap":
            with np.errstate(all="ignore"):
                columns[stored] = _sum(values * volume, starts) / _sum(volume, starts)
    return pa.table(columns)


def _ends(times: NDArray[np.int64], minutes: int) -> NDArray[np.int64]:
    length = minutes or SESSION_MINUTES
    elapsed = -(-trading_minutes(times) // length) * length
    clock = elapsed + np.where(elapsed > _HALF, AFTERNOON_OPEN - _HALF, MORNING_OPEN)
    return times // DAY_NS * DAY_NS + clock * MINUTE_NS


def _sum(values: NDArray[np.float64], starts: NDArray[np.intp]) -> NDArray[np.float64]:
    known = ~np.isnan(values)
    sums = np.add.reduceat(np.where(known, values, 0), starts)
    return np.where(np.logical_or.reduceat(known, starts), sums, np.nan)


def _first(values: NDArray[np.float64], starts: NDArray[np.intp]) -> NDArray[np.float64]:
    rows = np.where(np.isnan(values), len(values), np.arange(len(values)))
    return np.append(values, np.nan)[np.minimum.reduceat(rows, starts)]


def _last(values: NDArray[np.float64], starts: NDArray[np.intp]) -> NDArray[np.float64]:
    rows = np.where(np.isnan(values), -1, np.arange(len(values)))
    return np.append(values, np.nan)[np.maximum.reduceat(rows, starts)]


def _refuse_unfit(bars: pa.Table, minutes: int, what: str) -> None:
    if "close" not in field_names(bars.column_names):
        raise Error(f"{what} has no 'close' column. It has: {', '.join(bars.column_names)}.")
    times = times_of(bars)
    elapsed = np.unique(trading_minutes(times[times % DAY_NS > MORNING_OPEN * MINUTE_NS]))
    step = int(np.gcd.reduce(elapsed)) if len(elapsed) > 2 else 1
    if minutes % step:
        raise Error(f"{what} has {step}-minute bars, which do not add up to {minutes} minutes.")
    if is_stamped_at_start(times, step):
        raise Error(f"{what} has bars stamped at their start. Add {step} min to each stamp.")


def _resample_stored(
    datadir: Path, period: str, source: str | None, symbols: Iterable[str] | None, overwrite: bool
) -> pd.DataFrame:
    def length(folder: layout.Folder) -> int:
        return layout.BAR_MINUTES[folder.path.parent.name] or SESSION_MINUTES

    target = layout.BAR_MINUTES[period] or SESSION_MINUTES
    folders = sorted(layout.stored_folders(datadir, source, None), key=length)
    folders = [folder for folder in folders if length(folder) < target]
    if not folders:
        raise Error(f"{datadir / (source or '')} has no minute bars shorter than {period}.")
    wanted = layout.chosen_symbols(symbols, folders)
    shelves = [BarFolder(datadir, f.source, period, f.path.name) for f in folders]
    # The current code's bars go first, since they count where both codes have a date.
    wanted.sort(key=lambda symbol: symbol != core.current_symbol(symbol))
    jobs = [
        (f, shelf, s) for f, shelf in zip(folders, shelves, strict=True) for s in wanted if s in f
    ]
    written: dict[tuple[str, Path], Written] = {}
    places: dict[tuple[str, Path], tuple[str, str]] = {}
    with progress() as show:
        # The shortest bars come first. Longer ones fill in the dates that those do not cover.
        for done, (folder, shelf, symbol) in enumerate(jobs, 1):
            key = (core.current_symbol(symbol), shelf.path)
            bars = _finished_bars(folder.file_of(symbol), layout.BAR_MINUTES[period])
            result = _add(shelf, symbol, bars, overwrite and key not in written)
            written[key] = written.get(key, Written()) + result
            path = shelf.path_of(symbol)
            places[key] = (core.canonical_symbol(path.stem), str(path))
            if show:
                show("Resampling", done, len(jobs))
    rows = [(*places[key], rows.added, rows.changed) for key, rows in written.items()]
    return pd.DataFrame(rows, columns=["symbol", "file", "added", "changed"])


def _finished_bars(file: str, minutes: int) -> pa.Table:
    """Without a last bar whose minutes are still to come."""
    bars = merge.in_order(read_bars(Path(file), daily=False), file)
    if len(bars) == 0:
        return bars
    _refuse_unfit(bars, minutes, file)
    longer, last = aggregated(bars, minutes), times_of(bars)[-1:]
    return longer if last[0] >= _ends(last, minutes)[0] else longer[:-1]


def _add(shelf: BarFolder, symbol: str, bars: pa.Table, overwrite: bool) -> Written:
    stored = None if overwrite or len(bars) == 0 else shelf.read(symbol)
    if stored is None:
        return write_bars(shelf, symbol, bars)
    new = bars.filter(~np.isin(times_of(bars), times_of(stored)))
    if len(new) and not shelf.raw and not merge.shares_basis(stored, bars):
        raise Error(
            f"{shelf.path_of(symbol)} holds adjusted prices on another basis than the minute bars. "
            "Resample with overwrite, or delete that file."
        )
    return write_bars(shelf, symbol, new, same_basis=True)
