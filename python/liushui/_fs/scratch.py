"""Folders for unfinished and temporary files. What a killed process leaves, a later one removes.

Beside each folder lies a file that its owner holds locked, and the system frees that lock however
the owner ends.
"""

import atexit
import contextlib
import functools
import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from liushui._base.errors import failing_as

_LOCK = ".lock"
_NAME = re.compile(r"\.liushui-[0-9a-f]{32}(\.lock)?")


@contextlib.contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new hidden folder in `parent`, removed on leaving."""
    remove_abandoned(parent)
    folder, owner = parent / f".liushui-{uuid.uuid4().hex}", os.getpid()
    lock = os.open(f"{folder}{_LOCK}", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        _hold(lock)
        folder.mkdir()
        yield folder
    finally:
        with contextlib.suppress(OSError):
            os.close(lock)
        if os.getpid() == owner:  # a forked child leaves it to its parent
            _remove(folder)


def temporary_root() -> Path:
    """This process's folder among the system's temporary files. Make private folders in it."""
    advice = "Free some space, or set TMPDIR."
    with failing_as("Cannot write temporary files", OSError, advice=advice):
        root = _root_of(tempfile.gettempdir(), os.getpid())
        root.mkdir(exist_ok=True)  # the system may clear old files from under a long process
    return root


@functools.cache
def _root_of(parent: str, process: int) -> Path:
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(scratch_folder(Path(parent)))


def is_scratch(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def remove_abandoned(parent: Path) -> None:
    """Removes the scratch folders in `parent` whose owners have ended."""
    with contextlib.suppress(OSError):
        for name in os.listdir(parent):
            if name.endswith(_LOCK) and is_scratch(name):
                with contextlib.suppress(OSError), _abandoned(parent / name):
                    _remove(parent / name.removesuffix(_LOCK))


def _remove(folder: Path) -> None:
    """The lock goes last, so that whatever stays is found again."""
    shutil.rmtree(folder, ignore_errors=True)
    if not os.path.lexists(folder):
        with contextlib.suppress(OSError):
            os.unlink(f"{folder}{_LOCK}")


if sys.platform == "win32":

    def _hold(lock: int) -> None:
        """Having the file open is enough."""

    @contextlib.contextmanager
    def _abandoned(lock: Path) -> Iterator[None]:
        lock.unlink()  # refused while it is open
        yield

else:
    import fcntl

    def _hold(lock: int) -> None:
        with contextlib.suppress(OSError):  # on a disk without locks, none counts as abandoned
            fcntl.flock(lock, fcntl.LOCK_EX)

    @contextlib.contextmanager
    def _abandoned(lock: Path) -> Iterator[None]:
        """Takes the lock, and raises OSError if the folder's owner still holds it."""
        file = os.open(lock, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
        finally:
            os.close(file)
