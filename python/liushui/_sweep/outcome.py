"""What a trial leaves behind."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from liushui._base.errors import DataError, Error, MemoryLimitError
from liushui._base.warnings import Notice
from liushui._scope.recording import Input


@dataclass(frozen=True)
class TrialOutcome:
    """A trial's result, or its `error`."""

    metrics: dict[str, float] = field(default_factory=dict)
    digest: str = ""
    warnings: list[str] = field(default_factory=list)
    totals: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """The equity at each session's close."""
    error: str = ""
    lacked_memory: bool = False
    doubts: list[Notice] | None = None
    """The doubts that stopped the trial, if it raised a `DataError`."""
    inputs: frozenset[Input] = frozenset()
    """What the trial read beyond the sweep's bars and tables, whether it finished or not."""
    written: frozenset[str] = frozenset()
    """The files that the trial wrote."""


Callback: TypeAlias = Callable[[int, TrialOutcome], None]
"""Takes a trial's number and its outcome."""


def failure(error: BaseException) -> TrialOutcome:
    notes = [f"({note})" for note in getattr(error, "__notes__", [])]
    if isinstance(error, Error):
        return TrialOutcome(
            error=" ".join([str(error), *notes]) or type(error).__name__,
            lacked_memory=isinstance(error, MemoryLimitError),
            doubts=error.kinds if isinstance(error, DataError) else None,
        )
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return TrialOutcome(error=" ".join([text, *notes, *_users_line(error)]))


def _users_line(error: BaseException) -> list[str]:
    """Names the outermost line of the user's in the traceback, for which a row has no room."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if not frame.f_globals.get("__name__", "").startswith("liushui."):
            return [f"({frame.f_code.co_filename}, line {line})"]
    return []
