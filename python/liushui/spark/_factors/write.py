"""Writes a DataFrame of factors as date-partitioned Parquet."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow.parquet as pq

from liushui._base.errors import Error
from liushui._fs.file_system import LOCAL, is_hidden
from liushui._fs.hadoop import Hadoop, require_classic
from liushui._fs.mirror import is_url
from liushui._tabular.folder_output import (
    DIVISORS,
    check_partitioning,
    local_path,
    replacing,
)
from liushui.spark._session import described
from liushui.spark._task_errors import plain_errors

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_BEIJING_ZONES = ("Asia/Shanghai", "PRC", "+08:00", "GMT+8", "GMT+08:00", "UTC+8", "UTC+08:00")
_OPEN_FILES = "spark.sql.maxConcurrentOutputFileWriters"
# Together they buffer as much as one file does by Spark's default.
_MOST_OPEN_FILES = 8
_ROW_GROUP_BYTES = 16 << 20


def write(frame: "DataFrame", path: str | os.PathLike[str], *, by: str = "year") -> None:
    """Write rows with a `date` to folders such as `year=2024`, which `ls.Table` reads back.

    Args:
        frame: A Spark DataFrame.
        path: A local folder or a URL. An earlier output there is replaced once the new one is
            whole. A folder that holds anything else is refused.
        by: The span of each folder: "year", "month" or "day".
    """
    if not hasattr(frame, "sparkSession"):
        raise Error(f"write takes a Spark DataFrame, not a {type(frame).__name__}.")
    spark = require_classic(frame.sparkSession)
    if frame.isStreaming:
        raise Error("write cannot take a stream. Call it on each batch, in foreachBatch.")
    check_partitioning(by, frame.columns)
    rows = _with_partition(frame, by)
    with described(spark, f"liushui: write {path}"), plain_errors():
        if is_url(path):
            files = Hadoop(spark)
            with replacing(files, files.qualified(path)) as draft:
                _save(rows, draft, by)
        else:
            with replacing(LOCAL, local_path(path)) as draft:
                _save(rows, f"file:///{draft.lstrip('/')}", by)


def _with_partition(frame: "DataFrame", by: str) -> "DataFrame":
    from pyspark.sql import functions as sql

    kind = dict(frame.dtypes).get("date")
    if kind is None:
        raise Error(f"The frame has no 'date' column. It has: {', '.join(frame.columns)}.")
    zone = frame.sparkSession.conf.get("spark.sql.session.timeZone")
    if kind == "timestamp" and zone in _BEIJING_ZONES:
        frame = frame.withColumn("date", sql.col("date").cast("timestamp_ntz"))
    elif kind not in ("timestamp_ntz", "date"):
        cause = f", which this session reads in {zone}" if kind == "timestamp" else ""
        raise Error(
            f"The frame's 'date' is of type {kind}{cause}. Make it a date or a timestamp_ntz on "
            "the Beijing clock: if show() prints it rightly, col('date').cast('timestamp_ntz')."
        )
    number = sql.year("date")
    for part in (sql.month, sql.dayofmonth)[: list(DIVISORS).index(by)]:
        number = number * 100 + part("date")
    return frame.withColumn(by, number)


def _save(rows: "DataFrame", url: str, by: str) -> None:
    """Each task writes the rows that it has, so there is no shuffle."""
    from pyspark.sql import Observation
    from pyspark.sql import functions as sql

    sent = Observation()
    counted = rows.observe(sent, sql.count(sql.lit(1)).alias("rows"))
    writer = counted.write.mode("append").option("parquet.block.size", _ROW_GROUP_BYTES)
    with _without_sorting(rows.sparkSession):
        writer.partitionBy(by).parquet(url)
    if url.startswith("file:"):
        _refuse_lost_rows(_folder_of(url), sent.get.get("rows", 0))


@contextmanager
def _without_sorting(spark: "SparkSession") -> Iterator[None]:
    """Spark sorts each task's rows by folder, unless it may keep several files open."""
    is_unset = spark.conf.get(_OPEN_FILES, None) is None
    if is_unset:
        spark.conf.set(_OPEN_FILES, _MOST_OPEN_FILES)
    try:
        yield
    finally:
        if is_unset:
            spark.conf.unset(_OPEN_FILES)


def _folder_of(url: str) -> Path:
    path = url.removeprefix("file:").lstrip("/")
    return Path(path if os.name == "nt" else f"/{path}")


def _refuse_lost_rows(folder: Path, sent: int) -> None:
    """Spark reports success when executors have written to disks that the driver cannot see."""
    parts = [folder / name for name in LOCAL.sizes_under(folder) if not is_hidden(name)]
    if (found := sum(pq.read_metadata(part).num_rows for part in parts)) < sent:
        raise Error(
            f"Only {found:,} of {sent:,} rows reached {folder.parent}, so the executors do not "
            "share that folder with the driver. Write to a URL, such as hdfs://host:8020/factors."
        )
