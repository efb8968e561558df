"""Sends each trial to where it runs, and divides the memory limit among those that run at once."""

import os
from concurrent.futures import Executor
from typing import TYPE_CHECKING

from liushui._base.arguments import DEFAULT_MEMORY_LIMIT
from liushui._base.warnings import notice
from liushui._sweep.execution import executors
from liushui._sweep.execution.runner import Remembered, Runner, Setting
from liushui._sweep.execution.workers import Workers
from liushui._sweep.outcome import Callback, Outcome
from liushui._sweep.plan import Errand, Trial
from liushui._sweep.shipping.pickling import Packer, Parcel
from liushui._trading.native_strategies import NativeStrategy

if TYPE_CHECKING:
    from liushui.spark._sweep.runner import SparkRunner


class Dispatcher:
    def __init__(self, executor: executors.AnyExecutor) -> None:
        self.warnings: list[str] = []
        self.packer = Packer()
        self._workers = Workers()
        self._remembered: Remembered = {}
        self._executor = executor if isinstance(executor, Executor) else None
        self._spark: SparkRunner | None = None
        if executors.is_from_spark(executor):
            from liushui.spark._sweep import runner

            self._spark = runner.SparkRunner(executor, self.packer.inventory)
        else:
            executors.check_executor(executor)

    @property
    def is_spark(self) -> bool:
        return self._spark is not None

    @property
    def default_memory_limit(self) -> str | int:
        return DEFAULT_MEMORY_LIMIT if self._spark is None else self._spark.task_memory

    @property
    def default_threads(self) -> int:
        if self._spark is not None:
            return self._spark.task_cores
        return (self._executor and executors.local_slots(self._executor)) or _cores()

    def run(
        self,
        setting: Setting,
        trials: dict[int, Trial],
        callback: Callback,
        *,
        title: str,
        sessions: int,
    ) -> None:
        """`title` says what they are, and `sessions` how long each one's equity is."""
        native, parcels, failed = {}, {}, {}
        for index, trial in trials.items():
            if isinstance(trial.work, NativeStrategy):
                native[index] = trial.work
            elif isinstance(trial.work, Outcome):
                failed[index] = trial.work
            else:
                parcels[index] = trial.work
        if parcels:
            teams = {index for index in parcels if trials[index].is_native}
            errand = Errand(setting, callback, teams, title, sessions)
            self._ship(errand, parcels, self._slots(setting, len(parcels)))
        Runner(setting, self._remembered).run_native(native, callback)
        for index, outcome in failed.items():
            callback(index, outcome)

    def close(self) -> None:
        self._workers.close()

    def _slots(self, setting: Setting, trials: int) -> int | None:
        """How many trials share the limit: on this machine, or in a task of Spark's. None on
        another cluster."""
        if self._spark is not None:
            return min(self._spark.task_cores, setting.threads, trials)
        if self._executor is None:
            return min(setting.threads, trials)
        slots = executors.local_slots(self._executor)
        return None if slots is None else min(slots, setting.threads, trials)

    def _ship(self, errand: Errand, parcels: dict[int, Parcel], slots: int | None) -> None:
        cramped: dict[int, Parcel] = {}
        sharing = slots or 1

        def sort(index: int, outcome: Outcome) -> None:
            if sharing > 1 and outcome.lacked_memory:
                cramped[index] = parcels[index]
            else:
                errand.callback(index, outcome)

        packed = self.packer.pack(
            errand.setting.for_one_of(sharing), "The Data, with its indicators,"
        )
        if self._spark is not None:
            self._spark.run(errand, packed, parcels, sharing, sort)
        elif self._executor is None:
            self._workers.run(packed, parcels, sharing, sort)
        elif left := executors.run_on(self._executor, packed, parcels, slots, sort):
            self._executor = None
            self.warnings.append(notice("executor_broke", len(left)))
            self._ship(errand, left, self._slots(errand.setting, len(left)))
        if cramped:  # too large for a share of the limit: fewer at once
            self._ship(errand, cramped, sharing // 2)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
