"""Where the data is cut, and what a cut can show."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from liushui._base.arguments import time_text, to_seconds, whole_number
from liushui._base.clock import DAY
from liushui._base.errors import Error
from liushui._scope.cutoff import end_of_day

Cuts = int | list[int]
"""The number of cuts, or the last second before each."""


@dataclass(frozen=True)
class Leak:
    """The first value or order that later bars changed."""

    kind: str
    """"indicator", "order", or "price" for a fill at a price that had passed."""
    name: str | None
    """The indicator's name."""
    symbol: str
    date: pd.Timestamp
    cut: pd.Timestamp
    with_future: float | str
    without_future: float | str

    def __str__(self) -> str:
        date, cut = time_text(self.date), time_text(self.cut)
        if self.kind == "price":
            return (
                f"broker.buy or broker.sell filled {self.symbol} on {date} at a price "
                "other than the latest, after the strategy had seen the whole bar."
            )
        subject = "The order" if self.name is None else f"Indicator {self.name!r}"
        return (
            f"{subject} for {self.symbol} on {date} is {self.with_future} on all the "
            f"data, but {self.without_future} when the data ends on {cut}."
        )


def read_cuts(cuts: Any) -> Cuts:
    if isinstance(cuts, str) or not isinstance(cuts, Iterable):
        if isinstance(cuts, int | float | np.number):
            count = whole_number("cuts", cuts, least=1)
            if count > 10_000:
                raise Error(f"cuts is {count}, but can be 10,000 at most. Put dates in a list.")
            return count
        cuts = [cuts]
    seconds = sorted({to_seconds("A cut", date) for date in cuts})
    if not seconds:
        raise Error("cuts is empty. Give a number, or some dates.")
    return [cut if cut % DAY else end_of_day(cut) for cut in seconds]


def spread(times: NDArray[np.int64], count: int, phase: float) -> list[int]:
    places = ((np.arange(count) + phase) / count * len(times)).astype(int)
    return [int(time) for time in np.unique(times[places])] if len(times) else []
