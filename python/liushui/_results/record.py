"""`RunRecord`: all that is kept of a finished run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar, cast

import pandas as pd

from liushui._data.spec import DataSpec
from liushui._results.candles import read_candles

_T = TypeVar("_T")


@dataclass
class RunRecord:
    manifest: dict[str, Any]
    """Everything but the tables, as it is saved."""
    read: Callable[[str], pd.DataFrame]
    """Makes one of the tables, with all of its stored columns."""
    data: DataSpec | None = None
    """Where the bars for `candles` are, unless the run was loaded."""
    is_summarised: bool = False
    """Whether its summary has been printed, which the command line then does not repeat."""
    _made: dict[str, Any] = field(default_factory=dict)

    def table(self, name: str) -> pd.DataFrame:
        return self.once(f"{name} table", lambda: self.read(name))

    def totals(self) -> "pd.Series[float]":
        """The equity by date."""
        return self.table("results").set_index("date")["total"]

    def candles(self) -> pd.DataFrame:
        """The bars of the most traded symbols."""
        if self.data is None:
            return self.table("candles")
        return self.once("candles", partial(read_candles, self.data, self.table))

    def first_peak(self) -> float:
        """Where drawdown is counted from: the initial cash, or the first close as in QKA."""
        if self.manifest["rules"]["qka_stamp_duty"] is None:
            return float(self.manifest["metrics"]["initial_cash"])
        return float(self.table("results")["total"].iloc[0])

    def once(self, name: str, make: Callable[[], _T]) -> _T:
        if name not in self._made:
            self._made[name] = make()
        return cast(_T, self._made[name])
