"""The files that a `Data` reads, to notice when they change."""

import functools
import hashlib
import os
from pathlib import Path
from typing import Any, TypeAlias

from liushui import _layout
from liushui._data import Data
from liushui._errors import Error

Stamp: TypeAlias = tuple[int, ...]

# They say where things are kept, and change no result.
_PLACES = {"_scratch", "_frame_files", "_cache_dir", "datadir", "pool_size"}


def stamps(data: Data) -> dict[str, Stamp]:
    """Quick, and different after any write."""
    return {file: _stamp(file) for file in _files(data)}


def identity(data: Data) -> list[Any]:
    """Equal for equal bytes and settings, wherever the files lie."""
    settings = {
        name: None if name in ("_securities", "_actions") and _is_path(value) else value
        for name, value in vars(data).items()
        if name not in _PLACES and "persist" not in name
    }
    contents = [content_hash(file, stamp) for file, stamp in stamps(data).items()]
    return [type(data), data.symbols, data._select_files().adjust, settings, contents]


@functools.lru_cache(maxsize=50_000)
def content_hash(file: str, stamp: Stamp) -> bytes:
    """`stamp` is there to outdate the cache."""
    try:
        with open(file, "rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
    except OSError as error:
        raise Error(f"Cannot read {file}: {error.strerror}.") from error


def _files(data: Data) -> list[str]:
    selection = data._select_files()
    files = list(selection.files)
    if data._frame_files is None and data.period != "1d":
        files += _layout.daily_files(data._find_bars().folder, selection.symbols).values()
    given = {"securities": data._securities, "actions": data._actions, "calendar": None}
    tables = [data._given_or_stored(table, name) for name, table in given.items()]
    return files + [str(Path(table).expanduser()) for table in tables if _is_path(table)]


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _stamp(file: str) -> Stamp:
    try:
        status = os.stat(file)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
