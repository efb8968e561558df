"""Notices a file that is replaced or written over, and hashes each version of it once."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from liushui._base.errors import Error, os_errors
from liushui._fs.file_system import is_hidden


class Stamp(NamedTuple):
    """Differs after any write to a file, even one that puts the modification time back."""

    size: int
    modified: int
    changed: int
    inode: int


Stamps = dict[str, Stamp | None]
"""By path. A file that cannot be reached has None, and its reader says why."""


def stamp_of(path: str | Path) -> Stamp:
    status = os.stat(path)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def stamps_of(paths: Iterable[str | Path]) -> Stamps:
    stamps: Stamps = dict.fromkeys(map(str, paths))
    for path in stamps:
        with contextlib.suppress(OSError):
            stamps[path] = stamp_of(path)
    return stamps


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
    for path, stamp in stamps_of(stamps).items():
        if stamp != stamps[path]:
            raise Error(f"{path} changed while it was being read. Run again.")


def parts_of(file: str) -> list[str]:
    """The file itself or, if it is a folder of parts, those, without drafts and markers."""
    if not os.path.isdir(file):
        return [file]
    names = [name for name in sorted(os.listdir(file)) if not is_hidden(name)]
    return [part for name in names for part in parts_of(os.path.join(file, name))]


def content_of(file: str) -> bytes:
    """The SHA-256 of the file's content."""
    with os_errors(f"Cannot read {file}"):
        return _content_hash(file, stamp_of(file))


@functools.lru_cache(maxsize=50_000)
def _content_hash(file: str, stamp: Stamp) -> bytes:
    """`stamp` is there to outdate the cache."""
    with open(file, "rb") as content:
        return hashlib.file_digest(content, "sha256").digest()
