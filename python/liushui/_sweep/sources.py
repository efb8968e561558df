"""The files that a `Data` reads, to notice when they change."""

import functools
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

from liushui._data import Data, PathLike
from liushui._dated_table import Table
from liushui._errors import Error
from liushui._folders.inventory import is_hidden
from liushui._layout import dated_tables

Stamp: TypeAlias = tuple[int, ...]
Stamps: TypeAlias = dict[str, Stamp]

# They say where things are kept, and change no result.
_PLACES = {"_scratch", "_frame_files", "_cache_dir", "_persistence", "datadir", "pool_size"}
_REFERENCE = ("securities", "actions", "calendar")
_OUTSIDE = re.compile(r"""\bof\s*\(\s*["']([^"']+)""")


def stamps(data: Data) -> Stamps:
    """Quick, and different after any write."""
    return stamps_of(_bar_files(data) + _table_files(data))


def identity(data: Data) -> list[Any]:
    """Equal for equal bytes and settings, wherever the files lie."""
    settings = {
        name: None if name in ("_securities", "_actions") and is_path(value) else value
        for name, value in vars(data).items()
        if name not in _PLACES
    }
    settings["_tables"] = [
        (name, table.fill, None if is_path(table._source) else table._source, *_column(table))
        for name, table in data._tables.items()
    ]
    settings["stored tables"] = [path.stem for path in dated_tables(data.datadir)]
    # In a partitioned table, the folders' names are values.
    folders = [
        Path(part).relative_to(table).parent.as_posix()
        for table in _table_files(data)
        for part in _parts(table)
    ]
    if set(folders) - {"."}:
        settings["partitions"] = folders
    contents = contents_of(stamps(data))
    return [type(data), data.symbols, data._select_files().adjust, settings, contents]


def outside_symbols(texts: Iterable[str]) -> list[str]:
    """Those that `of("000300.SH", ...)` reads, which need not be among the data's own."""
    return sorted({symbol for text in texts for symbol in _OUTSIDE.findall(text)})


def contents_of(files: Stamps) -> list[bytes]:
    return [_content_hash(file, stamp) for file, stamp in files.items()]


def content_of(file: Path) -> bytes:
    """Its SHA-256."""
    return _content_hash(str(file), _stamp(str(file)))


def stored_tables(data: Data) -> list[Path]:
    """Those in the datadir, of every kind."""
    reference = [data._given_or_stored(None, name) for name in _REFERENCE]
    return [*filter(None, reference), *dated_tables(data.datadir)]


@functools.lru_cache(maxsize=50_000)
def _content_hash(file: str, stamp: Stamp) -> bytes:
    """`stamp` is there to outdate the cache."""
    try:
        with open(file, "rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
    except OSError as error:
        raise Error(f"Cannot read {file}: {error.strerror}.") from error


def _column(table: Table) -> list[str]:
    """The default is left out, so that trials kept before there was a choice are still known."""
    return [] if table.column == "value" else [table.column]


def _bar_files(data: Data) -> list[str]:
    selection = data._select_files()  # which brings a mirror up to date
    return selection.files if data.period == "1d" else data._choose_files().paths()


def _table_files(data: Data) -> list[str]:
    given = data._securities, data._actions, None
    dated = [table._mirrored(data._cache_dir)._source for table in data._tables.values()]
    tables = [
        *map(data._given_or_stored, given, _REFERENCE),
        *dated,
        *dated_tables(data.datadir),
    ]
    return [str(Path(table).expanduser()) for table in tables if is_path(table)]


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def stamps_of(files: list[str]) -> Stamps:
    return {part: _stamp(part) for file in files for part in _parts(file)}


def _parts(file: str) -> list[str]:
    """A file may be a folder of parts, beside which writers keep drafts and markers."""
    if not os.path.isdir(file):
        return [file]
    names = [name for name in sorted(os.listdir(file)) if not is_hidden(name)]
    return [part for name in names for part in _parts(os.path.join(file, name))]


def _stamp(file: str) -> Stamp:
    try:
        status = os.stat(file)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
