"""Importing CSV files, by liushui and by the loop that a pandas user would write."""

import shutil
from pathlib import Path

import pandas as pd

import liushui as ls
from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions


def with_liushui(request: Request) -> Sample:
    import_data = ls.import_data  # loads its modules, which is not part of the work
    with Meter(watch_memory=request.memory_limit is not None) as meter:
        report = import_data(request.folder, request.cache_dir)
    rows = int(report.table.added.sum())
    shutil.rmtree(request.cache_dir)
    used = versions("liushui", "pyarrow")
    return Sample(meter.seconds, rows, "rows", used, resident_growth=meter.resident_growth)


def with_pandas(request: Request) -> Sample:
    target, rows = Path(request.cache_dir), 0
    target.mkdir(exist_ok=True)
    with Meter() as meter:
        for path in sorted(Path(request.folder).glob("*.csv")):
            bars = pd.read_csv(path, index_col="date", parse_dates=True)
            bars.to_parquet(target / f"{path.stem}.parquet")
            rows += len(bars)
    return Sample(meter.seconds, rows, "rows", versions("pandas", "pyarrow"))
