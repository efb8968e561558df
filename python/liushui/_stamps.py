"""Notices a file that is replaced or written over while it is being read."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from liushui._errors import Error

Stamps = dict[Path, tuple[int, ...]]


def stamps_of(paths: Iterable[Path]) -> Stamps:
    return {path: _stamp_of(path) for path in paths}


@contextlib.contextmanager
def unchanged(stamps: Stamps) -> Iterator[None]:
    """Reads inside this are of one version. A change also explains any error that they raise."""
    try:
        yield
    except Exception:
        _refuse_changed(stamps)
        raise
    _refuse_changed(stamps)


def _refuse_changed(stamps: Stamps) -> None:
    for path, stamp in stamps.items():
        if _stamp_of(path) != stamp:
            raise Error(f"{path} changed while it was being read. Run again.")


def _stamp_of(path: Path) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:  # its reader says why
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns
