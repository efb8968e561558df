"""Lays a `Data`'s files out in a folder of their own, and points the `Data` at it over there.

The folder holds only what is read, so what the `Data` left open (symbols, source, adjustment) is
settled here, where all the files can be seen, and goes along.
"""

import contextlib
import copy
import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from liushui._base.errors import Error
from liushui._base.native import core
from liushui._data import other_symbols
from liushui._data.benchmark import _is_path
from liushui._data.data import Data
from liushui._fs import mirror
from liushui._fs.file_system import is_hidden
from liushui._scope import recording
from liushui._sweep.resume import sources
from liushui._tabular.folder_inventory import INVENTORY, SUCCESS, is_marked_whole

ROOT_VARIABLE = "LIUSHUI_SWEEP_FILES"
"""Set for a worker that cannot see the sweep's own paths."""

FILES = "files"
"""The folder of a layout that stands for the working folder."""

_DATADIR, _CHOICE = "datadir", "choice.json"


@dataclass
class Layout:
    """Its names are relative paths, with "/" between the parts."""

    contents: dict[str, Path | bytes] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    """What the user calls each folder or file, for messages."""


def key_of(data: Data) -> str:
    """Equal for two that read the same files."""
    choice = data.period, data.source, data.adjust, data._symbols, data._kinds, data._verbatim
    places = data.datadir, data._actions is None, _given_paths(data), benchmark_symbol(data)
    return hashlib.sha256(repr((choice, places)).encode()).hexdigest()[:16]


def without_urls(data: Data, local_copy: Callable[[str, Path | None], Path]) -> Data:
    """For a process that has no Spark to fetch them with."""
    local = copy.copy(data)
    _move_given(local, lambda _, at: local_copy(at, data._cache_dir) if mirror.is_url(at) else at)
    return local


def lay_out(layout: Layout, data: Data, named: Collection[str]) -> None:
    """Adds its own files, and those of the symbols that are `named`."""
    key = key_of(data)
    layout.origins[f"{key}/{_DATADIR}"] = str(data.datadir)
    for name, place in _given_paths(data).items():
        _add(layout, f"{key}/{name}", Path(place).expanduser())
        layout.origins[f"{key}/{name}"] = os.fspath(place)
    try:
        selection = data._select_files()
    except Error:
        return  # a second Data, in a module that is sent whole, may have nothing to do with it
    choice: dict[str, Any] = {"_symbols": selection.symbols}
    stored = sources.stored_tables(data)
    if data._frame_files is None:
        choice |= {"source": data._source(), "adjust": selection.adjust}
        stored += map(Path, data._choose_files().paths())
    named = [*named, *filter(None, [benchmark_symbol(data)])]
    for path in [*stored, *_outside_files(data, named)]:
        _add(layout, f"{key}/{_DATADIR}/{path.relative_to(data.datadir).as_posix()}", path)
    layout.contents[f"{key}/{_CHOICE}"] = json.dumps(choice).encode()


def lay_out_files(layout: Layout, paths: Iterable[str]) -> None:
    """Those that are relative. An absolute path means the same place on every machine."""
    layout.origins[FILES] = os.getcwd()
    for path in map(Path, paths):
        if os.pardir in path.parts and not path.is_absolute():
            raise Error(
                f"files names {path}, which lies outside the working folder, so it cannot be sent "
                "to Spark's executors. Move it there, or start the sweep from a folder above it."
            )
        if not path.is_absolute():
            _add(layout, (FILES / path).as_posix(), path.absolute())


def enter_folder_of_files() -> None:
    """Makes the relative paths of the files that were sent along good in this process."""
    if ROOT_VARIABLE in os.environ and (folder := Path(os.environ[ROOT_VARIABLE], FILES)).is_dir():
        os.chdir(folder)


def settle(data: Data, pickled: tuple[Any, str]) -> None:
    """Gives an unpickled `Data` its state."""
    state, key = pickled
    getattr(data, "__setstate__", vars(data).update)(state)
    if ROOT_VARIABLE in os.environ:
        _point_at(data, Path(os.environ[ROOT_VARIABLE], key))
    recording.mark_watched(data, key)


def _point_at(data: Data, folder: Path) -> None:
    data.datadir, data._cache_dir = folder / _DATADIR, None
    _move_given(data, lambda name, _: folder / name)
    if (folder / _CHOICE).exists():
        vars(data).update(json.loads((folder / _CHOICE).read_bytes()))


def _move_given(data: Data, move: Callable[[str, Any], Any]) -> None:
    """Replaces each path that lies apart from the datadir with `move(a name for it, the path)`."""

    def moved(role: str, place: Any) -> Any:
        return move(f"{role}/{Path(place).name}", place) if sources.is_path(place) else place

    data._securities = moved("securities", data._securities)
    data._actions = moved("actions", data._actions)
    data._tables = {name: copy.copy(table) for name, table in data._tables.items()}
    for number, table in enumerate(data._tables.values()):
        table._source = moved(f"table-{number}", table._source)
    if data._frame_files is not None:
        data._frame_files = {
            symbol: str(moved("frame", file)) for symbol, file in data._frame_files.items()
        }
    if "benchmark" in vars(data) and benchmark_symbol(data) is None:
        vars(data)["benchmark"] = moved("benchmark", vars(data)["benchmark"])


def _given_paths(data: Data) -> dict[str, Any]:
    found: dict[str, Any] = {}
    _move_given(copy.copy(data), found.setdefault)
    return found


def benchmark_symbol(data: Data) -> str | None:
    """Only QKA's `Data` has a benchmark."""
    benchmark = vars(data).get("benchmark")
    return benchmark if isinstance(benchmark, str) and not _is_path(benchmark) else None


def _outside_files(data: Data, named: Collection[str]) -> list[Path]:
    """From every folder where they might be looked for, so that the same one is chosen."""
    files: set[str] = set()
    for spelling in [*named, *(f"{name}.SH" for name in named if name.isdigit())]:
        with contextlib.suppress(Error):  # a trial that needs it will say what is missing
            files.update(other_symbols.files_of(data, core.canonical_symbol(spelling)))
    return [Path(file) for file in sorted(files.difference((data._frame_files or {}).values()))]


def _add(layout: Layout, name: str, path: Path) -> None:
    if not path.is_dir():
        if path.exists():
            layout.contents[name] = path
        return
    if "=" in path.name and is_marked_whole(path):  # the mark may lie above what is sent
        layout.contents[f"{name}/{SUCCESS}"] = b""
    for entry in os.listdir(path):
        if is_hidden(entry) and entry != INVENTORY:
            layout.contents[f"{name}/{entry}"] = b""  # its name may say that a writer is at work
        else:
            _add(layout, f"{name}/{entry}", path / entry)
