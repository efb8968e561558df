"""Keeps a pool busy with batches of trials, and finds the trial to blame when a batch is lost."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import TypeAlias, TypeVar

from liushui._base.errors import Error
from liushui._sweep.outcome import Callback, TrialOutcome, failure
from liushui._sweep.shipping.pickling import Pickled

BatchFuture: TypeAlias = Future[list[TrialOutcome]]

_T = TypeVar("_T")
_WAKE_SECONDS = 0.2  # on Windows, Ctrl-C does not interrupt a wait


class WorkerDiedError(Error):
    """Fails only the trial that caused it. Any other `Error` of a batch ends the sweep."""


def run_on(
    submit: Callable[[list[Pickled]], BatchFuture],
    strategies: Mapping[int, Pickled],
    callback: Callback,
    *,
    slots: int,
    batch_size: int,
) -> None:
    """Runs `slots` batches at a time. The trials of a lost batch are run again, one by one."""
    indexes = list(strategies)
    waiting = deque(indexes[at : at + batch_size] for at in range(0, len(indexes), batch_size))
    running: dict[BatchFuture, list[int]] = {}
    ended: deque[tuple[int, TrialOutcome]] = deque()
    try:
        while waiting or running or ended:
            while waiting and len(running) < slots:
                batch = waiting.popleft()
                running[submit([strategies[index] for index in batch])] = batch
            while ended:  # only now, so that no slot is idle while outcomes are stored
                callback(*ended.popleft())
            for future in wait(running, _WAKE_SECONDS, FIRST_COMPLETED).done if running else ():
                batch = running.pop(future)
                try:
                    ended.extend(zip(batch, future.result(), strict=True))
                except Exception as error:
                    if _ends_the_run(error):
                        raise
                    if len(batch) > 1:
                        waiting.extend([index] for index in batch)
                    else:
                        ended.append((batch[0], failure(error)))
    finally:
        for future in running:
            future.cancel()


def _ends_the_run(error: Exception) -> bool:
    return isinstance(error, BrokenExecutor | Error) and not isinstance(error, WorkerDiedError)


def in_background(
    work: Callable[[], _T], thread_type: type[threading.Thread] = threading.Thread
) -> Future[_T]:
    """Runs `work` on a daemon thread, which unlike a pool's does not delay Python's exit."""
    future: Future[_T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    thread_type(target=run, daemon=True).start()
    return future
