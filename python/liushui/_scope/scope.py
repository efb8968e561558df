"""What holds for a piece of work on whichever thread runs it: a cut-off, and a record of inputs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from liushui._scope.recording import Recording, Watched, announce, is_paused, paused


@dataclass(eq=False)
class Scope:
    last_second: int | None = None
    """Actions get no bar after it."""
    recording: Recording | None = None
    outer: "Scope | None" = None
    has_ended: bool = False
    """A thread may outlive the scope that started it, and then belongs to the outer one."""


NO_SCOPE = Scope()

_of_thread: ContextVar[Scope] = ContextVar("scope", default=NO_SCOPE)
_of_process = NO_SCOPE


def current() -> Scope:
    scope = _of_thread.get()
    while scope.has_ended:
        scope = scope.outer or NO_SCOPE
    return _of_process if scope is NO_SCOPE else scope


@contextmanager
def within(scope: Scope) -> Iterator[None]:
    token = _of_thread.set(scope)
    try:
        yield
    finally:
        _of_thread.reset(token)


@contextmanager
def nested(last_second: int | None = None, recording: Recording | None = None) -> Iterator[None]:
    """A new scope, which keeps the outer one's cut-off if that is earlier."""
    outer = current()
    cuts = [cut for cut in (last_second, outer.last_second) if cut is not None]
    scope = Scope(min(cuts, default=None), recording or outer.recording, outer)
    try:
        with within(scope):
            yield
    finally:
        scope.has_ended = True


def set_for_process(scope: Scope) -> Scope:
    """Gives `scope` to each thread that has none. Returns the one that it replaces."""
    global _of_process
    before, _of_process = _of_process, scope
    return before


def active_recording() -> Recording | None:
    return None if is_paused() else current().recording


def reading_for(data: Watched) -> AbstractContextManager[None]:
    """Leaves what is read inside out of the recording, if a sweep watches this `Data` itself."""
    recording = active_recording()
    return paused(recording is None or recording.key_of(data) is not None)


def note_files(paths: Callable[[], Iterable[str]]) -> None:
    """Records files that the engine opens, which Python does not see."""
    if (recording := active_recording()) is not None and recording.watches_code:
        for path in paths():
            announce(path)
