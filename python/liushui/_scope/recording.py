"""Notes what a piece of work reads, as a compiler writes a dependency file."""

import hashlib
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum
from typing import TYPE_CHECKING, TypeAlias

from liushui._base.errors import Error
from liushui._fs import stamps
from liushui._scope import scope

if TYPE_CHECKING:
    from liushui._data.files import BarFiles, DataFiles


class Kind(StrEnum):
    FILE = "file"
    """A path that was opened for reading."""
    PROBE = "probe"
    """A path whose existence, size or times were asked for."""
    LISTING = "listing"
    VARIABLE = "variable"
    SYMBOL = "symbol"
    """One that `of` looked for. Its name is a `Data`'s key, a space, and the symbol."""
    ACCEPTED = "accepted"
    """A doubt that was allowed to pass."""
    UNSEEN = "unseen"
    """A way of reading, such as the network, of which nobody can tell what it gave."""


Input: TypeAlias = tuple[str, str, str]
"""Its kind, its name, and its state when it was first read."""

ABSENT, FOLDER, UNREADABLE = "absent", "folder", "unreadable"
OWN = "own"
"""The key of the `Data` that the work runs on."""

MARK = "_watched_as"
NATIVE_READ = "liushui.read"
"""The name of an audit event."""

_is_paused: ContextVar[bool] = ContextVar("is_paused", default=False)


class Recording:
    """The bars and tables of `data`, and of those marked by `mark_watched`, are left out."""

    def __init__(self, data: "DataFiles", *, watches_code: bool) -> None:
        self.watches_code = watches_code
        """Whether Python code of the user's runs, which may open files itself."""
        self.states: dict[tuple[str, str], str] = {}
        self.lasting: set[tuple[str, str]] = set()
        """Those that an imported module read, which may remember them afterwards."""
        self.written: set[str] = set()
        self.replaced: set[str] = set()
        """What the work made from nothing, so that reading it tells the work nothing new."""
        self._data = data
        self._folder = os.getcwd() if watches_code else ""

    def key_of(self, data: "DataFiles") -> str | None:
        """None unless its bars and tables are watched by other means."""
        key = _mark_of(data)
        return OWN if data is self._data or (key and key == _mark_of(self._data)) else key

    def note(self, kind: Kind, name: str) -> None:
        if (kind, name) not in self.states:
            with paused():
                self.states[kind, name] = state_of(kind, name)

    def name_of(self, path: str) -> str:
        """A relative path stays so, and a project that is moved keeps its trials."""
        return path if os.path.isabs(path) or os.getcwd() == self._folder else os.path.abspath(path)

    def is_own_work(self, name: str) -> bool:
        return name in self.replaced or os.path.dirname(name) in self.replaced

    def inputs(self) -> frozenset[Input]:
        states = self.states.copy()  # a thread of the work's may still be running
        return frozenset((str(kind), name, state) for (kind, name), state in states.items())


def mark_watched(data: "DataFiles", key: str) -> None:
    """Says that a sweep watches its bars and tables under this key, wherever they now lie."""
    vars(data)[MARK] = key, _choice_of(data)


def _mark_of(data: "DataFiles") -> str | None:
    """None too if it has been pointed at other files since."""
    key, choice = vars(data).get(MARK, (None, None))
    return key if choice == _choice_of(data) else None


def active() -> Recording | None:
    return None if _is_paused.get() else scope.current().recording


@contextmanager
def paused() -> Iterator[None]:
    token = _is_paused.set(True)
    try:
        yield
    finally:
        _is_paused.reset(token)


@contextmanager
def reading_for(data: "DataFiles") -> Iterator[None]:
    """Leaves out what is read inside, if the recording knows this `Data`."""
    recording = active()
    token = _is_paused.set(recording is None or recording.key_of(data) is not None)
    try:
        yield
    finally:
        _is_paused.reset(token)


def note_bars(bars: "BarFiles") -> None:
    if active() is not None:
        for path in bars.paths():
            note_file(path)


def note_file(path: str) -> None:
    """The engine opens it, which Python does not see."""
    if (recording := active()) is not None and recording.watches_code:
        announce(path)


def announce(path: str) -> None:
    """Tells whoever watches that native code is about to read a file, or a folder of parts."""
    for part in stamps.parts_of(path):
        sys.audit(NATIVE_READ, part)


def note_symbol(data: "DataFiles", symbol: str, find: Callable[[], "BarFiles"]) -> "BarFiles":
    """Returns what `find` does. That it finds nothing is noted too."""
    recording = active()
    if recording is None or (key := recording.key_of(data)) is None:
        return find()
    name = Kind.SYMBOL, f"{key} {symbol}"
    with paused():
        try:
            bars = find()
        except Error:
            recording.states.setdefault(name, ABSENT)
            raise
        recording.states.setdefault(name, state_of_bars(bars))
    return bars


def state_of(kind: str, name: str) -> str:
    """Of a path, a variable or something unseen."""
    if kind == Kind.VARIABLE:
        return _digest(os.environ[name]) if name in os.environ else ABSENT
    if kind == Kind.UNSEEN:
        return UNREADABLE
    try:
        if kind == Kind.LISTING:
            return _digest(sorted(os.listdir(name)))
        mode = os.stat(name).st_mode
        if stat.S_ISREG(mode):
            return stamps.content_of(name).hex()[:24]
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    except (OSError, ValueError, Error):
        return UNREADABLE
    return FOLDER if stat.S_ISDIR(mode) else UNREADABLE


def state_of_bars(bars: "BarFiles") -> str:
    parts = [state_of(Kind.FILE, part) for path in bars.paths() for part in stamps.parts_of(path)]
    return _digest((bars.prices.name, bars.adjust, parts))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]


def _choice_of(data: "DataFiles") -> object:
    return data.datadir, data.source, data.period, data.adjust, data._symbols
