"""Makes a scope follow work that is handed to another thread or process.

Python starts a thread in an empty context and has no hook for that, so its ways to hand work over
are wrapped when a scope first needs it. Outside a scope they behave as before.
"""

import importlib
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from liushui._scope.recording import Kind
from liushui._scope.scope import NO_SCOPE, Scope, current, set_for_process, within
from liushui._scope.wrapping import wrap

_VARIABLE = "LIUSHUI_CUT_OFF"

_POOLS = {
    "concurrent.futures.thread": ["ThreadPoolExecutor.submit"],
    "concurrent.futures.process": ["ProcessPoolExecutor.submit"],
    "multiprocessing.pool": [
        f"Pool.{name}" for name in ("apply_async", "_map_async", "imap", "imap_unordered")
    ],
    "joblib.externals.loky.process_executor": ["ProcessPoolExecutor.submit"],
}

_used_pools: "weakref.WeakSet[Any]" = weakref.WeakSet()
"""Pools whose workers may have started in a scope, so each later task must bring its own."""
_has_cut_off_a_process = threading.Event()
"""That process may serve a pool that was imported too late for its first task to be seen."""


def follow_handovers() -> None:
    for module in _POOLS:
        if module.partition(".")[0] in sys.stdlib_module_names:
            importlib.import_module(module)
    wrap("threading", "Thread.start", _start_thread)
    for module, names in _POOLS.items():
        for name in names:
            wrap(module, name, _submit)
    wrap("multiprocessing.process", "BaseProcess.start", _start_process)


@contextmanager
def for_whole_process() -> Iterator[None]:
    """Extends this thread's scope to all others, and its cut-off to the programs that they run.

    This suits only a process that has no other work.
    """
    scope, variable = current(), os.environ.get(_VARIABLE)
    before = set_for_process(scope)
    if scope.last_second is not None:
        os.environ[_VARIABLE] = str(scope.last_second)
    try:
        yield
    finally:
        set_for_process(before)
        os.environ.pop(_VARIABLE, None)
        if variable is not None:
            os.environ[_VARIABLE] = variable


def inherit_from_parent() -> None:
    """Takes the cut-off under which this process was started, if there was one."""
    if last := os.environ.get(_VARIABLE):
        _begin_process(int(last))


class _Task:
    """A function with the scope that handed it over. Only the cut-off goes to another process."""

    def __init__(self, function: Callable[..., Any], scope: Scope) -> None:
        self._function = function
        self._scope = scope

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        with within(self._scope):
            return self._function(*arguments, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        _note_other_process(self._scope)
        return _unpickled_task, (self._function, self._scope.last_second)


def _unpickled_task(function: Callable[..., Any], last: int | None) -> _Task:
    follow_handovers()
    return _Task(function, Scope(last))


class _InheritedCutOff:
    """Pickled with a process that is spawned, which takes the cut-off as it loads this."""

    def __init__(self, last: int) -> None:
        self._last = last

    def __reduce__(self) -> tuple[Any, ...]:
        return _begin_process, (self._last,)


def _begin_process(last: int) -> None:
    set_for_process(Scope(last))
    follow_handovers()


def _start_thread(start: Callable[..., None], thread: threading.Thread) -> None:
    if (scope := current()) is not NO_SCOPE:
        run = thread.run

        def run_in_scope() -> None:
            vars(thread).pop("run", None)  # or the thread would hold itself for ever
            with within(scope):
                run()

        vars(thread)["run"] = run_in_scope
    start(thread)


def _submit(submit: Callable[..., Any], pool: Any, /, *arguments: Any, **options: Any) -> Any:
    scope = current()
    if scope is not NO_SCOPE or pool in _used_pools or _has_cut_off_a_process.is_set():
        _used_pools.add(pool)
        if arguments:
            arguments = _Task(arguments[0], scope), *arguments[1:]
        elif "func" in options:
            options["func"] = _Task(options["func"], scope)
    return submit(pool, *arguments, **options)


def _start_process(start: Callable[..., None], process: Any) -> None:
    scope = current()
    _note_other_process(scope)
    if scope.last_second is not None:
        process._liushui_cut_off = _InheritedCutOff(scope.last_second)
        _has_cut_off_a_process.set()
        follow_handovers()
    start(process)


def _note_other_process(scope: Scope) -> None:
    if scope.recording is not None:
        scope.recording.note(Kind.UNSEEN, "multiprocessing")
