"""How bar files reach the task that reads them: from a shared folder, or through Hadoop."""

import re
import shutil
import socket
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

from liushui._base.errors import Error, os_errors
from liushui._data.files import BarFiles
from liushui._datadir.layout import parts_of
from liushui._fs.mirror import mirror_at
from liushui._fs.stamps import stamp_of
from liushui.spark._session import task_folder
from liushui.spark._task_errors import guarded

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

Mark: TypeAlias = tuple[int, int]
"""Tells a file from another version of it."""

_LARGEST_REMOTE_FILE = 2**31 - 16
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class SharedFolder:
    """Files that every executor has at the driver's paths."""

    total_bytes: int
    marks: Mapping[str, Mark]

    def tasks(self, spark: "SparkSession", groups: Sequence[BarFiles]) -> "DataFrame":
        """A partition for each group, whose one row is its number."""
        return spark.range(0, len(groups), 1, len(groups))

    @contextmanager
    def opened(self, group: int, files: BarFiles) -> Iterator[tuple[BarFiles, dict[str, Mark]]]:
        self._require_unchanged(files)
        try:
            yield files, {}
        finally:
            self._require_unchanged(files)

    def with_survey(self, marks: Mapping[str, Mark]) -> Self:
        return self

    def _require_unchanged(self, files: BarFiles) -> None:
        for path in files.paths():
            with os_errors(
                f"The executor at {socket.gethostname()} cannot read {path}",
                "The datadir must be on HDFS, or at the same path on every machine.",
            ):
                mark = _status_mark(path)
            if mark != self.marks[path]:
                raise _changed(path)


@dataclass(frozen=True)
class HadoopFolder:
    """Files that the executor's JVM reads, and that are kept on its disk for one task."""

    total_bytes: int
    urls: Mapping[str, str]
    """The files' URLs by their paths in the driver's mirror."""
    marks: Mapping[str, Mark] = field(default_factory=dict)

    def tasks(self, spark: "SparkSession", groups: Sequence[BarFiles]) -> "DataFrame":
        context = spark.sparkContext
        parts = []
        for group, files in enumerate(groups):
            patterns = ",".join(_pattern(self.urls[path]) for path in files.paths())
            contents = context.binaryFiles(patterns).setName(f"bar files of group {group}")
            parts.append(contents.coalesce(1).mapPartitions(guarded(partial(_receive, group))))
        return spark.createDataFrame(context.union(parts), "id long", verifySchema=False)

    @contextmanager
    def opened(self, group: int, files: BarFiles) -> Iterator[tuple[BarFiles, dict[str, Mark]]]:
        inbox = _inbox(group)
        try:
            places = {path: _place(inbox, self.urls[path]) for path in files.paths()}
            marks = {path: self._checked_mark(path, place) for path, place in places.items()}
            yield files.moved({path: str(place) for path, place in places.items()}), marks
        except Error as error:
            origin = self.urls[files.bar_paths()[0]].rsplit("/", _PARTS_KEPT)[0]
            error.args = (str(error).replace(str(inbox), origin),)
            raise
        finally:
            shutil.rmtree(inbox, ignore_errors=True)

    def with_survey(self, marks: Mapping[str, Mark]) -> Self:
        """Only a task sees the contents, so the first that does reports them."""
        return replace(self, marks=marks)

    def _checked_mark(self, path: str, place: Path) -> Mark:
        if not place.exists():
            raise _changed(self.urls[path])
        mark = _content_mark(place)
        if mark != self.marks.get(path, mark):
            raise _changed(self.urls[path])
        return mark


Place: TypeAlias = SharedFolder | HadoopFolder

# Period, adjustment and name tell a symbol's minute file from its daily one.
_PARTS_KEPT = 3


def place_of(datadir: Path, files: BarFiles) -> Place:
    mirror = mirror_at(datadir)
    if mirror is None or not mirror.files_at(files.bar_paths()[0]):
        with os_errors():
            marks = {path: _status_mark(path) for path in files.paths()}
        return SharedFolder(sum(size for size, _ in marks.values()), marks)
    urls, total_bytes = {}, 0
    for path in files.paths():
        found = mirror.files_at(path)
        if len(found) != 1 or mirror.folder / found[0].name != Path(path):
            raise Error(f"{found[0].url} is a part of a folder. Spark needs one file a symbol.")
        # Spark would pass over an empty file without a word.
        if not 0 < found[0].size <= _LARGEST_REMOTE_FILE:
            cause = "is empty" if found[0].size == 0 else "is over the 2 GB that Spark can read"
            raise Error(f"{found[0].url} {cause}. Replace it, or leave that symbol out.")
        urls[path] = found[0].url
        total_bytes += found[0].size
    return HadoopFolder(total_bytes, urls)


def _receive(group: int, contents: Iterable[tuple[str, bytes]]) -> Iterator[tuple[int]]:
    for url, content in contents:
        place = _place(_inbox(group), url)
        with os_errors(
            f"An executor cannot copy {url} to {place.parent}",
            "Make room in Spark's local directories.",
        ):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.write_bytes(content)
    yield (group,)


def _inbox(group: int) -> Path:
    """A folder that is the same for the two Python processes of one task."""
    from pyspark import TaskContext

    context = TaskContext.get()
    assert context is not None
    return task_folder().absolute() / f"liushui-bars-{context.taskAttemptId()}-{group}"


def _place(inbox: Path, url: str) -> Path:
    return inbox.joinpath(*url.split("/")[-_PARTS_KEPT:])


def _pattern(url: str) -> str:
    """Hadoop reads a list of paths with commas between them, and each as a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", url).replace(",", "?")


def _status_mark(path: str) -> Mark:
    """A symbol that has been appended to is a folder, whose own status says little of its parts."""
    stamps = [stamp_of(part) for part in parts_of(Path(path))]
    # The inode and the time of change differ between copies on several machines.
    return sum(stamp.size for stamp in stamps), sum(stamp.modified for stamp in stamps)


def _content_mark(path: Path) -> Mark:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            checksum = zlib.crc32(chunk, checksum)
        return file.tell(), checksum


def _changed(file: str) -> Error:
    return Error(
        f"{file} has changed since liushui.spark.compute was called, or differs between machines. "
        "Call it again."
    )
