"""Lists and clears the cache."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from liushui._base.errors import Error
from liushui._base.native import core
from liushui._fs import mirror
from liushui._fs.scratch import scratch_folder


@dataclass
class Content:
    """The entries with one label, such as a column's tiles for any data set."""

    name: str
    files: int = 0
    bytes: int = 0
    last_used: float = 0


def open_cache(folder: Path | None) -> core.Cache:
    cache = core.Cache.exactly(None if folder is None else folder.expanduser())
    if cache.folder.parent.is_file():
        raise Error(f"{cache.folder.parent} is a file, not a cache folder.")
    return cache


def contents(cache: core.Cache) -> list[Content]:
    """What the cache holds, largest first."""
    found: dict[str, Content] = {}
    for name, path in _files(cache):
        with contextlib.suppress(FileNotFoundError):  # evicted meanwhile
            status = path.stat()
            content = found.setdefault(name, Content(name))
            content.files += 1
            content.bytes += status.st_size
            content.last_used = max(content.last_used, status.st_mtime)
    return sorted(found.values(), key=lambda content: (-content.bytes, content.name))


def _files(cache: core.Cache) -> Iterator[tuple[str, Path]]:
    for path in cache.folder.glob("*.entry"):
        yield path.name.partition(".")[0], path
    for folder, _, names in os.walk(cache.folder.with_name(mirror.FOLDER)):
        yield from (("remote files", Path(folder, name)) for name in names)


def clear(cache: core.Cache) -> None:
    """Removes all that no running action holds, other versions' entries, and remote files."""
    cache.trim(0)
    mirrors = cache.folder.with_name(mirror.FOLDER)
    # The mirrors go in one rename, or a run might take what is left for the whole datadir.
    with contextlib.suppress(OSError), scratch_folder(mirrors.parent) as scratch:
        mirrors.rename(scratch / mirrors.name)
    for folder in cache.folder.parent.glob("panel-*"):
        if folder.name.removesuffix("-leases") != cache.folder.name and _is_cache_folder(folder):
            shutil.rmtree(folder, ignore_errors=True)


def _is_cache_folder(folder: Path) -> bool:
    if not re.fullmatch(r"panel-\d+(-leases)?", folder.name) or not folder.is_dir():
        return False
    return all(name.endswith((".entry", ".lease", ".tmp")) for name in os.listdir(folder))
