"""Keeps each trial on disk as it ends, in a file that only grows.

A record is a header (mark, two lengths and a CRC-32), then JSON, then the totals as little-endian
float64. Reading steps over whatever fails its checksum, so a torn write costs only itself. What
trials read is a record of its own, since it can be long and is mostly the same for all of them.
"""

import hashlib
import json
import mmap
import os
import struct
import time
import zlib
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from liushui._base.errors import Error, os_errors
from liushui._base.warnings import parts_of, restored
from liushui._scope.recording import Input
from liushui._sweep.outcome import TrialOutcome

_MARK = b"\xffLST"
_HEADER = struct.Struct("<4sIII")
_SYNC_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Entry:
    """A trial as the log keeps it. `point` and `key` are as in `Trial`."""

    context: dict[str, str]
    """Hashes of what the whole sweep depended on."""
    point: str
    key: str
    metrics: dict[str, float]
    digest: str
    warnings: list[str]
    error: str
    offset: int
    """Where the record starts in the file."""
    inputs: str | None = None
    """The key of what the trial read, in the log's `inputs`. Format 1 did not record it."""


class TrialLog:
    """Trials are added until the log is closed. They can still be read after that."""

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

    def add(self, context: dict[str, str], point: str, key: str, outcome: TrialOutcome) -> Entry:
        fields = {
            "context": context,
            "point": point,
            "key": key,
            "metrics": outcome.metrics,
            "digest": outcome.digest,
            "warnings": outcome.warnings,
            "notices": list(map(parts_of, outcome.warnings)),
            "error": outcome.error,
            "inputs": self._add_inputs(outcome.inputs),
        }
        offset = self._end
        self._append(fields, outcome.totals.astype("<f8", copy=False).tobytes())
        self.entries.append(_entry(fields, offset))
        return self.entries[-1]

    def totals(self, entry: Entry) -> NDArray[np.float64]:
        """Reads the trial's equity at each session's close."""
        with suppress(OSError), self._path.open("rb") as file:
            record = _read_record(file, entry.offset)
            if record is not None and entry.digest.encode() in record[0]:
                return np.frombuffer(record[1], "<f8").astype(np.float64)
        raise Error(f"{self._path} was removed or changed after the sweep. Run it again.")

    def roll_back(self) -> None:
        """Removes from the file what was added since the log was opened."""
        with disk_errors(self._path):
            self._file.truncate(self._start)

    def close(self) -> None:
        with disk_errors(self._path), self._file:
            self._sync()

    def _add_inputs(self, inputs: frozenset[Input]) -> str:
        """Returns their key in `self.inputs`."""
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
        with disk_errors(self._path):
            written = 0
            while written < len(record):
                written += self._file.write(record[written:])
            if time.monotonic() >= self._sync_due:
                self._sync()
        self._end += len(record)

    def _sync(self) -> None:
        """A killed process loses nothing without this; a power cut loses what came after it."""
        if self._durable:
            os.fsync(self._file.fileno())
        self._sync_due = time.monotonic() + _SYNC_SECONDS

    def _read_records(self) -> None:
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            offset = content.find(_MARK, 0)
            while offset >= 0:
                if (record := _read_record(content, offset)) is not None:
                    self._load(record[0], offset)
                offset = content.find(_MARK, offset + 1 if record is None else content.tell())

    def _load(self, text: bytes, offset: int) -> None:
        # The JSON's length is in the header, which the checksum does not cover.
        with suppress(KeyError, TypeError, ValueError):
            if "read" in (fields := json.loads(text)):
                self.inputs[fields["name"]] = frozenset(map(tuple, fields["read"]))
            else:
                self.entries.append(_entry(fields, offset))


def disk_errors(place: Path) -> AbstractContextManager[None]:
    return os_errors(f"Cannot keep the trials in {place}")


def _read_record(file: IO[bytes] | mmap.mmap, offset: int) -> tuple[bytes, bytes] | None:
    """Returns a record's JSON and totals, or None if it is torn or damaged."""
    file.seek(offset)
    if len(header := file.read(_HEADER.size)) < _HEADER.size:
        return None
    mark, text_size, size, checksum = _HEADER.unpack(header)
    body = file.read(size) if mark == _MARK else b""
    is_whole = 0 < size == len(body) and zlib.crc32(body) == checksum
    return (body[:text_size], body[text_size:]) if is_whole else None


def _entry(fields: dict[str, Any], offset: int) -> Entry:
    notices = fields.pop("notices", None) or [None] * len(fields["warnings"])  # none in format 1
    fields["warnings"] = list(map(restored, fields["warnings"], notices))
    return Entry(**fields, offset=offset)
