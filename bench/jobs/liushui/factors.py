"""The factor libraries, from the files to Arrow or Parquet."""

import tempfile
from pathlib import Path

# pandas is imported here even if liushui defers it, so that it is not counted as growth.
import pandas  # noqa: F401
import pyarrow.parquet as pq

import liushui as ls
from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample, versions

# The walks are filed as adjusted prices, which have no `vwap`, but nothing in them is adjusted.
VWAP = "amount / volume"


def alpha101(request: Request) -> Sample:
    with Meter() as meter:
        factors = ls.factors.alpha101(vwap=VWAP)
        data = ls.Data(cache_dir=request.cache_dir, **request.data_options)
        table = data.batches(factors, threads=2).read_all()
    return _sample(meter, table.num_rows * len(factors))


def alpha158_to_parquet(request: Request) -> Sample:
    factors = ls.factors.alpha158(vwap=VWAP)
    with tempfile.TemporaryDirectory(dir=Path(request.cache_dir).parent) as scratch:
        path = Path(scratch, "alpha158.parquet")
        with Meter(watch_memory=True) as meter:
            data = ls.Data(cache_dir=request.cache_dir, **request.data_options)
            reader = data.batches(factors, **request.run_options)
            with pq.ParquetWriter(path, reader.schema, use_dictionary=["symbol"]) as writer:
                for batch in reader:
                    writer.write_batch(batch)
        rows = pq.read_metadata(path).num_rows
    bars = sum(pq.read_metadata(file).num_rows for file in request.files)
    if rows != bars:
        raise RuntimeError(f"{rows:,} rows were written for {bars:,} bars")
    return _sample(meter, rows * len(factors))


def _sample(meter: Meter, values: int) -> Sample:
    packages = versions("liushui", "pandas", "pyarrow")
    return Sample(meter.seconds, values, "values", packages, resident_growth=meter.resident_growth)
