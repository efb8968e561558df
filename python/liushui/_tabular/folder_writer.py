"""Writes a stream of batches in the layout of `liushui.spark.write`, without Spark."""

import itertools
import os
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from liushui._fs.file_system import LOCAL
from liushui._tabular.folder_output import DIVISORS, check_partitioning, local_path, replacing

_GROUP_BYTES = 64 << 20


def write_batches(batches: pa.RecordBatchReader, path: str | os.PathLike[str], by: str) -> None:
    """The batches ascend by date, as those of `Data.batches` do."""
    check_partitioning(by, batches.schema.names)
    # Spark refuses nanoseconds.
    schema = batches.schema.set(0, pa.field("date", pa.timestamp("us")))
    slices = (each for batch in batches for each in _by_partition(batch.cast(schema), by))
    # The name is new each time, so that a reader in mid-folder cannot go on into a later output.
    name = f"part-{uuid.uuid4().hex}.parquet"
    with replacing(LOCAL, local_path(path)) as draft:
        for number, partition in itertools.groupby(slices, key=lambda each: each[0]):
            folder = Path(draft, f"{by}={number}")
            folder.mkdir()
            _write_file(folder / name, schema, (batch for _, batch in partition))


def _by_partition(batch: pa.RecordBatch, by: str) -> Iterator[tuple[int, pa.RecordBatch]]:
    dates = batch["date"]
    year, month, day = (part(dates).to_numpy() for part in (pc.year, pc.month, pc.day))
    numbers = (year * 10_000 + month * 100 + day) // DIVISORS[by]
    for first, end in itertools.pairwise([0, *np.flatnonzero(np.diff(numbers)) + 1, len(batch)]):
        yield int(numbers[first]), batch.slice(first, end - first)


def _write_file(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(path, schema, use_dictionary=repeating, write_page_checksum=True) as file:
        waiting, size = [], 0
        for batch in batches:
            waiting.append(_with_nulls(batch))
            size += batch.nbytes
            if size >= _GROUP_BYTES:
                file.write_table(pa.Table.from_batches(waiting))
                waiting, size = [], 0
        if waiting:
            file.write_table(pa.Table.from_batches(waiting))


def _with_nulls(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Spark SQL takes NaN for the largest number, and leaves null out."""
    columns = [
        pc.if_else(pc.is_nan(cells), None, cells) if pa.types.is_floating(cells.type) else cells
        for cells in batch.columns
    ]
    return pa.record_batch(columns, schema=batch.schema)
