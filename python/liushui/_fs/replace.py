"""Replaces a file or a folder so that a failure or a kill leaves the old one or the new, whole."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from liushui._base.errors import Error
from liushui._fs.file_system import LOCAL, FileSystem
from liushui._fs.scratch import scratch_folder


@contextlib.contextmanager
def replace_file(
    path: Path, *, draft: Path | None = None, durable: bool = True
) -> Iterator[BinaryIO]:
    """Gives an open draft, which is renamed to `path` if the block ends without an error.

    The draft lies in a scratch folder. Making one lists the parent, so a writer of many files
    names a `draft` instead, and must itself remove any that a kill has left.
    """
    with contextlib.ExitStack() as stack:
        draft = draft or stack.enter_context(scratch_folder(path.parent)) / "draft"
        try:
            with new_file(draft, durable=durable) as file:
                yield file
            os.replace(draft, path)
        except BaseException:
            _discard(LOCAL, str(draft))
            raise


@contextlib.contextmanager
def replace_folder(files: FileSystem, path: str, *, draft: str, aside: str) -> Iterator[None]:
    """Puts `draft`, which the block makes, in the place of `path`. Either may be a file.

    No rename replaces a folder. Where the system cannot swap two names in one step, the old one
    waits as `aside` between two renames, and `recover` mends what a kill then leaves.
    """
    try:
        yield
        if files is LOCAL and _exchange(draft, path):
            return
        if files.exists(path):
            files.rename(path, aside)
        try:
            files.rename(draft, path)
        finally:
            recover(files, path, aside)
    finally:
        _discard(files, draft)


def recover(files: FileSystem, path: str, aside: str) -> None:
    """Finishes or undoes a `replace_folder` that had moved the old folder aside."""
    if files.exists(aside):
        if files.exists(path):
            files.delete(aside)
        else:
            files.rename(aside, path)


@contextlib.contextmanager
def new_file(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Opens a file for writing. A durable one has reached the disk when the block ends."""
    with open(path, "wb") as file:
        yield file
        if durable:
            file.flush()
            os.fsync(file.fileno())


def _exchange(first: str, second: str) -> bool:
    """Swaps two names in one step. Returns False if one is missing, or the system cannot."""
    if sys.platform != "linux":
        return False
    here, exchange = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
    rename = getattr(ctypes.CDLL(None), "renameat2", None)
    old, new = os.fsencode(first), os.fsencode(second)
    return rename is not None and not rename(here, old, here, new, exchange)


def _discard(files: FileSystem, draft: str) -> None:
    with contextlib.suppress(OSError, Error):  # the next writer removes it
        files.delete(draft)
