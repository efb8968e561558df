"""Keeps how a run began, so that it can be played again."""

import copy
import datetime as dt
import types
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from liushui._backtest.run import AnyStrategy, RunSpec
from liushui._base.errors import Error, failing_as
from liushui._data.data import Data
from liushui._expr.indicators import Indicator
from liushui._trading.broker import Broker
from liushui._trading.native_strategies import NativeStrategy
from liushui._trading.sizing import SizingAccessor

ARGUMENTS = ("cash", "start_date", "end_date", "memory_limit", "threads", "partition_rows")

_SMALL = (
    *(str, int, float, np.generic, dt.date, dt.timedelta, type(None), range),
    *(types.FunctionType, Indicator, Broker, SizingAccessor),
)
_MOST_SMALL_VALUES = 2_000

_copies_everything: ContextVar[bool] = ContextVar("copies_everything", default=False)


@dataclass(frozen=True)
class Snapshot:
    arguments: dict[str, Any]
    strategy: AnyStrategy | None
    """A copy from before the run, unless it held too much for every run to pay for one."""


def take_snapshot(spec: RunSpec, data: Data) -> Snapshot:
    arguments = {name: getattr(spec, name) for name in ARGUMENTS}
    arguments["cash"] = spec.options().cash
    if isinstance(spec.strategy, NativeStrategy):
        return Snapshot(arguments, copy.copy(spec.strategy))
    if _copies_everything.get() or _is_small(spec.strategy.__getstate__()):
        with suppress(Error):  # that matters only if it is played again
            return Snapshot(arguments, copy_strategy(spec.strategy, data))
    return Snapshot(arguments, None)


@contextmanager
def copying_every_strategy() -> Iterator[None]:
    """Meanwhile a snapshot copies even a large strategy."""
    token = _copies_everything.set(True)
    try:
        yield
    finally:
        _copies_everything.reset(token)


def copy_strategy(strategy: AnyStrategy, data: Data) -> AnyStrategy:
    """A deep copy, which still shares `data`."""
    problem = f"{type(strategy).__name__} cannot be copied, which each replay needs"
    advice = "Open files, locks and connections in on_start, not in __init__."
    with failing_as(problem, Exception, advice=advice):
        return copy.deepcopy(strategy, {id(data): data})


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
