"""QKA's wide frame, with one column for each symbol and field."""

from typing import Any

import numpy as np
import pandas as pd

from liushui._base.arguments import to_index
from liushui._base.errors import Error
from liushui._base.native import core


def wide_frame(
    computed: core.Computed, names: list[str], symbols: list[str], fields: list[list[str]]
) -> pd.DataFrame:
    values = {name: computed.take(place) for place, name in enumerate(names)}
    columns = {
        f"{symbol}|{name}": values[name][:, lane]
        for lane, (symbol, held) in enumerate(zip(symbols, fields, strict=True))
        for name in held
    }
    table = np.stack(list(columns.values())).T
    return pd.DataFrame(table, to_index(computed.times()), list(columns), copy=False)


def as_dask(frame: pd.DataFrame) -> Any:
    try:
        import dask.dataframe
    except ImportError as error:
        raise Error("get(lazy=True) needs Dask. Run: pip install 'dask[dataframe]'") from error
    return dask.dataframe.from_pandas(frame, chunksize=5000)
