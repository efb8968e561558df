"""Fields that a strategy may ask for although no numeric column holds them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from numpy.typing import NDArray

from liushui._base.arguments import to_index
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._data.selection import Selection
from liushui._datadir import layout
from liushui._trading.driver import Run
from liushui.qka._rows import Rows

_RETURNS = "close / delay(close, 1) - 1"
_NEVER = np.iinfo(np.int64).max


class Unstored:
    """Belongs to one run, and does no work until the strategy asks."""

    def __init__(self, selection: Selection, rows: Rows, market: "pd.Series[float] | None") -> None:
        self._selection = selection
        self._rows = rows
        self._market = market

    def returns(self, run: Run, count: int) -> tuple[NDArray[np.float64], "pd.Index[str]"]:
        """The last `count` rows and their labels, which end with the benchmark if there is one."""
        times = run.handle.times(count)
        if run.knows("returns"):
            values = run.window("returns", count)
        else:
            values = run.handle.history(run.handle.find(_RETURNS)[0], count)
            if self._rows.first is not None:
                values[times[:, None] == self._first_times] = np.nan
        if self._market is None:
            return values, run.index()
        market = self._market.reindex(to_index(times)).to_numpy()
        return np.column_stack([values, market]), self._labels.view()

    def refuse_text(self, name: str) -> None:
        """QKA hands a text column over, so here it must not pass for an unknown field."""
        if name in self._columns:
            raise Error(
                f"{name!r} is not a numeric column, and liushui.qka reads only numbers. Store it "
                "as numbers, or read it from the files with pandas."
            )

    @cached_property
    def _labels(self) -> "pd.Index[str]":
        return pd.Index([*self._selection.symbols, "benchmark"], dtype=object)

    @cached_property
    def _columns(self) -> Sequence[str]:
        first_part = layout.parts_of(Path(self._selection.files[0]))[0]
        return [name for name in pq.read_schema(first_part).names if name != "date"]

    @cached_property
    def _first_times(self) -> NDArray[np.int64]:
        """The time of each symbol's first row that QKA would read, which has no return."""
        rulebook = core.Rulebook()
        first = np.full(len(self._selection.symbols), _NEVER)
        for lane in range(len(first)):
            times = core.SymbolFrame(self._selection.dataset, lane, rulebook).times()
            first[lane] = times[self._rows.within(times)].min(initial=_NEVER)
        return first
