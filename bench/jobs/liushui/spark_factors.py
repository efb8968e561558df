"""From bar files to a score in Parquet by year: with liushui on Spark, in Spark SQL, and alone."""

from pathlib import Path

import numpy as np
import pyarrow.dataset

import liushui as ls
from bench.jobs import local_spark
from bench.jobs.liushui.builtin import SCORE
from bench.jobs.meter import Meter, keep_to_cores
from bench.jobs.protocol import Request, Sample, versions
from liushui._tabular.folder_writer import write_batches
from liushui.spark import compute, write

# The query has two shuffles, on integer keys. Ties share their average rank, and nulls sort last
# and have no rank.
_SQL = """
WITH keyed AS (
  SELECT date, close, int(substr(_metadata.file_name, 1, 6)) * 2
    + int(substr(_metadata.file_name, 8, 2) = 'SH') AS code
  FROM bars
), returns AS (
  SELECT date, code, close / lag(close, 20) OVER by_code AS momentum,
    close / lag(close, 1) OVER by_code - 1 AS change
  FROM keyed WINDOW by_code AS (PARTITION BY code ORDER BY date)
), factors AS (
  SELECT date, code, momentum, if(momentum IS NULL, NULL, stddev(change) OVER recent) AS risk
  FROM returns WINDOW recent AS (PARTITION BY code ORDER BY date ROWS 19 PRECEDING)
)
SELECT timestampadd(SECOND, date DIV 1000000000, TIMESTAMP_NTZ '1970-01-01') AS date,
  concat(lpad(code DIV 2, 6, '0'), if(code % 2 = 1, '.SH', '.SZ')) AS symbol,
  if(momentum IS NULL, NULL,
    -(rank() OVER by_momentum + count(momentum) OVER by_momentum
      + rank() OVER by_risk + count(risk) OVER by_risk) / 2 / count(momentum) OVER day) AS score
FROM factors
WINDOW day AS (PARTITION BY factors.date),
  by_momentum AS (PARTITION BY factors.date ORDER BY momentum NULLS LAST),
  by_risk AS (PARTITION BY factors.date ORDER BY risk NULLS LAST)
"""
_SQL_SETTINGS = {
    "spark.sql.files.openCostInBytes": "65536",
    "spark.sql.shuffle.partitions": "8",
    "spark.sql.windowExec.buffer.in.memory.threshold": "8192",
}


def on_spark(request: Request) -> Sample:
    spark = local_spark.session()
    with Meter() as meter:
        write(compute(spark, _data(request), {"score": SCORE}), _out(request))
    return _sample(request, meter.seconds, versions("liushui", "pyspark"))


def in_sql(request: Request) -> Sample:
    spark = local_spark.session()
    for key, value in _SQL_SETTINGS.items():
        spark.conf.set(key, value)
    with Meter() as meter:
        bars = spark.read.schema("date long, close double").parquet(request.folder)
        bars.select("*", "_metadata").createOrReplaceTempView("bars")
        write(spark.sql(_SQL), _out(request))
    return _sample(request, meter.seconds, versions("pyspark"))


def alone(request: Request) -> Sample:
    keep_to_cores(local_spark.CORES)
    with Meter() as meter:
        write_batches(_data(request).batches({"score": SCORE}), _out(request), "year")
    return _sample(request, meter.seconds, versions("liushui"))


def _data(request: Request) -> ls.Data:
    return ls.Data(cache_dir=request.cache_dir, **request.data_options)


def _out(request: Request) -> Path:
    return Path(request.cache_dir, "score")


def _sample(request: Request, seconds: float, used: str) -> Sample:
    """The checksum is the sum of squares, which changes if either rank goes to another symbol."""
    scores = pyarrow.dataset.dataset(_out(request)).to_table(["score"])["score"].to_numpy()
    known = scores[~np.isnan(scores)]
    return Sample(seconds, len(known), "values", used, cash=float(np.square(known).sum()))
