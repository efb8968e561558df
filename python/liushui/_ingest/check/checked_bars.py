"""The bars that the checks look at, and the findings that they give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from liushui._base.native import core
from liushui._datadir.columns import DAY_NS, field, field_names, times_of
from liushui._datadir.reference import Actions, Listing
from liushui._ingest.resample import fold_bars

KINDS = (
    *("unreadable", "duplicate", "impossible", "status", "stamp", "calendar", "gap", "stale"),
    *("listing", "units", "amount", "adjusted", "jump", "preclose", "action", "same_history"),
)


class Finding(NamedTuple):
    kind: str
    time: int | None
    """The stamp of the first bar concerned, in nanoseconds."""
    bars: int
    detail: str
    code: str = ""
    """The code of the doubt or the warning that a run would give, if any."""


@dataclass(frozen=True)
class Security:
    """A symbol, and what the datadir's reference tables say of it."""

    symbol: str
    listing: Listing
    actions: Actions | None
    """The symbol's corporate actions, unless the datadir has no table of them."""

    @property
    def kind(self) -> str:
        return core.kind_of(core.board_of(self.symbol))


@dataclass(frozen=True)
class CheckedBars:
    """One file's bars, in order and not empty."""

    security: Security
    bars: pa.Table
    minutes: int
    adjust: str

    @cached_property
    def sessions(self) -> pa.Table:
        """One row a day, whatever the period."""
        return fold_bars(self.bars, 0) if self.minutes else self.bars

    @cached_property
    def days(self) -> NDArray[np.int64]:
        return times_of(self.sessions) // DAY_NS

    @cached_property
    def traded(self) -> NDArray[np.bool_]:
        """Whether each session traded, as the engine decides it."""
        traded: NDArray[np.bool_] = ~np.isnan(self["close"]) & (self["tradestatus"] != 0)
        return traded & (self["volume"] > 0) if self.has("volume") else traded

    def has(self, name: str) -> bool:
        return name in field_names(self.sessions.column_names)

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        """A field of each session."""
        return field(self.sessions, name)


def each_run(
    kind: str,
    times: NDArray[np.int64],
    flags: NDArray[np.bool_],
    detail: str | Callable[[int], str],
) -> Iterator[Finding]:
    """One finding for each run of flagged rows. `detail` may be made from the run's first row."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    for first, end in edges.reshape(-1, 2).tolist():
        text = detail if isinstance(detail, str) else detail(first)
        yield Finding(kind, int(times[first]), end - first, text)


def once(
    kind: str, times: NDArray[np.int64], flags: NDArray[np.bool_], detail: str
) -> Iterator[Finding]:
    """One finding for all the flagged rows, for a fault of the whole file."""
    if flags.any():
        yield Finding(kind, int(times[flags.argmax()]), int(flags.sum()), detail)
