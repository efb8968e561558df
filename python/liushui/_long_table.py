"""Splits a long table of many symbols into one Parquet file for each."""

import itertools
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from liushui._errors import Error
from liushui._tables import TableLike, restore_zeros, to_arrow


def write_by_symbol(frame: TableLike, folder: Path) -> dict[str, str]:
    """Returns each symbol's file."""
    table = _with_lower_case_keys(frame)
    symbols = table["symbol"]
    if symbols.null_count > 0:
        raise Error("The frame has a row without a symbol.")
    encoded = symbols.cast(pa.large_string()).combine_chunks().dictionary_encode()
    order = pc.sort_indices(encoded.indices)
    bounds = np.concatenate([[0], np.cumsum(np.bincount(encoded.indices.to_numpy()))])
    bars = table.drop_columns("symbol").take(order)
    files = {}
    for number, (first, end) in enumerate(itertools.pairwise(bounds)):
        symbol = restore_zeros(encoded.dictionary[number].as_py())
        if symbol in files:
            raise Error(f"The frame spells {symbol} in two ways. Use one.")
        # Numbered, because symbols may differ only in case, and quoted, because they are any text.
        files[symbol] = str(folder / f"{number}-{quote(symbol, safe='')[:80]}.parquet")
        pq.write_table(bars.slice(first, end - first), files[symbol], compression="none")
    return files


def _with_lower_case_keys(frame: TableLike) -> pa.Table:
    if isinstance(frame, pd.DataFrame):
        levels = [name for name in frame.index.names if name and name not in frame.columns]
        frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    table = to_arrow(frame, "The frame").replace_schema_metadata(None)
    keys = ("symbol", "date")
    names = [name.lower() if name.lower() in keys else name for name in table.column_names]
    for required in (*keys, "close"):
        if required not in map(str.lower, names):
            raise Error(f"The frame has no {required!r} column. It has: {', '.join(names)}.")
    if table.num_rows == 0:
        raise Error("The frame is empty: it has no rows.")
    return table.rename_columns(names)
