"""Importing CSV files by the loop that a pandas user would write."""

from pathlib import Path

import pandas as pd

from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions


def import_files(request: Request) -> Sample:
    target, rows = Path(request.cache_dir), 0
    target.mkdir(exist_ok=True)
    with Meter() as meter:
        for path in sorted(Path(request.folder).glob("*.csv")):
            bars = pd.read_csv(path, index_col="date", parse_dates=True)
            bars.to_parquet(target / f"{path.stem}.parquet")
            rows += len(bars)
    return Sample(meter.seconds, rows, "rows", versions("pandas", "pyarrow"))
