"""Keeps each trial on disk as it ends, in a file that only grows.

A record is a header (mark, two lengths and a CRC-32), then JSON, then the totals as little-endian
float64. Reading steps over whatever fails its checksum, so a torn write costs only itself. What
trials read is a record of its own, since it can be long and is mostly the same for all of them.
"""

import hashlib
import json
import mmap
import os
import shutil
import struct
import tempfile
import time
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import filelock
import numpy as np
from numpy.typing import NDArray

from liushui._base.errors import Error
from liushui._base.native import core
from liushui._base.warnings import parts_of, restored
from liushui._fs.replace import replace_file
from liushui._fs.scratch import temporary_root
from liushui._scope.recording import Input
from liushui._sweep.outcome import Outcome

Out: TypeAlias = Path | str
"""A sweep's folder. Text is a URL."""

MANIFEST, TRIALS, PARTS = "sweep.json", "trials.log", "trials-*.log"

_FORMAT = "liushui-sweep"
_FORMAT_VERSION = 2
_DRAFT, _LOCK = "sweep.json.tmp", "sweep.lock"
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
    inputs: str | None = None
    """The name of what it read, among the log's `inputs`. None in format 1, which did not say."""


class TrialLog:
    """It can be read after it is closed."""

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        self._path = path
        self._durable = durable
        self._file = path.open("a+b", buffering=0)
        self._start = self._end = self._file.seek(0, os.SEEK_END)
        self._sync_due = time.monotonic() + _SYNC_SECONDS
        self.entries: list[Entry] = []
        self.inputs: dict[str | None, frozenset[Input]] = {"": frozenset()}
        if self._start:
            self._read_records()

    def add(self, context: dict[str, str], point: str, key: str, outcome: Outcome) -> Entry:
        fields = {
            "context": context,
            "point": point,
            "key": key,
            "metrics": outcome.metrics,
            "digest": outcome.digest,
            "warnings": outcome.warnings,
            "notices": list(map(parts_of, outcome.warnings)),
            "error": outcome.error,
            "inputs": self._name_of(outcome.inputs),
        }
        offset = self._end
        self._append(fields, outcome.totals.astype("<f8", copy=False).tobytes())
        self.entries.append(_entry(fields, offset))
        return self.entries[-1]

    def _name_of(self, inputs: frozenset[Input]) -> str:
        listed = sorted(inputs)
        name = hashlib.sha256(json.dumps(listed).encode()).hexdigest()[:24] if listed else ""
        if name not in self.inputs:
            self._append({"name": name, "read": listed})
            self.inputs[name] = inputs
        return name

    def _append(self, fields: dict[str, Any], totals: bytes = b"") -> None:
        text = json.dumps(fields).encode()
        body = text + totals
        record = _HEADER.pack(_MARK, len(text), len(body), zlib.crc32(body)) + body
        with self._disk_errors():
            written = 0
            while written < len(record):
                written += self._file.write(record[written:])
            if time.monotonic() >= self._sync_due:
                self._sync()
        self._end += len(record)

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

    def _read_records(self) -> None:
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            offset = content.find(_MARK, 0)
            while 0 <= offset <= len(content) - _HEADER.size:
                _, text_size, size, checksum = _HEADER.unpack_from(content, offset)
                start = offset + _HEADER.size
                body = content[start : start + size] if start + size <= len(content) else b""
                is_whole = bool(body) and zlib.crc32(body) == checksum
                if is_whole:
                    self._take(body[:text_size], offset)
                offset = content.find(_MARK, start + size if is_whole else offset + 1)

    def _take(self, text: bytes, offset: int) -> None:
        # The header, which the checksum does not cover, may be damaged.
        with suppress(KeyError, TypeError, ValueError):
            if "read" in (fields := json.loads(text)):
                self.inputs[fields["name"]] = frozenset(map(tuple, fields["read"]))
            else:
                self.entries.append(_entry(fields, offset))

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Error(f"Cannot keep the trials in {self._path}: {error.strerror}.") from error


def _entry(fields: dict[str, Any], offset: int) -> Entry:
    notices = fields.pop("notices", None) or [None] * len(fields["warnings"])
    fields["warnings"] = list(map(restored, fields["warnings"], notices))
    return Entry(**fields, offset=offset)


def inside(out: Out, name: str) -> Out:
    return out / name if isinstance(out, Path) else f"{out}/{name}"


def open_log(out: Out | None) -> AbstractContextManager[TrialLog]:
    if isinstance(out, str):
        from liushui._sweep.resume.remote_log import open_remote_log

        return open_remote_log(out)
    return closing(temporary_log(partial(TrialLog, durable=False))) if out is None else _open(out)


def temporary_log(make: Callable[[Path], TrialLog]) -> TrialLog:
    """In a folder that lasts as long as the log."""
    root = temporary_root()
    with ExitStack() as stack:
        try:
            scratch = tempfile.mkdtemp(prefix="sweep-", dir=root)
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            log = make(Path(scratch, TRIALS))
        except OSError as error:
            raise Error(f"Cannot keep the trials in {root}: {error.strerror}.") from error
        stack.pop_all()
    weakref.finalize(log, shutil.rmtree, scratch, ignore_errors=True)
    return log


@contextmanager
def _open(folder: Path) -> Iterator[TrialLog]:
    with ExitStack() as stack:
        try:
            check_folder(folder, folder)
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(folder / _LOCK, timeout=0))
            write_manifest(folder)
            for part in sorted(folder.glob(PARTS)):  # in a folder that was copied from a cluster
                absorb(part, folder / TRIALS)
            log = stack.enter_context(closing(TrialLog(folder / TRIALS)))
        except filelock.Timeout:
            raise Error(f"Another sweep is writing to {folder}. Wait, or use another.") from None
        except OSError as error:
            raise Error(f"Cannot keep the trials in {folder}: {error.strerror}.") from error
        yield log


def absorb(part: Path, whole: Path) -> None:
    """Moves the records of one log to the end of another."""
    with part.open("rb") as source, whole.open("ab") as target:
        shutil.copyfileobj(source, target)
        target.flush()
        os.fsync(target.fileno())
    part.unlink()


def check_folder(folder: Path, shown: Out) -> None:
    if not (folder / MANIFEST).exists():
        if (folder / TRIALS).exists():
            raise Error(f"{shown} has a {TRIALS}, but no {MANIFEST}. Choose a new folder.")
        return
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        raise Error(f"{inside(shown, MANIFEST)} was not written by a sweep. Choose a new folder.")
    if manifest.get("format_version") not in range(1, _FORMAT_VERSION + 1):
        raise Error(
            f"{shown} has format version {manifest.get('format_version')}, written by liushui "
            f"{manifest.get('library_version')}. This one reads up to version {_FORMAT_VERSION}: "
            "upgrade it."
        )


def write_manifest(folder: Path) -> bool:
    """Returns whether it was missing or of an older format, whose readers would miss trials."""
    path = folder / MANIFEST
    if path.exists() and json.loads(path.read_bytes())["format_version"] == _FORMAT_VERSION:
        return False
    manifest = {
        "format": _FORMAT,
        "format_version": _FORMAT_VERSION,
        "library_version": core.version(),
    }
    with replace_file(path, draft=folder / _DRAFT) as file:
        file.write(json.dumps(manifest, indent=2).encode())
    return True
