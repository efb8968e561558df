"""The files that a `Data` reads, to notice when they change."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

from liushui._base.errors import Error
from liushui._base.native import core
from liushui._data.data import Data, PathLike
from liushui._datadir.layout import dated_tables
from liushui._fs import mirror
from liushui._fs.stamps import content_of, parts_of, version_of
from liushui._scope import recording

Stamps: TypeAlias = dict[str, tuple[int, ...]]

# They change no result: they say where things are kept, and whether a result is given.
_LEFT_OUT = {
    *("_scratch", "_frame_files", "_cache_dir", "_persistence", "datadir", "pool_size"),
    *("_accept", recording.MARK),
}
_REFERENCE = ("securities", "actions", "calendar")


def stamps(data: Data) -> Stamps:
    """Quick, and different after any write."""
    return stamps_of(_bar_files(data) + _table_files(data))


def stamps_if_any(data: Data) -> Stamps | None:
    try:
        return stamps(data)
    except Error:
        return None


def identity(data: Data) -> list[Any]:
    """Equal for equal bytes and settings, wherever the files lie."""
    settings = {
        name: None if name in ("_securities", "_actions") and is_path(value) else value
        for name, value in vars(data).items()
        if name not in _LEFT_OUT
    }
    settings["_tables"] = [
        (name, table.fill, None if is_path(table._source) else table._source, table.column)
        for name, table in data._tables.items()
    ]
    settings["stored tables"] = [path.stem for path in _dated_tables(data)]
    # In a partitioned table, the folders' names are values.
    folders = [
        Path(part).relative_to(table).parent.as_posix()
        for table in _table_files(data)
        for part in parts_of(table)
    ]
    if set(folders) - {"."}:
        settings["partitions"] = folders
    contents = list(map(content_of, stamps(data)))
    return [type(data), data.symbols, data._select_files().adjust, settings, contents]


def symbols_named(expressions: Iterable[object]) -> set[str]:
    """Those that `of` reads, which need not be among the data's own. Functions are passed over."""
    return {name for each in expressions if not callable(each) for name in _named_in(str(each))}


@functools.lru_cache(maxsize=4096)
def _named_in(text: str) -> list[str]:
    try:
        return core.symbols_named(text.encode(errors="replace").decode())
    except Error:
        return []  # it is no expression, or its trial will say what is wrong with it


def _dated_tables(data: Data) -> list[Path]:
    folder = data._tables_dir()
    return [] if folder is None else dated_tables(folder)


def stored_tables(data: Data) -> list[Path]:
    """Those in the datadir, of every kind."""
    reference = [data._given_or_stored(None, name) for name in _REFERENCE]
    return [*filter(None, reference), *_dated_tables(data)]


def _bar_files(data: Data) -> list[str]:
    mirror.refresh(data.datadir)
    paths = data._choose_files().paths()
    mirror.fetch(paths)
    return paths


def _table_files(data: Data) -> list[str]:
    given = data._securities, data._actions, None
    dated = [table._mirrored(data._cache_dir)._source for table in data._tables.values()]
    tables = [
        *map(data._given_or_stored, given, _REFERENCE),
        *dated,
        *_dated_tables(data),
    ]
    return [str(Path(table).expanduser()) for table in tables if is_path(table)]


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def stamps_of(files: Iterable[str]) -> Stamps:
    return {part: version_of(part) for file in files for part in parts_of(file)}
