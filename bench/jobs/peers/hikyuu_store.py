"""Copies a data set into Hikyuu's own store, HDF5 and SQLite, which is how its users keep bars."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hikyuu.data import common_h5, common_sqlite3

from bench.jobs.protocol import Request, Sample, versions

MARKETS = ("SH", "SZ")
A_SHARE = 1


def write(request: Request) -> Sample:
    unfinished = request.beside("hikyuu.unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    _write_store(request.files, unfinished)
    unfinished.rename(request.beside("hikyuu"))
    return Sample(0.0, len(request.files), "symbols", versions("hikyuu"))


def _write_store(files: list[Path], folder: Path) -> None:
    with closing(sqlite3.connect(folder / "stock.db")) as catalogue:
        common_sqlite3.create_database(catalogue)
        for market in MARKETS:
            market_id = common_sqlite3.get_marketid(catalogue, market)
            with common_h5.open_h5file(folder, market, "day") as store:
                for path in (path for path in files if path.stem.endswith(market)):
                    code, bars = path.stem[:6], pd.read_parquet(path)
                    table = common_h5.get_h5table(store, market, code)
                    table.append(_records(bars, table.dtype))
                    table.close()
                    catalogue.execute(
                        "insert into Stock(marketid, code, name, type, valid, startDate, endDate)"
                        " values (?, ?, ?, ?, 1, ?, 99999999)",
                        (market_id, code, code, A_SHARE, int(f"{bars.index[0]:%Y%m%d}")),
                    )
        catalogue.commit()


def _records(bars: pd.DataFrame, layout: Any) -> Any:
    """Hikyuu has times as YYYYMMDDhhmm, prices in 0.001, amounts in 1,000 and volumes in lots."""
    records = np.zeros(len(bars), layout)
    days = pd.DatetimeIndex(bars.index)
    records["datetime"] = (days.year * 10_000 + days.month * 100 + days.day).astype(int) * 10_000
    for field in ("open", "high", "low", "close"):
        records[f"{field}Price"] = (bars[field] * 1000).round()
    records["transAmount"] = bars["amount"] / 1000
    records["transCount"] = bars["volume"] / 100
    return records
