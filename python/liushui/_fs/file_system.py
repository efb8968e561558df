"""What code that also runs on HDFS asks of a file system, and the local disk's answers."""

import os
import shutil
from pathlib import Path
from typing import Protocol


class FileSystem(Protocol):
    """Its paths are text with slashes."""

    def is_folder(self, path: str, /) -> bool: ...
    def exists(self, path: str, /) -> bool: ...
    def names_in(self, folder: str, /) -> list[str]: ...
    def sizes_under(self, folder: str) -> dict[str, int]: ...
    def read_text(self, path: str) -> str: ...
    def write_text(self, path: str, text: str) -> None: ...
    def rename(self, path: str, to: str, /) -> None: ...
    def delete(self, path: str, /) -> None: ...


class LocalFiles:
    is_folder = staticmethod(os.path.isdir)
    names_in = staticmethod(os.listdir)
    rename = staticmethod(os.rename)

    def exists(self, path: str | Path) -> bool:
        """Raises if the disk fails to answer: taken for empty, it would be written over."""
        try:
            os.stat(path)
        except FileNotFoundError:
            return False
        return True

    def sizes_under(self, folder: str | Path) -> dict[str, int]:
        """The size of every file at any depth, by its name inside the folder."""

        def fail(error: OSError) -> None:
            raise error

        found = [
            Path(parent, name)
            for parent, _, names in os.walk(folder, onerror=fail, followlinks=True)
            for name in names
        ]
        return {path.relative_to(folder).as_posix(): path.stat().st_size for path in sorted(found)}

    def read_text(self, path: str | Path) -> str:
        return Path(path).read_text("utf-8", "replace")

    def write_text(self, path: str, text: str) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, "utf-8")

    def delete(self, path: str | Path) -> None:
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            Path(path).unlink(missing_ok=True)


LOCAL = LocalFiles()


def is_hidden(name: str) -> bool:
    """Whether Spark passes over a name inside a folder, such as `year=2024/.part-0.crc`."""
    return any(
        step.startswith(".") or (step.startswith("_") and "=" not in step)
        for step in name.split("/")
    )
