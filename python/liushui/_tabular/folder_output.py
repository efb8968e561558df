"""Puts a folder of date-partitioned Parquet in place whole, or leaves what was there."""

import contextlib
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

from liushui._base.errors import Error, choose
from liushui._tabular.folder_inventory import (
    INVENTORY,
    SUCCESS,
    inventory_text,
    listed_sizes,
    sizes_under,
)

# The partition of a date is its number yyyymmdd, divided by this.
DIVISORS = {"year": 10_000, "month": 100, "day": 1}

_DRAFT = "_DRAFT"
_LITTER = re.compile(r"\..+\.crc|\.DS_Store|Thumbs\.db")


class Files(Protocol):
    """A file system, whose paths are text with slashes."""

    def is_folder(self, path: str) -> bool: ...
    def exists(self, path: str, /) -> bool: ...
    def names_in(self, folder: str) -> list[str]: ...
    def sizes_under(self, folder: str) -> dict[str, int]: ...
    def read_text(self, path: str) -> str: ...
    def write_text(self, path: str, text: str) -> None: ...
    def rename(self, path: str, to: str) -> None: ...
    def delete(self, path: str, /) -> None: ...


class LocalFiles:
    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def names_in(self, folder: str) -> list[str]:
        return os.listdir(folder)

    def sizes_under(self, folder: str) -> dict[str, int]:
        return sizes_under(Path(folder))

    def read_text(self, path: str) -> str:
        return Path(path).read_text("utf-8", "replace")

    def write_text(self, path: str, text: str) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, "utf-8")

    def rename(self, path: str, to: str) -> None:
        os.rename(path, to)

    def delete(self, path: str) -> None:
        if os.path.isdir(path):
            shutil.rmtree(path)
        else:
            Path(path).unlink(missing_ok=True)


def local_path(path: str | os.PathLike[str]) -> str:
    return Path(path).expanduser().resolve().as_posix()


def check_partitioning(by: str, columns: Iterable[str]) -> None:
    choose("by", by, DIVISORS)
    seen = {by: f"the folders, such as {by}={20240131 // DIVISORS[by]}"}
    for name in columns:
        if name.lower() in seen:
            raise Error(
                f"Spark could not tell the column {name!r} from {seen[name.lower()]}. Rename or "
                "drop it."
            )
        seen[name.lower()] = repr(name)


@contextlib.contextmanager
def replacing(files: Files, path: str) -> Iterator[str]:
    """Gives a hidden folder to fill, which then takes the place of `path`."""
    parent, _, name = path.rpartition("/")
    prefix = f".{name}.liushui-"
    draft = f"{parent}/{prefix}{uuid.uuid4().hex}"
    try:
        _refuse_foreign(files, path)
        files.write_text(f"{draft}/{_DRAFT}", "")
        for other in sorted(files.names_in(f"{parent}/")):
            is_draft = re.fullmatch(re.escape(prefix) + r"[0-9a-f]{32}(\.old)?", other)
            if is_draft and f"{parent}/{other}" != draft:
                _recover(files, f"{parent}/{other}", path)
        yield draft
        _publish(files, draft, path)
    except OSError as error:
        raise Error(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with contextlib.suppress(OSError, Error):
            files.delete(draft)


def _recover(files: Files, left: str, path: str) -> None:
    """A killed writer left it. Should the writer live, the missing mark tells it of the loss."""
    if left.endswith(".old") and not files.exists(path):
        files.rename(left, path)  # the only copy, which must outlive a failure of this write
    else:
        files.delete(f"{left}/{_DRAFT}")
        files.delete(left)


def _publish(files: Files, draft: str, path: str) -> None:
    sizes = files.sizes_under(draft) if files.exists(draft) else {}
    if not files.exists(f"{draft}/{_DRAFT}"):
        raise Error(f"Another write to {path} began during this one, which is dropped.")
    files.write_text(f"{draft}/{INVENTORY}", inventory_text(sizes))
    files.write_text(f"{draft}/{SUCCESS}", "")
    files.delete(f"{draft}/{_DRAFT}")
    _refuse_foreign(files, path)
    old = f"{draft}.old"
    if files.exists(path):
        files.rename(path, old)
    try:
        files.rename(draft, path)
    except BaseException:
        if files.exists(old) and not files.exists(path):
            files.rename(old, path)
        raise
    files.delete(old)


def _refuse_foreign(files: Files, path: str) -> None:
    if not files.exists(path):
        return
    if not files.is_folder(path):
        raise Error(f"{path} is a file. Name a new folder, or an earlier output.")
    names = files.names_in(path)
    if INVENTORY in names:
        own = {INVENTORY, SUCCESS, *listed_sizes(files.read_text(f"{path}/{INVENTORY}"), path)}
        names = [name for name in files.sizes_under(path) if name not in own]
    for name in sorted(names):
        if not _LITTER.fullmatch(name.rpartition("/")[2]):
            raise Error(
                f"{path} holds {name}, which is no part of an output that liushui wrote, so it "
                "is not replaced. Name another folder, or clear this one yourself."
            )
