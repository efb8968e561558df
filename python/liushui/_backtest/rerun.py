"""Plays a backtest again, each time with its strategy as it was before any run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from liushui._backtest.backtest import Backtest
from liushui._backtest.run import AnyStrategy, RunSpec, Wrap, play
from liushui._backtest.snapshot import ARGUMENTS, copy_strategy
from liushui._base.errors import Error, suggest
from liushui._base.native import core
from liushui._base.progress import Show
from liushui._data.selection import Selection
from liushui._trading.strategy import has_been_in_a_run


class Rerun:
    """`changes` replace the arguments of the backtest's last run, if it has had one."""

    def __init__(self, backtest: Backtest, changes: Mapping[str, Any]) -> None:
        if not isinstance(backtest, Backtest):
            raise Error(
                f"Expected a Backtest, not a {type(backtest).__name__}. Pass "
                "ls.Backtest(data, strategy), whether it has been run or not."
            )
        for name in changes.keys() - ARGUMENTS:
            raise Error(f"Unknown option {name!r}.{suggest(name, ARGUMENTS)}")
        snapshot = backtest._snapshot
        arguments = ({} if snapshot is None else snapshot.arguments) | dict(changes)
        self._data = backtest.data
        strategy = copy_strategy(_unused_strategy(backtest), self._data)
        self.spec = replace(backtest._spec(**arguments), strategy=strategy)
        self.spec.options()  # refuses a bad argument before any work

    def select(self, show: Show | None) -> Selection:
        return self._fresh(self.spec).select(show)

    def play(
        self, selection: Selection, show: Show | None, wrap: Wrap | None = None, **changes: Any
    ) -> core.Account:
        """`changes` are to the spec, for this time only."""
        return play(self._fresh(replace(self.spec, **changes)), selection, show, wrap)

    def _fresh(self, spec: RunSpec) -> RunSpec:
        return replace(spec, strategy=copy_strategy(spec.strategy, self._data))


def _unused_strategy(backtest: Backtest) -> AnyStrategy:
    snapshot, strategy = backtest._snapshot, backtest.strategy
    if snapshot is not None and snapshot.strategy is not None:
        return snapshot.strategy
    if has_been_in_a_run(strategy):
        raise Error(
            f"This {type(strategy).__name__} object has been through a run, and may remember it. "
            f"Pass a new one that has not: ls.Backtest(data, {type(strategy).__name__}(...))."
        )
    return strategy
