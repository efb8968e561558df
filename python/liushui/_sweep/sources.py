"""The files that a `Data` reads, to notice when they change."""

import functools
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

from liushui import _layout, _outside
from liushui._data import Data, PathLike
from liushui._errors import Error
from liushui._native import core

Stamp: TypeAlias = tuple[int, ...]

# They say where things are kept, and change no result.
_PLACES = {"_scratch", "_frame_files", "_cache_dir", "_persistence", "datadir", "pool_size"}
_OUTSIDE = re.compile(r"""\bof\s*\(\s*["']([^"']+)""")


def stamps(data: Data) -> dict[str, Stamp]:
    """Quick, and different after any write."""
    return _stamps_of(_bar_files(data) + _table_files(data))


def identity(data: Data) -> list[Any]:
    """Equal for equal bytes and settings, wherever the files lie."""
    settings = {
        name: None if name in ("_securities", "_actions") and _is_path(value) else value
        for name, value in vars(data).items()
        if name not in _PLACES
    }
    settings["_tables"] = [
        (name, table.fill, None if _is_path(table._source) else table._source)
        for name, table in data._tables.items()
    ]
    settings["stored tables"] = [path.stem for path in _stored_tables(data)]
    contents = [_content_hash(file, stamp) for file, stamp in stamps(data).items()]
    return [type(data), data.symbols, data._select_files().adjust, settings, contents]


def outside_symbols(texts: Iterable[str]) -> list[str]:
    """Those that `of("000300.SH", ...)` reads, which need not be among the data's own."""
    return sorted({symbol for text in texts for symbol in _OUTSIDE.findall(text)})


def symbol_contents(data: Data, symbol: str) -> list[bytes]:
    try:
        found = _stamps_of(_outside.files_of(data, core.canonical_symbol(symbol)))
    except Error:
        return []  # the trial will say what is missing
    return [_content_hash(file, stamp) for file, stamp in found.items()]


@functools.lru_cache(maxsize=50_000)
def _content_hash(file: str, stamp: Stamp) -> bytes:
    """`stamp` is there to outdate the cache."""
    try:
        with open(file, "rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
    except OSError as error:
        raise Error(f"Cannot read {file}: {error.strerror}.") from error


def _bar_files(data: Data) -> list[str]:
    selection = data._select_files()
    if data._frame_files is not None or data.period == "1d":
        return selection.files
    daily = _layout.daily_files(data._find_bars().folder, selection.symbols)
    return [*selection.files, *daily.values()]


def _table_files(data: Data) -> list[str]:
    reference = {"securities": data._securities, "actions": data._actions, "calendar": None}
    tables = [
        *(data._given_or_stored(table, name) for name, table in reference.items()),
        *(table._source for table in data._tables.values()),
        *_stored_tables(data),
    ]
    return [str(Path(table).expanduser()) for table in tables if _is_path(table)]


def _stored_tables(data: Data) -> list[Path]:
    return sorted(data.datadir.glob("tables/[!.]*.parquet"))


def _is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def _stamps_of(files: list[str]) -> dict[str, Stamp]:
    return {part: _stamp(part) for file in files for part in _parts(file)}


def _parts(file: str) -> list[str]:
    """A symbol's file may be a folder of parts, beside which writers keep drafts and markers."""
    if not os.path.isdir(file):
        return [file]
    return [os.path.join(file, name) for name in sorted(os.listdir(file)) if name[0] not in "._"]


def _stamp(file: str) -> Stamp:
    try:
        status = os.stat(file)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
