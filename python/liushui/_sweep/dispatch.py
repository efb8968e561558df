"""Sends each trial to where it runs, and divides the memory limit among those that run at once."""

from concurrent.futures import Executor

from liushui._builtin import NativeStrategy
from liushui._sweep import executors
from liushui._sweep.outcome import Callback, Outcome
from liushui._sweep.plan import Trial
from liushui._sweep.runner import Runner, Setting
from liushui._sweep.shipping import Packer, Parcel
from liushui._sweep.workers import Workers


class Dispatcher:
    def __init__(self, executor: Executor | None) -> None:
        executors.check_executor(executor)
        self.warnings: list[str] = []
        self._executor = executor
        self._workers = Workers()

    def run(self, setting: Setting, trials: dict[int, Trial], callback: Callback) -> None:
        native, parcels, failed = {}, {}, {}
        for index, trial in trials.items():
            if isinstance(trial.work, NativeStrategy):
                native[index] = trial.work
            elif isinstance(trial.work, Outcome):
                failed[index] = trial.work
            else:
                parcels[index] = trial.work
        if parcels:
            self._ship(setting, parcels, self._slots(setting, len(parcels)), callback)
        Runner(setting).run_native(native, callback)
        for index, outcome in failed.items():
            callback(index, outcome)

    def close(self) -> None:
        self._workers.close()

    def _slots(self, setting: Setting, trials: int) -> int | None:
        """How many trials run at once on this machine. None if they run on a cluster."""
        if self._executor is None:
            return min(setting.threads, trials)
        slots = executors.local_slots(self._executor)
        return None if slots is None else min(slots, setting.threads, trials)

    def _ship(
        self, setting: Setting, parcels: dict[int, Parcel], slots: int | None, callback: Callback
    ) -> None:
        cramped: dict[int, Parcel] = {}

        def sort(index: int, outcome: Outcome) -> None:
            if (slots or 1) > 1 and outcome.error.startswith("memory_limit="):
                cramped[index] = parcels[index]
            else:
                callback(index, outcome)

        packed = Packer().pack(setting.for_one_of(slots or 1), "The Data, with its indicators,")
        if self._executor is None:
            self._workers.run(packed, parcels, slots or 1, sort)
        elif left := executors.run_on(self._executor, packed, parcels, slots, sort):
            self._executor = None
            self.warnings.append(
                f"The executor broke, so the {len(left)} trials that were left ran on this machine."
            )
            self._ship(setting, left, self._slots(setting, len(left)), callback)
        if cramped:  # too large for a share of the limit: fewer at once
            self._ship(setting, cramped, (slots or 1) // 2, callback)
