"""Runs trials on the user's `concurrent.futures.Executor`."""

import math
import uuid
from concurrent.futures import BrokenExecutor, Executor
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from liushui._base.arguments import DEFAULT_MEMORY_LIMIT
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._sweep.execution.batches import BatchFuture, run_on
from liushui._sweep.execution.job import TrialJob
from liushui._sweep.execution.runner import Remembered, Runner
from liushui._sweep.execution.worker_pool import usable_cores
from liushui._sweep.outcome import Callback, TrialOutcome
from liushui._sweep.shipping.pickling import Pickled, unpickle

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

AnyExecutor: TypeAlias = "Executor | SparkSession | None"

_CLUSTER_SLOTS = 256
_BATCHES_A_SLOT = 4
_LARGEST_BATCH = 64

_remembered: Remembered = {}
"""An executor's process, with its modules, lasts from one batch and one sweep to the next."""


class UserExecutor:
    """A `TrialExecutor`. `run` raises `BrokenExecutor` if the executor breaks, as on a crash."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        # Only Python's own pools have this. On a cluster, each task has the whole memory limit.
        self._pool_size: int | None = getattr(executor, "_max_workers", None)
        self.default_memory_limit: str | int = DEFAULT_MEMORY_LIMIT
        self.default_threads = self._pool_size or usable_cores()
        self.most_at_once = self._pool_size or 1

    def run(self, job: TrialJob, callback: Callback) -> None:
        slots = job.at_once if self._pool_size else _CLUSTER_SLOTS
        size = min(math.ceil(len(job.strategies) / (slots * _BATCHES_A_SLOT)), _LARGEST_BATCH)
        submit = partial(self._submit, job.setting)
        run_on(submit, job.strategies, callback, slots=slots, batch_size=size)

    def close(self) -> None:
        """The executor is the user's to shut down."""

    def _submit(self, setting: Pickled, batch: list[Pickled]) -> BatchFuture:
        nonce = uuid.uuid4().hex  # or Dask could answer from its cache, though files have changed
        try:
            return self._executor.submit(run_batch, core.version(), nonce, setting, batch)
        except BrokenExecutor:
            raise
        except RuntimeError as error:
            raise Error(f"The executor takes no work: {error}.") from error


def run_batch(
    version: str, nonce: str, setting: Pickled, batch: list[Pickled]
) -> list[TrialOutcome]:
    """The task that an executor is given. Any version of liushui can load its arguments."""
    if version != core.version():
        raise Error(f"The executor has liushui {core.version()}, but the sweep has {version}.")
    return Runner(unpickle(setting), _remembered).run_pickled(batch)
