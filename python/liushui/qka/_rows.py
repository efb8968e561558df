"""The rows that QKA 2.x reads for a range of dates. Recursive indicators depend on them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from liushui._base.arguments import seconds_of
from liushui._base.clock import DAY
from liushui._base.native import core
from liushui._scope.cutoff import end_of_day

_WEEKDAYS_PER_BAR = 2  # QKA's allowance for holidays and suspensions


@dataclass(frozen=True)
class Rows:
    """A span in seconds, both ends included. None leaves that end open."""

    first: int | None = None
    last: int | None = None

    @classmethod
    def of(cls, options: core.Options, warmup: int) -> Self:
        unset = core.Options()
        first = None if options.start == unset.start else _warm_start(options.start, warmup)
        last = None if options.end == unset.end else options.end
        if last is not None and last % DAY == 0:
            last = end_of_day(last)
        return cls(first, last)

    @property
    def is_whole(self) -> bool:
        return self.first is None and self.last is None

    def within(self, times: NDArray[np.int64]) -> slice:
        return slice(
            None if self.first is None else int(times.searchsorted(self.first)),
            None if self.last is None else int(times.searchsorted(self.last, side="right")),
        )

    def cut(self, bars: pd.DataFrame) -> pd.DataFrame:
        return bars if self.is_whole else bars.iloc[self.within(seconds_of(bars.index))]

    def returns(self, closes: "pd.Series[float]") -> "pd.Series[float]":
        """The return is NaN on the first row that is read, even if the file has an earlier one."""
        closes = closes.iloc[self.within(seconds_of(closes.index))]
        return closes / closes.shift() - 1


def longest_window(specs: Iterable[Any]) -> int:
    """The largest integer in any tuple, which is how QKA guesses the warm-up."""
    tuples = (spec for spec in specs if isinstance(spec, tuple | list))
    return max((item for spec in tuples for item in spec if isinstance(item, int)), default=0)


def _warm_start(start: int, warmup: int) -> int:
    if warmup <= 0:
        return start
    day = np.datetime64(start // DAY, "D")
    earlier = np.busday_offset(day, -_WEEKDAYS_PER_BAR * warmup, roll="forward")
    return int(earlier.astype(np.int64)) * DAY
