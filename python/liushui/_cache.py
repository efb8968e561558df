"""Lists and clears the cache."""

import contextlib
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from liushui._errors import Error
from liushui._native import core


@dataclass
class Content:
    """The entries with one label, such as a column's tiles for any data set."""

    name: str
    files: int = 0
    bytes: int = 0
    last_used: float = 0


def open_cache(folder: Path | None) -> core.Cache:
    cache = core.Cache(None if folder is None else folder.expanduser())
    if cache.folder.parent.is_file():
        raise Error(f"{cache.folder.parent} is a file, not a cache folder.")
    return cache


def contents(cache: core.Cache) -> list[Content]:
    """Largest first."""
    found: dict[str, Content] = {}
    for path in cache.folder.glob("*.entry"):
        with contextlib.suppress(FileNotFoundError):  # evicted meanwhile
            status = path.stat()
            name = path.name.partition(".")[0]
            content = found.setdefault(name, Content(name))
            content.files += 1
            content.bytes += status.st_size
            content.last_used = max(content.last_used, status.st_mtime)
    return sorted(found.values(), key=lambda content: (-content.bytes, content.name))


def clear(cache: core.Cache) -> None:
    """Removes all that no running action holds, and the entries of other versions' formats."""
    cache.trim(0)
    for folder in cache.folder.parent.glob("panel-*"):
        if folder != cache.folder and _is_cache_folder(folder):
            shutil.rmtree(folder, ignore_errors=True)


def _is_cache_folder(folder: Path) -> bool:
    if not re.fullmatch(r"panel-\d+", folder.name) or not folder.is_dir():
        return False
    return all(name.endswith((".entry", ".lease", ".tmp")) for name in os.listdir(folder))
