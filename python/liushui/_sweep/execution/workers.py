"""The sweep's own worker processes.

Not `multiprocessing`: its workers import the user's script again, and one crash ends its pool.
"""

import contextlib
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, cast

from liushui._base.errors import Error
from liushui._sweep.execution.worker import READY
from liushui._sweep.outcome import Callback, Outcome
from liushui._sweep.shipping.pickling import Parcel

_COMMAND = "from liushui._sweep.execution.worker import main; main()"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_MARKER = "LIUSHUI_SWEEP_WORKER"
_SECONDS_TO_DIE = 5


class _DiedError(Exception):
    pass


class _Worker:
    def __init__(self, variables: Mapping[str, str], modules: Path | None) -> None:
        if _MARKER in os.environ:
            raise Error(
                "A sweep's worker cannot start workers of its own. If a module sweeps as it is "
                'imported, put that under if __name__ == "__main__".'
            )
        folders = sys.path if modules is None else [str(modules), *sys.path]
        path = os.pathsep.join(map(os.path.abspath, folders))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _COMMAND],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A fixed order of sets, or a trial's result could depend on which worker took it.
            env={
                "PYTHONHASHSEED": "0",
                **ONE_THREAD,
                **os.environ,
                **variables,
                "PYTHONPATH": path,
                _MARKER: "1",
            },
            start_new_session=True,  # Ctrl-C is for the sweep, which then ends its workers
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self._setting: Parcel | None = None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, setting: Parcel, parcels: list[Parcel]) -> list[Outcome] | None:
        """None if it died, and any of several may be to blame."""
        if self._setting != setting:
            self._load(setting)
        try:
            answer: list[Outcome] | str = self._ask("trials", parcels)
        except _DiedError as death:
            outcome = Outcome(error=f"The worker {death} during this trial.")
            return [outcome] if len(parcels) == 1 else None
        if isinstance(answer, str):
            raise Error(answer)
        return answer

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._answers.close()
        with contextlib.suppress(OSError):
            self._requests.close()

    def _load(self, setting: Parcel) -> None:
        try:
            if self._setting is None and not any(line.endswith(READY) for line in self._answers):
                raise self._death()
            problem = self._ask("setting", setting)
        except _DiedError as death:
            raise Error(f"A worker {death} as it started. See the standard error.") from None
        if problem is not None:
            raise Error(f"A worker could not load the data and its indicators: {problem}")
        self._setting = setting

    def _ask(self, kind: str, request: object) -> Any:
        try:
            pickle.dump((kind, request), self._requests)
            self._requests.flush()
            return pickle.load(self._answers)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise self._death() from None

    def _death(self) -> _DiedError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_SECONDS_TO_DIE)
        self.kill()
        code = self._process.returncode
        if code >= 0:
            return _DiedError(f"exited with code {code}")
        return _DiedError(f"was killed by signal {-code} ({signal.strsignal(-code)})")


class Workers:
    """They start when first needed, and last until `close`.

    `variables` are added to their environment, and `modules` is a folder to import from first.
    """

    def __init__(
        self, variables: Mapping[str, str] | None = None, modules: Path | None = None
    ) -> None:
        self._variables = variables or {}
        self._modules = modules
        self._by_slot: dict[int, _Worker] = {}
        self._threads: list[threading.Thread] = []
        self._lock = threading.Lock()
        self._closed = False

    def run(
        self,
        setting: Parcel,
        parcels: Mapping[int, Parcel],
        slots: int,
        callback: Callback,
        *,
        in_teams: bool = False,
    ) -> None:
        """With `in_teams`, each worker gets its whole share at once, as suits native trials."""
        indexes, size = list(parcels), math.ceil(len(parcels) / slots) if in_teams else 1
        waiting = deque(indexes[first : first + size] for first in range(0, len(indexes), size))
        ended: queue.SimpleQueue[tuple[int, Outcome] | Exception] = queue.SimpleQueue()

        def feed(slot: int) -> None:
            try:
                while not self._closed and (team := _take(waiting)):
                    outcomes = self._worker(slot).run(setting, [parcels[index] for index in team])
                    if outcomes is None:
                        waiting.extend([index] for index in team)
                        continue
                    for pair in zip(team, outcomes, strict=True):
                        ended.put(pair)
            except Exception as error:
                ended.put(error)

        self._threads = [
            threading.Thread(target=feed, args=(slot,), daemon=True) for slot in range(slots)
        ]
        for thread in self._threads:
            thread.start()
        for _ in parcels:
            if isinstance(result := _wait_for(ended), Exception):
                raise result
            callback(*result)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for worker in self._by_slot.values():
            worker.kill()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(_SECONDS_TO_DIE)
        if not any(thread.is_alive() for thread in self._threads):
            for worker in self._by_slot.values():
                worker.close()

    def _worker(self, slot: int) -> _Worker:
        with self._lock:
            if self._closed:
                raise Error("The sweep has ended.")
            if slot in self._by_slot and not self._by_slot[slot].is_alive:
                self._by_slot.pop(slot).close()
            if slot not in self._by_slot:
                self._by_slot[slot] = _Worker(self._variables, self._modules)
            return self._by_slot[slot]


def _take(waiting: deque[list[int]]) -> list[int] | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _wait_for(ended: "queue.SimpleQueue[Any]") -> Any:
    """Wakes now and then: on Windows, Ctrl-C does not interrupt a wait."""
    while True:
        with contextlib.suppress(queue.Empty):
            return ended.get(timeout=0.2)
