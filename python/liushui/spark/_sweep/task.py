"""A sweep's task. It runs its trials in the sweep's own workers, as one machine would.

So a trial that crashes costs a row and not the job, and nothing of one sweep's code or files stays
in the Python process that Spark uses again for the next.
"""

import dataclasses
import functools
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from liushui._base.errors import Error
from liushui._base.warnings import Notice
from liushui._scope.recording import Kind
from liushui._sweep.execution.workers import ONE_THREAD, Workers
from liushui._sweep.outcome import Outcome
from liushui._sweep.shipping.inventory import CODE
from liushui._sweep.shipping.pickling import Parcel
from liushui._sweep.shipping.relocation import ROOT_VARIABLE
from liushui.spark._session import Shipped, task_threads
from liushui.spark._sweep.files import Store

SlimParcel: TypeAlias = list[bytes | str]
"""Each large piece is replaced by its name in the store."""
Batch: TypeAlias = tuple[bool, dict[int, SlimParcel]]
"""Whether its trials are native, and the trials. Plain values, which any version can load."""
Ended: TypeAlias = deque[tuple[int, Outcome]]

_IDLE_SECONDS = 30


class Appending:
    """For the accumulator by which each task's outcomes reach the driver as soon as it ends."""

    def zero(self, value: Ended) -> Ended:
        return deque()

    def addInPlace(self, value: Ended, more: Ended) -> Ended:
        value.extend(more)
        return value


@dataclass(frozen=True)
class Task:
    sweep: str
    archives: list[Shipped]
    layout: str
    origins: dict[str, str]
    setting: SlimParcel
    most_at_once: int
    ended: Any

    def __call__(self, batches: Iterable[Batch]) -> Iterator[None]:
        store = Store(self.archives)
        root, read = store.folder_of(self.layout), functools.cache(store.read)

        def whole(slim: SlimParcel) -> Parcel:
            return [read(piece) if isinstance(piece, str) else piece for piece in slim]

        restater = _Restater(root, self.origins)

        def report(index: int, outcome: Outcome) -> None:
            self.ended.add([(index, restater.outcome(outcome))])

        for are_native, trials in batches:
            parcels = {index: whole(slim) for index, slim in trials.items()}
            slots = min(self.most_at_once, task_threads(), len(parcels))
            try:
                with _HOST.workers(self.sweep, root, store.folder / "cache") as workers:
                    workers.run(whole(self.setting), parcels, slots, report, in_teams=are_native)
            except Error as error:
                raise Error(restater.text(str(error))) from None
        yield from ()


@dataclass(frozen=True)
class _Restater:
    """Puts the user's own paths in place of the executor's."""

    root: Path
    origins: dict[str, str]

    def outcome(self, outcome: Outcome) -> Outcome:
        # Which names lie beside the files that were sent says nothing of the user's folders.
        inputs = frozenset(
            (kind, self.text(name), state)
            for kind, name, state in outcome.inputs
            if kind == Kind.FILE or not name.startswith(str(self.root))
        )
        return dataclasses.replace(
            outcome,
            error=self.text(outcome.error),
            warnings=list(map(self.warning, outcome.warnings)),
            doubts=outcome.doubts and list(map(self.notice, outcome.doubts)),
            inputs=inputs,
            written=frozenset(map(self.text, outcome.written)),
        )

    def warning(self, text: str) -> str:
        return self.notice(text) if isinstance(text, Notice) else self.text(text)

    def notice(self, old: Notice) -> Notice:
        cases = [map(self.text, case) for case in old.cases]
        return Notice(self.text(old), old.code, map(self.warning, old.arguments), old.total, cases)

    def text(self, text: str) -> str:
        for name, origin in self.origins.items() if str(self.root) in text else ():
            text = text.replace(str(self.root / name), origin)
        return text


class _Host:
    """Keeps the workers, and what they have computed, from one task of a sweep to the next."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._workers = Workers()
        self._sweep: str | None = None
        self._tasks = 0

    @contextmanager
    def workers(self, sweep: str, root: Path, cache: Path) -> Iterator[Workers]:
        with self._lock:
            if self._sweep != sweep:
                self._dismiss(self._tasks)
                variables = {ROOT_VARIABLE: str(root), "LIUSHUI_CACHE": str(cache), **ONE_THREAD}
                self._sweep, self._workers = sweep, Workers(variables, modules=root / CODE)
            self._tasks += 1
            try:
                yield self._workers
            except BaseException:
                self._dismiss(self._tasks)
                raise
            timer = threading.Timer(_IDLE_SECONDS, self._dismiss, [self._tasks])
            timer.daemon = True
            timer.start()

    def _dismiss(self, last_task: int) -> None:
        """Unless another task has come since."""
        with self._lock:
            if self._tasks == last_task:
                self._workers.close()
                self._sweep = None


_HOST = _Host()
