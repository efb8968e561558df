"""Runs a sweep's trials as one Spark job, whose outcomes are kept as its tasks end."""

import functools
import math
import re
import time
import uuid
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from liushui._base.arguments import parse_bytes
from liushui._base.errors import Error
from liushui._sweep.outcome import Callback
from liushui._sweep.plan import Errand
from liushui._sweep.shipping.inventory import Inventory
from liushui._sweep.shipping.pickling import Parcel
from liushui.spark import _session
from liushui.spark._sweep.files import Cargo
from liushui.spark._sweep.task import Appending, Batch, Ended, SlimParcel, Task

_TASKS_A_SLOT = 8
_LARGEST_BATCH = 512
_TEAM = 32  # native trials that share one pass over the data
_LARGE_PIECE = 16 << 10
_OUTCOME_BYTES = 4096  # beside its equity
_POLL_SECONDS = 0.05
_SECONDS_TO_CANCEL = 10


class SparkRunner:
    """Serves one sweep, or all the windows of one walk-forward."""

    def __init__(self, spark: object, inventory: Inventory) -> None:
        self._spark = _session.require_classic(spark)
        self._context: Any = self._spark.sparkContext
        self._inventory = inventory
        self._cargo = Cargo(self._spark)
        self._name = uuid.uuid4().hex
        self.task_memory = _session.task_memory(self._spark)
        self.task_cores = _session.task_cores(self._spark)

    def run(
        self,
        errand: Errand,
        setting: Parcel,
        parcels: Mapping[int, Parcel],
        at_once: int,
        callback: Callback,
    ) -> None:
        """`at_once` trials of a task may run together."""
        layout, origins = self._layout
        slim = self._slimmer()
        trials = {index: slim(parcel) for index, parcel in parcels.items()}
        slim_setting, archives = slim(setting), self._cargo.send()
        indexes, most = list(trials), self._most_in_a_job(errand.sessions)
        for first in range(0, len(indexes), most):
            own = {index: trials[index] for index in indexes[first : first + most]}
            ended = self._context.accumulator(deque(), Appending())
            task = Task(self._name, archives, layout, origins, slim_setting, at_once, ended)
            batches = list(_batches(own, errand.native, _session.slots(self._spark), at_once))
            part = f", from number {first + 1:,}" * (len(own) < len(trials))
            text = f"{errand.title}: {len(own):,} trial{'s' * (len(own) > 1)}{part}"
            _Job(self._spark, text, task, batches).watch(ended.value, set(own), callback)

    @functools.cached_property
    def _layout(self) -> tuple[str, dict[str, str]]:
        layout = self._inventory.layout()
        return self._cargo.add_layout(layout), layout.origins

    def _slimmer(self) -> Callable[[Parcel], SlimParcel]:
        """A table that every trial holds must not travel with each task."""
        add = functools.cache(self._cargo.add)
        return lambda parcel: [add(each) if len(each) > _LARGE_PIECE else each for each in parcel]

    def _most_in_a_job(self, sessions: int) -> int:
        """Spark ends a job whose results, in all, pass a limit."""
        limit = self._context.getConf().get("spark.driver.maxResultSize", "1g").strip()
        if re.fullmatch(r"0+\D*", limit):
            return 1 << 62
        return max(1, parse_bytes(limit) // 2 // (8 * sessions + _OUTCOME_BYTES))


def _batches(
    trials: Mapping[int, SlimParcel], native: Collection[int], slots: int, at_once: int
) -> Iterator[Batch]:
    """Neighbours stay together, since they tend to share subexpressions."""
    for are_native in (False, True):
        indexes = [index for index in trials if (index in native) == are_native]
        first = 0
        for size in batch_sizes(len(indexes), slots, at_once * (_TEAM if are_native else 1)):
            yield are_native, {index: trials[index] for index in indexes[first : first + size]}
            first += size


def batch_sizes(trials: int, slots: int, full_load: int) -> Iterator[int]:
    """Few, since each costs Spark a fraction of a second. They shrink, so that all end together.

    A task works best with at least `full_load` trials.
    """
    largest = max(min(math.ceil(trials / (slots * _TASKS_A_SLOT)), _LARGEST_BATCH), full_load)
    least = min(math.ceil(largest / 8), math.ceil(trials / slots))
    while trials > 0:
        size = min(max(math.ceil(trials / (2 * slots)), least), largest, trials)
        yield size
        trials -= size


class _Job:
    """It is submitted from a thread, which leaves this one to keep outcomes and to hear Ctrl-C."""

    def __init__(self, spark: Any, text: str, task: Task, batches: list[Batch]) -> None:
        self._spark = spark
        self._context = spark.sparkContext
        self._text = text
        self._tag = f"liushui-{uuid.uuid4().hex}"
        self._task = task
        self._batches = batches
        self._end: Future[None] = Future()

    def watch(self, ended: Ended, waiting: set[int], callback: Callback) -> None:
        from pyspark import InheritableThread

        def keep() -> None:
            while ended:
                index, outcome = ended.popleft()
                if index in waiting:  # Spark may run a task twice
                    waiting.remove(index)
                    callback(index, outcome)

        InheritableThread(self._run, daemon=True).start()
        try:
            while not wait([self._end], _POLL_SECONDS).done:
                keep()
        except BaseException as error:
            self._cancel()
            if isinstance(error, KeyboardInterrupt):
                keep()
            raise
        keep()
        self._end.result()
        if waiting:
            raise Error(f"Spark finished, but lost {len(waiting)} trials' results. Run again.")

    def _run(self) -> None:
        try:
            with _session.plain_errors(), _session.described(self._spark, self._text):
                self._submit()
            self._end.set_result(None)
        except Error as error:
            self._end.set_exception(error)
        except BaseException as error:
            failure = Error(f"Spark could not finish the sweep: {_cause(error)}")
            failure.__cause__ = error
            self._end.set_exception(failure)

    def _submit(self) -> None:
        self._context.addJobTag(self._tag)
        for form in ("short", "long"):
            self._context.setLocalProperty(f"callSite.{form}", self._text)
        batches = self._context.parallelize(self._batches, len(self._batches))
        # PySpark's own actions would name the stage after this line.
        batches.mapPartitions(_session.guarded(self._task))._jrdd.count()

    def _cancel(self) -> None:
        """Again and again, for it may not have been submitted yet."""
        deadline = time.monotonic() + _SECONDS_TO_CANCEL
        with suppress(Exception):  # Ctrl-C may have ended the JVM too
            while not self._end.done() and time.monotonic() < deadline:
                self._context.cancelJobsWithTag(self._tag)
                wait([self._end], 4 * _POLL_SECONDS)


def _cause(error: BaseException) -> str:
    """Without Java's stack."""
    text = re.split(r"\n\tat |\nDriver stacktrace", str(error))[0]
    return " ".join(text.split("SparkException: ", 1)[-1].split())[-1000:]
