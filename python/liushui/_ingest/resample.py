"""Minute bars to longer periods, counted in trading minutes so that none spans the lunch break."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from liushui._base.clock import CLOSE, DAY, NANOSECONDS
from liushui._base.errors import Error, choose
from liushui._base.native import core
from liushui._base.progress import progress
from liushui._datadir import BarFolder, Written, layout, merge, read_bars, write_bars
from liushui._datadir.columns import field, field_names, normalized, seconds_of, times_of
from liushui._tabular.user_table import TableLike, to_arrow


def resample(
    bars: TableLike,
    period: str,
    *,
    source: str | None = None,
    symbols: Iterable[str] | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Minute bars as bars of a longer `period`, each stamped at its end.

    Args:
        bars: One symbol's minute bars, as a pandas, Polars or Arrow table, or else the path of a
            datadir, in which the longer bars are stored beside the minute bars.
        period: The longer period: "5m", "15m", "30m", "60m", "1h" or "1d".
        source, symbols: In a datadir, resample only this source's bars, or these symbols'.
        overwrite: In a datadir, replace bars that are already stored for `period`.

    Returns:
        For a table, the longer bars. For a datadir, the rows `added` and `changed` in each `file`.

    Example:
        >>> stamps = pd.date_range("2024-01-02 09:31", periods=10, freq="min")
        >>> minutes = pd.DataFrame({"date": stamps, "close": range(10, 20), "volume": 100})
        >>> ls.resample(minutes, "5m").to_numpy().tolist()
        [[14.0, 500.0], [19.0, 500.0]]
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
    frame: pd.DataFrame = fold_bars(table, minutes).to_pandas().set_index("date")
    return frame


def is_stamped_at_start(bars: pa.Table, minutes: int) -> bool:
    clock = seconds_of(bars) % DAY // 60 * 60
    has_ends = np.isin(clock, (core.MORNING_CLOSE, CLOSE)).any()
    return bool(not has_ends and np.isin((core.MORNING_OPEN, CLOSE - 60 * minutes), clock).all())


def fold_bars(bars: pa.Table, minutes: int) -> pa.Table:
    """Adds up sorted bars into bars of `minutes`, or into whole sessions if that is 0."""
    ends = _bar_ends(bars, minutes)
    stamps = np.unique(ends if minutes else ends // DAY * DAY)
    columns = {"date": pa.array(stamps * NANOSECONDS, pa.timestamp("ns"))}
    close, volume = field(bars, "close"), field(bars, "volume")
    for name, stored in field_names(bars.column_names).items():
        if bars[stored].type == pa.float64():
            columns[stored] = core.fold_field(name, bars[stored].to_numpy(), ends, close, volume)
    return pa.table({name: values for name, values in columns.items() if values is not None})


def _bar_ends(bars: pa.Table, minutes: int) -> NDArray[np.int64]:
    return core.bar_ends(seconds_of(bars), minutes or core.SESSION_MINUTES)


def _refuse_unfit(bars: pa.Table, minutes: int, what: str) -> None:
    if "close" not in field_names(bars.column_names):
        raise Error(f"{what} has no 'close' column. It has: {', '.join(bars.column_names)}.")
    times = seconds_of(bars)
    elapsed = np.unique(core.trading_minutes(times[times % DAY > core.MORNING_OPEN]))
    step = int(np.gcd.reduce(elapsed)) if len(elapsed) > 2 else 1
    if minutes % step:
        raise Error(f"{what} has {step}-minute bars, which do not add up to {minutes} minutes.")
    if is_stamped_at_start(bars, step):
        raise Error(f"{what} has bars stamped at their start. Add {step} min to each stamp.")


def _resample_stored(
    datadir: Path, period: str, source: str | None, symbols: Iterable[str] | None, overwrite: bool
) -> pd.DataFrame:
    def length(folder: core.Folder) -> int:
        return layout.minutes_of(folder) or core.SESSION_MINUTES

    target = layout.BAR_MINUTES[period] or core.SESSION_MINUTES
    folders = sorted(layout.stored_folders(datadir, source, None), key=length)
    folders = [folder for folder in folders if length(folder) < target]
    if not folders:
        raise Error(f"{datadir / (source or '')} has no minute bars shorter than {period}.")
    wanted = layout.chosen_symbols(symbols, folders)
    bar_folders = {
        folder: BarFolder(datadir, folder.source, period, folder.path.name) for folder in folders
    }
    # The current code's bars go first, since they count where both codes have a date.
    wanted.sort(key=lambda symbol: symbol != core.current_symbol(symbol))
    jobs = [(folder, symbol) for folder in folders for symbol in wanted if symbol in folder]
    written: dict[tuple[str, Path], Written] = {}
    places: dict[tuple[str, Path], tuple[str, str]] = {}
    with progress() as show:
        # The shortest bars come first. Longer ones fill in the dates that those do not cover.
        for done, (folder, symbol) in enumerate(jobs, 1):
            bar_folder = bar_folders[folder]
            key = (core.current_symbol(symbol), bar_folder.path)
            bars = _finished_bars(folder.file_of(symbol), layout.BAR_MINUTES[period])
            result = _add(bar_folder, symbol, bars, overwrite and key not in written)
            written[key] = written.get(key, Written()) + result
            path = bar_folder.path_of(symbol)
            places[key] = (core.canonical_symbol(path.stem), str(path))
            if show:
                show("Resampling", done, len(jobs))
    rows = [(*places[key], rows.added, rows.changed) for key, rows in written.items()]
    return pd.DataFrame(rows, columns=["symbol", "file", "added", "changed"])


def _finished_bars(file: str, minutes: int) -> pa.Table:
    """The file's bars folded, less a last one whose minutes are still to come."""
    bars = merge.in_order(read_bars(Path(file), daily=False), file)
    if len(bars) == 0:
        return bars
    _refuse_unfit(bars, minutes, file)
    longer, last = fold_bars(bars, minutes), bars[-1:]
    return longer if seconds_of(last)[0] >= _bar_ends(last, minutes)[0] else longer[:-1]


def _add(bar_folder: BarFolder, symbol: str, bars: pa.Table, overwrite: bool) -> Written:
    stored = None if overwrite or len(bars) == 0 else bar_folder.read(symbol)
    if stored is None:
        return write_bars(bar_folder, symbol, bars)
    new = bars.filter(~np.isin(times_of(bars), times_of(stored)))
    if len(new) and not bar_folder.raw and not merge.shares_basis(stored, bars):
        raise Error(
            f"{bar_folder.path_of(symbol)} holds adjusted prices on another basis than the minute "
            "bars. Resample with overwrite, or delete that file."
        )
    return write_bars(bar_folder, symbol, new, same_basis=True)
