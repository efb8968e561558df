"""Runs many built-in strategies over one selection of data."""

from liushui._data import Selection
from liushui._errors import Error
from liushui._native import core
from liushui._sweep.outcome import Callback, Outcome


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
    for index, strategy in enumerate(strategies):
        try:
            account = core.run_native(selection.dataset, strategy, rules, options, None)
        except Error as error:
            outcome = Outcome(error=str(error))
        else:
            outcome = Outcome(
                dict(account.metrics()),
                account.digest,
                account.warnings(),
                account.results()["total"],
            )
        callback(index, outcome)
