"""A data set's adjusted closes as one matrix, for the jobs that start with them in memory."""

from pathlib import Path

import numpy as np
import pandas as pd

from bench.jobs.protocol import Request


def closes_file(request: Request) -> Path:
    """The path of a NumPy file of dates × symbols, which is written on first use."""
    path = request.beside("raw-closes.npy" if request.is_raw else "closes.npy")
    if not path.exists():
        closes = {file.stem: _adjusted_close(file, request.is_raw) for file in request.files}
        # A gap left as NaN would blank the next twenty averages.
        matrix = pd.concat(closes, axis=1, sort=True).ffill().to_numpy()
        unfinished = path.with_suffix(".unfinished.npy")
        np.save(unfinished, np.ascontiguousarray(matrix))
        unfinished.rename(path)
    return path


def closes_frame(request: Request) -> pd.DataFrame:
    """The closes in one block of memory, which pandas hands to NumPy without a copy."""
    matrix = np.load(closes_file(request))
    days = pd.bdate_range("2014-01-02", periods=len(matrix))
    return pd.DataFrame(matrix, days, [file.stem for file in request.files], copy=False)


def _adjusted_close(file: Path, is_raw: bool) -> "pd.Series[float]":
    bars = pd.read_parquet(file, columns=["close", "preclose"] if is_raw else ["close"])
    if is_raw:
        return (bars["close"] / bars["preclose"]).cumprod() * float(bars["close"].iloc[0])
    return bars["close"]
