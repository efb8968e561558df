"""Plays a backtest again, each time with its strategy as it was before any run."""

import copy
import datetime as dt
import types
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from liushui._base.arguments import DEFAULT_MEMORY_LIMIT, action_options, real_number
from liushui._base.errors import Error, suggest
from liushui._base.native import core
from liushui._base.progress import Show
from liushui._data.data import Selection
from liushui._expr.indicators import Indicator
from liushui._trading.broker import Broker
from liushui._trading.native_strategies import NativeStrategy
from liushui._trading.rules import Rules
from liushui._trading.sizing import SizingAccessor
from liushui._trading.strategy import has_run

if TYPE_CHECKING:
    from liushui._backtest.backtest import AnyStrategy, Backtest

Wrap: TypeAlias = Callable[[core.Strategy], core.Strategy]

_DEFAULTS: dict[str, Any] = {
    "cash": None,
    "start_date": None,
    "end_date": None,
    "memory_limit": DEFAULT_MEMORY_LIMIT,
    "threads": None,
    "partition_rows": None,
}
_SMALL = (
    *(str, int, float, np.generic, dt.date, dt.timedelta, type(None), range),
    *(types.FunctionType, Indicator, Broker, SizingAccessor),
)
_MOST_SMALL_VALUES = 2_000

_copies_everything: ContextVar[bool] = ContextVar("copies_everything", default=False)


@dataclass(frozen=True)
class Start:
    """How a run began."""

    options: dict[str, Any]
    strategy: "AnyStrategy | None"
    """A copy, unless the strategy held too much for every run to pay for one."""


def note_start(backtest: "Backtest", **options: Any) -> Start:
    strategy = backtest.strategy
    if isinstance(strategy, NativeStrategy):
        return Start(options, copy.copy(strategy))
    is_wanted = _copies_everything.get() or _is_small(strategy.__getstate__())
    try:
        return Start(options, _copied(strategy, backtest) if is_wanted else None)
    except Error:
        return Start(options, None)  # matters only if it is played again


@contextmanager
def noting_every_start() -> Iterator[None]:
    token = _copies_everything.set(True)
    try:
        yield
    finally:
        _copies_everything.reset(token)


class Rerun:
    """`changes` replace the arguments of the backtest's last run, if it has had one."""

    def __init__(self, backtest: "Backtest", changes: Mapping[str, Any]) -> None:
        from liushui._backtest.backtest import Backtest

        if not isinstance(backtest, Backtest):
            raise Error(
                f"Expected a Backtest, not a {type(backtest).__name__}. Pass "
                "ls.Backtest(data, strategy), whether it has been run or not."
            )
        for name in changes.keys() - _DEFAULTS.keys():
            raise Error(f"Unknown option {name!r}.{suggest(name, _DEFAULTS)}")
        start = backtest._start
        self.data = backtest.data
        self.rules = backtest.rules
        self.arguments = _DEFAULTS | ({} if start is None else start.options) | dict(changes)
        self._backtest = backtest
        self.strategy = _copied(_unused_strategy(backtest), backtest)
        self.options()  # so that a bad one is refused before any work

    def options(self, **changes: Any) -> core.Options:
        arguments = self.arguments | changes
        cash = arguments.pop("cash")
        options = action_options(**arguments)
        own = self._backtest._own_broker()._initial_cash
        options.cash = real_number("cash", own if cash is None else cash)
        return options

    def select(self, show: Show | None) -> Selection:
        """Runs the Python indicators. Every play can share the result."""
        return self._twin(self.strategy)._select(self.options(), show)

    def play(
        self,
        selection: Selection,
        options: core.Options,
        show: Show | None,
        *,
        rules: Rules | None = None,
        strategy: "AnyStrategy | None" = None,
        wrap: Wrap | None = None,
    ) -> core.Account:
        twin = self._twin(strategy or self.strategy)
        twin._wrap = wrap
        native = (rules or self.rules)._native(self.data._sessions())
        return twin._play(selection, native, options, show)

    def _twin(self, strategy: "AnyStrategy") -> "Backtest":
        twin = copy.copy(self._backtest)
        twin.strategy = _copied(strategy, twin)
        return twin


def _unused_strategy(backtest: "Backtest") -> "AnyStrategy":
    start, strategy = backtest._start, backtest.strategy
    if start is not None and start.strategy is not None:
        return start.strategy
    if has_run(strategy):
        raise Error(
            f"This {type(strategy).__name__} object has been through a run, and may remember it. "
            f"Pass a new one that has not: ls.Backtest(data, {type(strategy).__name__}(...))."
        )
    return strategy


def _copied(strategy: "AnyStrategy", backtest: "Backtest") -> "AnyStrategy":
    try:
        return copy.deepcopy(strategy, {id(backtest.data): backtest.data})
    except Exception as error:
        raise Error(
            f"{type(strategy).__name__} cannot be copied, which each replay needs: {error}. "
            "Open files, locks and connections in on_start, not in __init__."
        ) from error


def _is_small(state: object) -> bool:
    pending = [state]
    for _ in range(_MOST_SMALL_VALUES):
        if not pending:
            return True
        value = pending.pop()
        if isinstance(value, dict | list | tuple | set | frozenset | deque):
            if len(value) > _MOST_SMALL_VALUES:
                return False
            pending += value.values() if isinstance(value, dict) else value
        elif not isinstance(value, _SMALL):
            return False
    return False
