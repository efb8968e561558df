"""Runs many built-in strategies over one selection of data."""

import numpy as np
from numpy.typing import NDArray

from liushui._base.native import core
from liushui._data.data import Selection
from liushui._sweep.outcome import Callback, Outcome, failure


def run_native_trials(
    selection: Selection,
    strategies: list[core.Strategy],
    rules: core.Rules,
    options: core.Options,
    callback: Callback,
) -> None:
    """Calls `callback(index, outcome)` as each trial ends: in any order, but one at a time.

    A trial's own error is its outcome. What the callback raises, and Ctrl-C, end the whole call.
    """

    def succeed(
        index: int,
        metrics: list[tuple[str, float]],
        digest: str,
        warnings: list[str],
        totals: NDArray[np.float64],
    ) -> None:
        callback(index, Outcome(dict(metrics), digest, warnings, totals))

    def fail(index: int, error: Exception) -> None:
        callback(index, failure(error))

    core.run_sweep(selection.dataset, strategies, rules, options, succeed, fail)
