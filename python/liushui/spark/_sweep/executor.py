"""Runs a sweep's trials as one Spark job, whose outcomes are kept as its tasks end."""

import functools
import math
import re
import time
import uuid
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from liushui._base.arguments import parse_bytes
from liushui._base.errors import Error
from liushui._fs.hadoop import require_classic
from liushui._sweep.execution.batches import in_background
from liushui._sweep.execution.job import TrialJob
from liushui._sweep.outcome import Callback
from liushui._sweep.shipping.inventory import Inventory
from liushui._sweep.shipping.pickling import Pickled
from liushui.spark._session import described, slots, task_cores, task_memory
from liushui.spark._sweep.files import FileShipper
from liushui.spark._sweep.task import Batch, SlimPickle, Task
from liushui.spark._task_errors import guarded, plain_errors

_TASKS_A_SLOT = 8
_LARGEST_BATCH = 512
_TRIALS_A_PASS = 32  # how many native trials share one pass over the data
_LARGE_PIECE = 16 << 10
_OUTCOME_BYTES = 4096  # an outcome's size without its equity curve
_POLL_SECONDS = 0.05
_SECONDS_TO_CANCEL = 10


class SparkExecutor:
    """A `TrialExecutor` for one sweep, or for all the windows of one walk-forward."""

    def __init__(self, spark: object, inventory: Inventory) -> None:
        self._spark = require_classic(spark)
        self._context: Any = self._spark.sparkContext
        self._inventory = inventory
        self._shipper = FileShipper(self._context)
        self._id = uuid.uuid4().hex
        self.default_memory_limit: str | int = task_memory(self._spark)
        self.default_threads = self.most_at_once = task_cores(self._spark)

    def run(self, job: TrialJob, callback: Callback) -> None:
        from pyspark.accumulators import AddingAccumulatorParam

        layout, origins = self._layout
        setting, *strategies = self._slim([job.setting, *job.strategies.values()])
        archives, trials = self._shipper.send(), list(zip(job.strategies, strategies, strict=True))
        most = self._most_in_a_job(job.sessions)
        for first in range(0, len(trials), most):
            part = dict(trials[first : first + most])
            outcomes = self._context.accumulator(deque(), AddingAccumulatorParam([]))
            task = Task(self._id, archives, layout, origins, setting, job.at_once, outcomes)
            batches = list(_batches(part, job.native, slots(self._spark), job.at_once))
            title = f"{job.title}: {len(part):,} trial{'s' * (len(part) > 1)}"
            if len(part) < len(trials):
                title += f", from number {first + 1:,}"
            _SparkJob(self._spark, title, task, batches).run(set(part), callback)

    def close(self) -> None:
        """The session is the user's to stop, and idle workers on executors end by themselves."""

    @functools.cached_property
    def _layout(self) -> tuple[str, dict[str, str]]:
        layout = self._inventory.layout()
        return self._shipper.add_layout(layout), layout.origins

    def _slim(self, pickles: list[Pickled]) -> list[SlimPickle]:
        """Ships large pieces as files, so that a table which every trial holds travels once."""
        add = functools.cache(self._shipper.add)
        return [
            [add(piece) if len(piece) > _LARGE_PIECE else piece for piece in pickled]
            for pickled in pickles
        ]

    def _most_in_a_job(self, sessions: int) -> int:
        """Spark ends a job whose results, in all, pass a limit."""
        limit = self._context.getConf().get("spark.driver.maxResultSize", "1g").strip()
        if re.fullmatch(r"0+\D*", limit):
            return 1 << 62
        return max(1, parse_bytes(limit) // 2 // (8 * sessions + _OUTCOME_BYTES))


def _batches(
    trials: Mapping[int, SlimPickle], native: Collection[int], slots: int, at_once: int
) -> Iterator[Batch]:
    """Keeps neighbouring trials in one task, since they tend to share subexpressions."""
    for are_native in (False, True):
        indexes = [index for index in trials if (index in native) == are_native]
        first, full_load = 0, at_once * (_TRIALS_A_PASS if are_native else 1)
        for size in batch_sizes(len(indexes), slots, full_load):
            yield are_native, {index: trials[index] for index in indexes[first : first + size]}
            first += size


def batch_sizes(trials: int, slots: int, full_load: int) -> Iterator[int]:
    """Tasks are few, since each costs Spark a fraction of a second, and shrink to end together.

    A task works best with at least `full_load` trials.
    """
    largest = max(min(math.ceil(trials / (slots * _TASKS_A_SLOT)), _LARGEST_BATCH), full_load)
    least = min(math.ceil(largest / 8), math.ceil(trials / slots))
    while trials > 0:
        size = min(max(math.ceil(trials / (2 * slots)), least), largest, trials)
        yield size
        trials -= size


class _SparkJob:
    """One job, submitted from a thread so that the caller's can store outcomes and hear Ctrl-C."""

    def __init__(self, spark: Any, title: str, task: Task, batches: list[Batch]) -> None:
        self._spark = spark
        self._context = spark.sparkContext
        self._title = title
        self._tag = f"liushui-{uuid.uuid4().hex}"
        self._task = task
        self._batches = batches

    def run(self, waiting: set[int], callback: Callback) -> None:
        from pyspark import InheritableThread

        def report() -> None:
            while arrived := self._task.outcomes.value:
                index, outcome = arrived.popleft()
                if index in waiting:  # Spark may run a task twice
                    waiting.remove(index)
                    callback(index, outcome)

        job = in_background(self._submit, InheritableThread)
        try:
            while not wait([job], _POLL_SECONDS).done:
                report()
        except BaseException as error:
            self._cancel(job)
            if isinstance(error, KeyboardInterrupt):
                report()
            raise
        report()
        if isinstance(failure := job.exception(), Error):
            raise failure
        if failure is not None:
            raise Error(f"Spark could not finish the sweep: {_cause(failure)}") from failure
        if waiting:
            raise Error(f"Spark finished, but lost {len(waiting)} trials' results. Run again.")

    def _submit(self) -> None:
        with plain_errors(), described(self._spark, self._title):
            self._context.addJobTag(self._tag)
            for form in ("short", "long"):
                self._context.setLocalProperty(f"callSite.{form}", self._title)
            batches = self._context.parallelize(self._batches, len(self._batches))
            # PySpark's actions would name the stage after this line.
            batches.mapPartitions(guarded(self._task))._jrdd.count()

    def _cancel(self, job: Future[None]) -> None:
        """Cancels again and again, since the job may not have been submitted yet."""
        deadline = time.monotonic() + _SECONDS_TO_CANCEL
        with suppress(Exception):  # Ctrl-C may have ended the JVM too
            while not job.done() and time.monotonic() < deadline:
                self._context.cancelJobsWithTag(self._tag)
                wait([job], 4 * _POLL_SECONDS)


def _cause(error: BaseException) -> str:
    """Returns the error's message without Java's stack."""
    text = re.split(r"\n\tat |\nDriver stacktrace", str(error))[0]
    return " ".join(text.split("SparkException: ", 1)[-1].split())[-1000:]
