"""What the checks look at, and what they give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from liushui._datadir.columns import DAY_NS, field, field_names, times_of
from liushui._datadir.layout import kind_of
from liushui._datadir.reference import Listing
from liushui._ingest.resample import aggregated

KINDS = (
    *("unreadable", "duplicate", "impossible", "status", "stamp", "calendar", "gap", "stale"),
    *("listing", "units", "amount", "adjusted", "jump", "preclose", "action", "same_history"),
)


class Finding(NamedTuple):
    kind: str
    time: int | None
    """Of the first bar concerned, in nanoseconds."""
    bars: int
    detail: str
    code: str = ""
    """Of the doubt or the warning that a run would give."""


@dataclass(frozen=True)
class Security:
    symbol: str
    board: str
    listing: Listing
    actions: NDArray[np.float64]

    @property
    def kind(self) -> str:
        return kind_of(self.board)


@dataclass(frozen=True)
class Subject:
    """One file's bars, in order and not empty."""

    security: Security
    bars: pa.Table
    minutes: int
    adjust: str

    @cached_property
    def sessions(self) -> pa.Table:
        """One row a day, whatever the period."""
        return aggregated(self.bars, 0) if self.minutes else self.bars

    @cached_property
    def days(self) -> NDArray[np.int64]:
        return times_of(self.sessions) // DAY_NS

    @cached_property
    def traded(self) -> NDArray[np.bool_]:
        """Of each session, as the engine decides it."""
        traded: NDArray[np.bool_] = ~np.isnan(self["close"]) & (self["tradestatus"] != 0)
        return traded & (self["volume"] > 0) if self.has("volume") else traded

    @cached_property
    def _columns(self) -> dict[str, str]:
        return field_names(self.sessions.column_names)

    def has(self, name: str) -> bool:
        return name in self._columns

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        """A field of each session."""
        return field(self.sessions, name)


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first row and the length of each run of true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [(int(first), int(end - first)) for first, end in edges]


def each_run(
    kind: str,
    times: NDArray[np.int64],
    flags: NDArray[np.bool_],
    detail: str | Callable[[int], str],
) -> Iterator[Finding]:
    for first, length in runs(flags):
        yield Finding(
            kind, int(times[first]), length, detail if isinstance(detail, str) else detail(first)
        )


def once(
    kind: str, times: NDArray[np.int64], flags: NDArray[np.bool_], detail: str
) -> Iterator[Finding]:
    """For a fault of the whole file, however its rows are scattered."""
    if flags.any():
        yield Finding(kind, int(times[flags.argmax()]), int(flags.sum()), detail)
