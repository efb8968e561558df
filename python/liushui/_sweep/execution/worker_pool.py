"""The sweep's worker processes.

`multiprocessing` would import the user's script again, and lose its whole pool to one crash.
loky's workers outlive a killed parent, and lose what they computed when their memory grows.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import IO, cast

from liushui._base.arguments import DEFAULT_MEMORY_LIMIT
from liushui._base.errors import Error
from liushui._sweep.execution.batches import BatchFuture, WorkerDiedError, in_background, run_on
from liushui._sweep.execution.job import TrialJob
from liushui._sweep.execution.worker import READY
from liushui._sweep.outcome import Callback, TrialOutcome
from liushui._sweep.shipping.pickling import Pickled

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

_COMMAND = "from liushui._sweep.execution.worker import main; main()"
_IN_WORKER = "LIUSHUI_SWEEP_WORKER"
_SECONDS_TO_DIE = 5


class WorkerPool:
    """A `TrialExecutor` whose processes start when first needed, and last until `close`.

    `variables` are added to their environment, and `modules` is a folder to import from first.
    """

    def __init__(
        self, variables: Mapping[str, str] | None = None, modules: Path | None = None
    ) -> None:
        self.default_memory_limit: str | int = DEFAULT_MEMORY_LIMIT
        self.default_threads = usable_cores()
        self.most_at_once = sys.maxsize
        self._variables = variables or {}
        self._modules = [] if modules is None else [str(modules)]
        self._workers: list[_Worker] = []

    def run(self, job: TrialJob, callback: Callback, batch_size: int = 1) -> None:
        submit = partial(self._submit, job.setting)
        run_on(submit, job.strategies, callback, slots=job.at_once, batch_size=batch_size)

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()

    def _submit(self, setting: Pickled, batch: list[Pickled]) -> BatchFuture:
        for worker in list(self._workers):
            if worker.is_idle:
                if worker.is_alive:
                    return worker.submit(setting, batch)
                self._workers.remove(worker)
                worker.close()
        self._workers.append(_Worker(self._environment()))
        return self._workers[-1].submit(setting, batch)

    def _environment(self) -> dict[str, str]:
        if _IN_WORKER in os.environ:
            raise Error(
                "A sweep's worker cannot start workers of its own. If a module sweeps as it is "
                'imported, put that under if __name__ == "__main__".'
            )
        # Sets get a fixed order, or a trial's result could depend on which worker took it.
        defaults = {"PYTHONHASHSEED": "0", **ONE_THREAD}
        path = os.pathsep.join(map(os.path.abspath, [*self._modules, *sys.path]))
        return {**defaults, **os.environ, **self._variables, "PYTHONPATH": path, _IN_WORKER: "1"}


class _Worker:
    def __init__(self, environment: dict[str, str]) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _COMMAND],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the sweep, which then ends its workers
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self._setting: Pickled | None = None
        self._batch: BatchFuture | None = None

    @property
    def is_idle(self) -> bool:
        return self._batch is None or self._batch.done()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def submit(self, setting: Pickled, batch: list[Pickled]) -> BatchFuture:
        self._batch = in_background(partial(self._run, setting, batch))
        return self._batch

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()
        with contextlib.suppress(OSError):  # a request may be half written
            self._requests.close()

    def _run(self, setting: Pickled, batch: list[Pickled]) -> list[TrialOutcome]:
        try:
            if self._setting is None and not any(line.endswith(READY) for line in self._answers):
                raise EOFError
            if self._setting != setting:
                self._ask("setting", setting)
                self._setting = setting
            return cast(list[TrialOutcome], self._ask("trials", batch))
        except (OSError, EOFError, pickle.UnpicklingError):
            ending = self._how_it_ended()
        if self._setting != setting:
            raise Error(f"A worker {ending} as it started. See the standard error.")
        raise WorkerDiedError(f"The worker {ending} during this trial.")

    def _ask(self, kind: str, request: object) -> object:
        pickle.dump((kind, request), self._requests)
        self._requests.flush()
        if isinstance(answer := pickle.load(self._answers), str):
            raise Error(answer)
        return answer

    def _how_it_ended(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_DIE)
        self._process.kill()
        if (code := self._process.wait()) >= 0:
            return f"exited with code {code}"
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
