"""Keeps each trial on disk as it ends, in a file that only grows.

A record is a header (mark, two lengths and a CRC-32), then JSON, then the totals as little-endian
float64. Reading steps over whatever fails its checksum, so a torn write costs only itself.
"""

import json
import mmap
import os
import shutil
import struct
import tempfile
import time
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import numpy as np
from numpy.typing import NDArray

from liushui._errors import Error
from liushui._native import core
from liushui._sweep.outcome import Outcome

_FORMAT = "liushui-sweep"
_FORMAT_VERSION = 1
_MANIFEST, _DRAFT, _TRIALS, _LOCK = "sweep.json", "sweep.json.tmp", "trials.log", "sweep.lock"
_MARK = b"\xffLST"
_HEADER = struct.Struct("<4sIII")
_SYNC_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Entry:
    context: dict[str, str]
    """Hashes of what the whole sweep depended on."""
    point: str
    key: str
    metrics: dict[str, float]
    digest: str
    warnings: list[str]
    error: str
    offset: int
    """Of the record."""


class TrialLog:
    """It can be read after it is closed."""

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self._path = path
        self._durable = durable
        self._file = path.open("a+b", buffering=0)
        self._start = self._end = self._file.seek(0, os.SEEK_END)
        self._sync_due = time.monotonic() + _SYNC_SECONDS
        self.entries = list(self._read_entries()) if self._start else []

    def add(self, context: dict[str, str], point: str, key: str, outcome: Outcome) -> Entry:
        fields = {
            "context": context,
            "point": point,
            "key": key,
            "metrics": outcome.metrics,
            "digest": outcome.digest,
            "warnings": outcome.warnings,
            "error": outcome.error,
        }
        text = json.dumps(fields).encode()
        body = text + outcome.totals.astype("<f8", copy=False).tobytes()
        record = _HEADER.pack(_MARK, len(text), len(body), zlib.crc32(body)) + body
        with self._disk_errors():
            written = 0
            while written < len(record):
                written += self._file.write(record[written:])
            if time.monotonic() >= self._sync_due:
                self._sync()
        self.entries.append(Entry(**fields, offset=self._end))  # type: ignore[arg-type]
        self._end += len(record)
        return self.entries[-1]

    def totals(self, entry: Entry) -> NDArray[np.float64]:
        try:
            with self._path.open("rb") as file:
                file.seek(entry.offset)
                mark, text_size, size, checksum = _HEADER.unpack(file.read(_HEADER.size))
                body = file.read(size) if mark == _MARK else b""
        except (OSError, struct.error):
            body = b""
        if (
            not body
            or zlib.crc32(body) != checksum
            or entry.digest.encode() not in body[:text_size]
        ):
            raise Error(f"{self._path} was removed or changed after the sweep. Run it again.")
        return np.frombuffer(body[text_size:], "<f8").astype(np.float64)

    def close(self) -> None:
        with self._disk_errors(), self._file:
            self._sync()

    def _sync(self) -> None:
        """A killed process loses nothing without this; a power cut loses what came after it."""
        if self._durable:
            os.fsync(self._file.fileno())
        self._sync_due = time.monotonic() + _SYNC_SECONDS

    def take_back(self) -> None:
        """Forgets what was added since the log was opened."""
        with self._disk_errors():
            self._file.truncate(self._start)

    def _read_entries(self) -> Iterator[Entry]:
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            offset = content.find(_MARK, 0)
            while 0 <= offset <= len(content) - _HEADER.size:
                _, text_size, size, checksum = _HEADER.unpack_from(content, offset)
                start = offset + _HEADER.size
                body = content[start : start + size] if start + size <= len(content) else b""
                is_whole = bool(body) and zlib.crc32(body) == checksum
                if is_whole and (entry := _parse(body, text_size, offset)):
                    yield entry
                offset = content.find(_MARK, start + size if is_whole else offset + 1)

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Error(f"Cannot keep the trials in {self._path}: {error.strerror}.") from error


def _parse(body: bytes, text_size: int, offset: int) -> Entry | None:
    try:
        return Entry(**json.loads(body[:text_size]), offset=offset)
    except (TypeError, ValueError):
        return None  # the header, which the checksum does not cover, is damaged


@contextmanager
def open_log(folder: Path | None) -> Iterator[TrialLog]:
    """With no folder, a temporary file that lasts as long as the log."""
    if folder is None:
        scratch = tempfile.mkdtemp(prefix="liushui-sweep-")
        with closing(TrialLog(Path(scratch, _TRIALS), durable=False)) as log:
            weakref.finalize(log, shutil.rmtree, scratch, ignore_errors=True)
            yield log
        return
    with ExitStack() as stack:
        try:
            _check_folder(folder)
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(folder / _LOCK, timeout=0))
            _write_manifest(folder)
            log = stack.enter_context(closing(TrialLog(folder / _TRIALS)))
        except filelock.Timeout:
            raise Error(f"Another sweep is writing to {folder}. Wait, or use another.") from None
        except OSError as error:
            raise Error(f"Cannot keep the trials in {folder}: {error.strerror}.") from error
        yield log


def _check_folder(folder: Path) -> None:
    if not (folder / _MANIFEST).exists():
        if (folder / _TRIALS).exists():
            raise Error(f"{folder} has a {_TRIALS}, but no {_MANIFEST}. Choose a new folder.")
        return
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        raise Error(f"{folder / _MANIFEST} was not written by a sweep. Choose a new folder.")
    if manifest.get("format_version") != _FORMAT_VERSION:
        raise Error(
            f"{folder} has format version {manifest.get('format_version')}, written by liushui "
            f"{manifest.get('library_version')}. This one reads version {_FORMAT_VERSION}: "
            "upgrade it."
        )


def _write_manifest(folder: Path) -> None:
    if (folder / _MANIFEST).exists():
        return
    manifest = {
        "format": _FORMAT,
        "format_version": _FORMAT_VERSION,
        "library_version": core.version(),
    }
    with (folder / _DRAFT).open("w", encoding="utf-8") as file:
        json.dump(manifest, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    (folder / _DRAFT).replace(folder / _MANIFEST)
