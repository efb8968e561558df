"""HDFS and the like, on the driver, through Spark's own Hadoop client and configuration."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from liushui._base.errors import Error

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_BUFFER_BYTES = 1 << 16


@dataclass(frozen=True)
class RemoteFile:
    url: str
    name: str
    """Its path below the listed folder, with "/" between the parts."""
    size: int
    modified: int
    """In milliseconds."""
    is_root: bool = False
    """Whether it was listed itself, rather than a folder."""


class Hadoop:
    def __init__(self, spark: "SparkSession") -> None:
        # PySpark has no public way to a file system.
        context: Any = spark.sparkContext
        self._jvm = context._jvm
        self._configuration = spark._jsparkSession.sessionState().newHadoopConf()
        self._new_path = self._jvm.org.apache.hadoop.fs.Path
        self._copy_bytes = self._jvm.org.apache.hadoop.io.IOUtils.copyBytes

    def qualified(self, url: str) -> str:
        """With its scheme and host. A bare path lies on Spark's default file system."""
        with self._opened(url, "find") as (system, path):
            return str(system.makeQualified(path).toString())

    def exists(self, url: str) -> bool:
        with self._opened(url, "find") as (system, path):
            return bool(system.exists(path))

    def delete(self, url: str) -> None:
        """With all that is in it."""
        with self._opened(url, "delete") as (system, path):
            system.delete(path, True)

    def files_under(self, url: str) -> list[RemoteFile]:
        """At any depth, hidden ones too."""
        with self._opened(url, "list") as (system, path):
            root = system.getFileStatus(path)
            if root.isDirectory():
                return list(_walk(system, root.getPath(), ""))
            return [_describe(root, "", is_root=True)]

    def download(self, url: str, to: Path) -> None:
        with self._opened(url, "read") as (system, path):
            source = system.open(path)
            self._copy_bytes(
                source, self._jvm.java.io.FileOutputStream(str(to)), _BUFFER_BYTES, True
            )

    def upload(self, source: Path, url: str) -> None:
        """Atomic: readers see the old file or the new one."""
        with self._opened(url, "write") as (system, path):
            draft = self._new_path(path.getParent(), f".draft-{uuid.uuid4().hex}")
            try:
                content = self._jvm.java.io.FileInputStream(str(source))
                self._copy_bytes(content, system.create(draft, False), _BUFFER_BYTES, True)
                if not system.rename(draft, path):
                    self._replace(draft, path)
            finally:
                system.delete(draft, False)

    def _replace(self, draft: Any, path: Any) -> None:
        """HDFS renames over a file only through this other interface."""
        from pyspark import SparkContext

        hadoop = self._jvm.org.apache.hadoop.fs
        rename = getattr(hadoop, "Options$Rename")
        gateway: Any = SparkContext._gateway
        options = gateway.new_array(rename, 1)
        options[0] = rename.OVERWRITE
        context = hadoop.FileContext.getFileContext(path.toUri(), self._configuration)
        context.rename(draft, path, options)

    @contextmanager
    def _opened(self, url: str, verb: str) -> Iterator[tuple[Any, Any]]:
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import PySparkException

        try:
            path = self._new_path(url)
            yield path.getFileSystem(self._configuration), path
        except (Py4JJavaError, PySparkException) as error:
            cause = error.java_exception.toString() if isinstance(error, Py4JJavaError) else error
            raise Error(f"Cannot {verb} {url}: {str(cause).splitlines()[0]}") from error


def _walk(system: Any, folder: Any, prefix: str) -> Iterator[RemoteFile]:
    for status in system.listStatus(folder):
        if status.isDirectory():
            path = status.getPath()
            yield from _walk(system, path, f"{prefix}{path.getName()}/")
        else:
            yield _describe(status, prefix)


def _describe(status: Any, prefix: str, is_root: bool = False) -> RemoteFile:
    url = str(status.getPath().toString())
    name = prefix + url.rpartition("/")[2]
    return RemoteFile(url, name, status.getLen(), status.getModificationTime(), is_root)
