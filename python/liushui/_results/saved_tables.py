"""The tables of a saved run. Their columns and types are fixed here, whatever pandas would pick."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from liushui._base.errors import Error, failing_as
from liushui._fs.parquet_format import plain_table

COLUMNS = {
    "results": "date cash value total",
    "fills": "date symbol side shares price commission stamp_duty transfer_fee quoted_price "
    "amount cash",
    "orders": "date symbol side shares filled status reason",
    "positions": "date symbol shares price value avg_price sequence",
    "events": "date symbol kind shares cash receivable",
    "candles": "date symbol open high low close",
}
"""The columns of every saved run. One that is added later must be optional, as `benchmark` is."""

_TYPES = {
    "date": pa.timestamp("ns"),
    **dict.fromkeys(("symbol", "side", "status", "reason", "kind"), pa.string()),
    **dict.fromkeys(("shares", "filled"), pa.int64()),
    "sequence": pa.uint64(),
}


def encode(frame: pd.DataFrame) -> bytes:
    columns = {
        str(label): pa.array(cells, _TYPES.get(str(label), pa.float64()), from_pandas=True)
        for label, cells in frame.items()
    }
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, store_schema=False)
    return bytes(sink.getvalue())


def decode(name: str, content: bytes, path: Path) -> pd.DataFrame:
    with failing_as(f"{path} is damaged", OSError, ValueError, pa.ArrowException):
        table = plain_table(content)
    for column in COLUMNS[name].split():
        if column not in table.column_names:
            raise Error(f"{path} is damaged: it has no {column!r} column.")
    frame: pd.DataFrame = table.to_pandas(use_threads=False)
    return frame
