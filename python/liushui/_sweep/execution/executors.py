"""Runs trials on the user's `concurrent.futures.Executor`."""

import math
import uuid
from collections import deque
from collections.abc import Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from typing import TYPE_CHECKING, TypeAlias

from liushui._base.errors import Error
from liushui._base.native import core
from liushui._sweep.execution.runner import Remembered, Runner
from liushui._sweep.outcome import Callback, Outcome, failure
from liushui._sweep.shipping.pickling import Parcel, unpack

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

AnyExecutor: TypeAlias = "Executor | SparkSession | None"

_CLUSTER_SLOTS = 256
_BATCHES_A_SLOT = 4
_LARGEST_BATCH = 64

_remembered: Remembered = {}
"""An executor's process, with its modules, lasts from one batch and one sweep to the next."""


def is_from_spark(executor: object) -> bool:
    """Without importing PySpark."""
    return any(kind.__module__.startswith("pyspark.") for kind in type(executor).__mro__)


def check_executor(executor: object) -> None:
    if executor is None or isinstance(executor, Executor):
        return
    hint = " Pass its get_executor()." if hasattr(executor, "get_executor") else ""
    raise Error(
        f"executor is {executor!r}, which is not a concurrent.futures.Executor or a "
        f"SparkSession.{hint}"
    )


def local_slots(executor: Executor) -> int | None:
    """How many tasks one of Python's own pools runs at once. None for a cluster's."""
    return getattr(executor, "_max_workers", None)


def run_batch(version: str, nonce: str, setting: Parcel, parcels: list[Parcel]) -> list[Outcome]:
    """The task that an executor is given. Its arguments are plain bytes.

    Without `nonce`, Dask could answer with what an equal task made of files that have changed.
    """
    if version != core.version():
        raise Error(f"The executor has liushui {core.version()}, but the sweep has {version}.")
    return Runner(unpack(setting), _remembered).run_parcels(parcels)


def run_on(
    executor: Executor,
    setting: Parcel,
    parcels: Mapping[int, Parcel],
    slots: int | None,
    callback: Callback,
) -> dict[int, Parcel]:
    """Returns the trials left if the executor breaks, as a process pool does on a crash."""
    slots = slots or _CLUSTER_SLOTS
    left, indexes = dict(parcels), list(parcels)
    size = min(math.ceil(len(indexes) / (slots * _BATCHES_A_SLOT)), _LARGEST_BATCH)
    waiting = deque(indexes[first : first + size] for first in range(0, len(indexes), size))
    running: dict[Future[list[Outcome]], list[int]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < slots:
                batch = waiting.popleft()
                running[_submit(executor, setting, [left[index] for index in batch])] = batch
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                batch = running.pop(future)
                outcomes = _outcomes(future, len(batch))
                if outcomes is None:
                    waiting.extend([index] for index in batch)
                    continue
                for index, outcome in zip(batch, outcomes, strict=True):
                    del left[index]
                    callback(index, outcome)
    except BrokenExecutor:
        pass
    finally:
        for future in running:
            future.cancel()
    return left


def _submit(executor: Executor, setting: Parcel, batch: list[Parcel]) -> Future[list[Outcome]]:
    try:
        return executor.submit(run_batch, core.version(), uuid.uuid4().hex, setting, batch)
    except BrokenExecutor:
        raise
    except RuntimeError as error:
        raise Error(f"The executor takes no work: {error}.") from error


def _outcomes(future: Future[list[Outcome]], trials: int) -> list[Outcome] | None:
    """None if the batch failed as a whole, and must be split to find the trial to blame."""
    try:
        return future.result()
    except (BrokenExecutor, Error):
        raise
    except Exception as error:
        return None if trials > 1 else [failure(error)]
