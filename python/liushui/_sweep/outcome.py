"""What a trial leaves behind."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from liushui._errors import Error


@dataclass(frozen=True)
class Outcome:
    """Either `error`, or all the rest."""

    metrics: dict[str, float] = field(default_factory=dict)
    digest: str = ""
    warnings: list[str] = field(default_factory=list)
    totals: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """The equity at each session's close."""
    error: str = ""

    @property
    def lacked_memory(self) -> bool:
        return self.error.startswith("memory_limit=")


Callback: TypeAlias = Callable[[int, Outcome], None]


def failure(error: BaseException) -> Outcome:
    notes = [f"({note})" for note in getattr(error, "__notes__", [])]
    if isinstance(error, Error):
        return Outcome(error=" ".join([str(error), *notes]))
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return Outcome(error=" ".join([text, *notes, *_place(error)]))


def _place(error: BaseException) -> list[str]:
    """The first line of the user's that the error passed: a row has no room for a traceback."""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if not frame.f_globals.get("__name__", "").startswith("liushui."):
            return [f"({frame.f_code.co_filename}, line {line})"]
    return []
