"""Notices a file that is replaced or written over, and hashes each version of it once."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from liushui._base.errors import Error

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


def version_of(path: str) -> tuple[int, ...]:
    """Differs after any write, even one that puts the modification time back."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def parts_of(file: str) -> list[str]:
    """A file may be a folder of parts, beside which writers keep drafts and markers."""
    from liushui._tabular.folder_inventory import is_hidden

    if not os.path.isdir(file):
        return [file]
    names = [name for name in sorted(os.listdir(file)) if not is_hidden(name)]
    return [part for name in names for part in parts_of(os.path.join(file, name))]


def content_of(file: str) -> bytes:
    """Its SHA-256."""
    return _content_hash(file, version_of(file))


@functools.lru_cache(maxsize=50_000)
def _content_hash(file: str, version: tuple[int, ...]) -> bytes:
    """`version` is there to outdate the cache."""
    try:
        with open(file, "rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
    except OSError as error:
        raise Error(f"Cannot read {file}: {error.strerror}.") from error
