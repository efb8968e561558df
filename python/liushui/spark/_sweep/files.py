"""Takes a sweep's files to the executors, each content once in a session.

The driver sends archives of the contents that it has not sent before, each under its hash. An
executor unpacks them into one store, and makes a sweep's folders out of links into it.
"""

import hashlib
import io
import json
import shutil
import tempfile
import threading
import weakref
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import filelock

from liushui._base.errors import Error
from liushui._fs.scratch import temporary_root
from liushui._fs.stamps import content_of
from liushui._sweep.shipping.relocation import Layout
from liushui.spark._session import Shipped, ship, task_folder

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

Content: TypeAlias = Path | bytes

_ARCHIVE_BYTES = 256 << 20
_CHUNK_BYTES = 1 << 20
_SENT: "weakref.WeakKeyDictionary[SparkContext, dict[str, Shipped]]" = weakref.WeakKeyDictionary()
_SENDING = threading.Lock()


class Cargo:
    """The driver's side."""

    def __init__(self, spark: "SparkSession") -> None:
        self._spark = spark
        self._contents: dict[str, Content] = {}

    def add(self, content: Content) -> str:
        """Returns its name in the executors' store."""
        if isinstance(content, Path):
            digest = content_of(str(content))
        else:
            digest = hashlib.sha256(content).digest()
        self._contents.setdefault(digest.hex(), content)
        return digest.hex()

    def add_layout(self, layout: Layout) -> str:
        names = {place: self.add(content) for place, content in layout.contents.items()}
        return self.add(json.dumps(names, sort_keys=True).encode())

    def send(self) -> list[Shipped]:
        """Returns the archives that hold all that was added."""
        with _SENDING:
            sent = _SENT.setdefault(self._spark.sparkContext, {})
            new = [name for name in self._contents if name not in sent]
            while new:
                with tempfile.TemporaryDirectory(dir=temporary_root()) as scratch:
                    archive = Path(scratch, "sweep.zip")
                    names = self._fill(archive, new)
                    sent |= dict.fromkeys(names, ship(self._spark, archive))
            return list({sent[name] for name in self._contents})

    def _fill(self, path: Path, waiting: list[str]) -> list[str]:
        taken, size = [], 0
        try:
            with zipfile.ZipFile(path, "w") as archive:
                while waiting and size < _ARCHIVE_BYTES:
                    taken.append(waiting.pop())
                    size += _write(archive, taken[-1], self._contents[taken[-1]])
        except OSError as error:
            raise Error(f"Cannot pack the sweep's files for the executors: {error}.") from error
        return taken


def _write(archive: zipfile.ZipFile, name: str, content: Content) -> int:
    """Hashes it again as it goes, or other bytes could be known by this name for ever after."""
    digest, entry = hashlib.sha256(), zipfile.ZipInfo(name)
    with (
        content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as source,
        archive.open(entry, "w", force_zip64=True) as target,
    ):
        while chunk := source.read(_CHUNK_BYTES):
            digest.update(chunk)
            target.write(chunk)
    if digest.hexdigest() != name:
        raise Error(f"{content!s} changed while it was being sent to the executors. Run again.")
    return entry.file_size


class Store:
    """An executor's side, which all its tasks share. Spark removes it with the application."""

    def __init__(self, archives: Iterable[Shipped]) -> None:
        self.folder = task_folder().absolute() / "liushui-sweeps"
        self._contents = self.folder / "contents"
        for shipped in archives:
            with self._once(shipped.name) as is_first:
                if is_first:
                    with zipfile.ZipFile(shipped.path()) as archive:
                        archive.extractall(self._contents)

    def read(self, name: str) -> bytes:
        return (self._contents / name).read_bytes()

    def folder_of(self, layout: str) -> Path:
        root = self.folder / layout[:32]
        with self._once(root.name) as is_first:
            if is_first:
                shutil.rmtree(root, ignore_errors=True)  # a killed task may have begun it
                self._link(root, json.loads(self.read(layout)))
        return root

    def _link(self, root: Path, names: Mapping[str, str]) -> None:
        """Not hard links: each would change the file's times, by which the cache knows it."""
        for folder in {(root / place).parent for place in names}:
            folder.mkdir(parents=True, exist_ok=True)
        for place, name in names.items():
            try:
                (root / place).symlink_to(self._contents / name)
            except OSError:
                shutil.copyfile(self._contents / name, root / place)

    @contextmanager
    def _once(self, job: str) -> Iterator[bool]:
        done = self.folder / f"{job}.done"
        try:
            self._contents.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.folder / f"{job}.lock"):
                yield not done.exists()
                done.touch()
        except OSError as error:
            raise Error(
                f"An executor cannot unpack the sweep's files in {self.folder}: {error}. Make room "
                "in Spark's local directories."
            ) from error
