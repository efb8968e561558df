"""Reads a benchmark, and compares a run with it."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from liushui import _layout, _remote
from liushui._data import Data
from liushui._errors import Error
from liushui._native import core
from liushui._options import to_index
from liushui._tables import read_table
from liushui._warnings import notice


def read_benchmark(benchmark: Any, data: Data) -> "pd.Series[float]":
    """Its closing level on each day."""
    if isinstance(benchmark, pd.Series):
        levels = _from_table(pd.DataFrame({"date": benchmark.index, "close": benchmark.to_numpy()}))
    elif isinstance(benchmark, os.PathLike) or _is_path(benchmark):
        levels = _from_table(benchmark)
    elif isinstance(benchmark, str):
        levels = _from_symbol(benchmark, data)
    else:
        raise Error("benchmark must be a symbol, a path, or a Series of levels indexed by date.")
    levels = levels.dropna()
    if levels.empty or (levels <= 0).any():
        raise Error("The benchmark must hold positive price levels, not returns, and some of them.")
    return levels.groupby(pd.DatetimeIndex(levels.index).normalize()).last()


def compare(
    totals: "pd.Series[float]",
    levels: "pd.Series[float]",
    cash: float,
    periods_per_year: float,
    risk_free: float,
) -> tuple["pd.Series[float]", dict[str, float], list[str]]:
    """The benchmark on the run's dates, the metrics against it, and what was assumed."""
    days = pd.DatetimeIndex(totals.index).normalize()
    aligned = (
        levels.reindex(days, method="ffill").where(days <= levels.index[-1]).set_axis(totals.index)
    )
    covered = aligned.notna().to_numpy()
    if not covered.any():
        return aligned, {}, [notice("benchmark_absent")]
    assumed: list[str] = []
    if not covered.all():
        first, last = days[covered][[0, -1]]
        assumed.append(notice("benchmark_short", first.date(), last.date()))
    if gaps := int((~days[covered].isin(levels.index)).sum()):
        assumed.append(notice("benchmark_gaps", gaps))
    own, other = (np.asarray(series[covered], np.float64) for series in (totals, aligned))
    initial = cash if covered[0] else own[0]
    metrics = core.benchmark_metrics(own, other, initial, periods_per_year, risk_free)
    return aligned, dict(metrics), assumed


def _is_path(benchmark: object) -> bool:
    return isinstance(benchmark, str) and (
        benchmark.lower().endswith((".parquet", ".csv", ".tsv", ".txt"))
        or os.path.isfile(benchmark)
    )


def _from_table(source: Any) -> "pd.Series[float]":
    table = read_table(source, "The benchmark", ["date", "close"])
    table.require("date", "close")
    seconds = table.seconds("date")
    if np.isnan(seconds).any():
        raise Error(f"{table.name} has a row without a date.")
    rows = pd.DataFrame(
        {"date": to_index(seconds.astype(np.int64)), "close": table.numbers("close")}
    )
    levels = rows.dropna().drop_duplicates().set_index("date")["close"].sort_index()
    if not levels.index.is_unique:
        raise Error(
            f"{table.name} has two closes for {levels.index[levels.index.duplicated()][0]}."
        )
    return levels


def _from_symbol(symbol: str, data: Data) -> "pd.Series[float]":
    # Bare digits mean the stock, but as a benchmark 000300 can only be the index.
    for spelling in [f"{symbol}.SH", symbol] if symbol.isdigit() else [symbol]:
        for file, minutes, is_raw in files_of(spelling, data):
            dataset = core.Dataset()
            dataset.verbatim, dataset.bar_minutes = True, minutes
            canonical = core.canonical_symbol(spelling)
            adjusts = is_raw and core.Rulebook().board(canonical) != "index"
            dataset.prices = core.Prices.BACKWARD_FROM_RAW if adjusts else core.Prices.ADJUSTED
            if data._cache_dir is not None:
                dataset.cache_dir = data._cache_dir
            dataset.add_symbol(canonical, file, None, None, None, "")
            computed = core.compute(dataset, {}, ["close"], core.Options(), None)
            return pd.Series(computed.take(0)[:, 0], to_index(computed.times()))
    raise Error(
        f"The benchmark {symbol!r} has no file under {data.datadir}. Add its daily bars, or pass a "
        "path or a Series."
    )


def files_of(symbol: str, data: Data) -> list[tuple[str, int, bool]]:
    """Each with its bar length and whether it is raw; the run's own source first."""
    minutes = _layout.BAR_MINUTES[data.period]
    if file := (data._frame_files or {}).get(core.canonical_symbol(symbol)):
        return [(file, minutes, data.adjust == "bfq")]
    sources = [data.datadir / data._source(), *sorted(data.datadir.glob("*"))]
    places: list[tuple[Path, int]] = [(data.datadir / "index", 0)]
    for period, length in (("1d", 0), (data.period, minutes)):
        names = ("index", "bfq", "hfq", "qfq")
        places += [(source / period / name, length) for source in sources for name in names]
    folders = [(_layout.Folder(path), length) for path, length in dict.fromkeys(places)]
    found = [
        (folder.file_of(symbol), length, folder.path.name == "bfq")
        for folder, length in folders
        if symbol in folder
    ]
    _remote.fetch(file for file, _, _ in found)
    return found
