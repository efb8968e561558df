"""Regroups a long table by symbol through a scratch file, so that its length costs no memory."""

import contextlib
import errno
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from liushui._base.errors import Error
from liushui._ingest.importer.rows import Bars, Rows, in_order
from liushui._ingest.importer.symbols import canonical, is_bare
from liushui._tabular.numbers import Floats

BUFFER_BYTES = 8 << 20


class Spool:
    """The file holds runs of rows, each run sorted by symbol. A row is: symbol, time, values."""

    def __init__(self, file: IO[bytes], names: list[str]) -> None:
        self._file, self.names = file, names
        self._row_bytes = 8 * (2 + len(names))
        self._numbers: dict[str, int] = {}
        self.symbols: list[str] = []
        self._waiting: list[Floats] = []
        self._runs: list[tuple[int, NDArray[np.int32]]] = []  # offset, and where each symbol starts
        self._size = 0

    def add(self, rows: Rows) -> None:
        numbers = np.array([self._number(symbol) for symbol in rows.symbols])
        blank = np.full(len(rows.times), np.nan)
        values = [rows.columns.get(name, blank) for name in self.names]
        self._waiting.append(np.column_stack([numbers[rows.codes], rows.times, *values]))
        if sum(part.nbytes for part in self._waiting) >= BUFFER_BYTES:
            self._flush()

    def __iter__(self) -> Iterator[Bars]:
        self._flush()
        counts = np.zeros(len(self.symbols), np.int64)
        for _, starts in self._runs:
            counts[: len(starts) - 1] += np.diff(starts)
        groups = (np.cumsum(counts) - counts) * self._row_bytes // BUFFER_BYTES
        for first, end in itertools.pairwise(
            [0, *np.flatnonzero(np.diff(groups)) + 1, len(counts)]
        ):
            rows = self._read(first, end, int(counts[first:end].sum()))
            order = np.split(np.argsort(rows[:, 0], kind="stable"), np.cumsum(counts[first:end]))
            for symbol, own in zip(self.symbols[first:end], order[:-1], strict=True):
                _, times, *values = np.ascontiguousarray(rows[own].T)
                columns = dict(zip(self.names, values, strict=True))
                yield in_order(symbol, times.astype(np.int64), columns)

    def _number(self, symbol: str) -> int:
        if symbol not in self._numbers:
            whole = canonical(symbol)
            number = self._numbers[symbol] = self._numbers.setdefault(whole, len(self.symbols))
            if number == len(self.symbols):
                self.symbols.append(symbol if is_bare(symbol) else whole)
        return self._numbers[symbol]

    def _flush(self) -> None:
        if not self._waiting:
            return
        rows, self._waiting = np.concatenate(self._waiting), []
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        starts = np.searchsorted(rows[:, 0], np.arange(len(self.symbols) + 1)).astype(np.int32)
        self._runs.append((self._size, starts))
        self._file.seek(self._size)
        self._size += self._file.write(rows.data)

    def _read(self, first: int, end: int, count: int) -> Floats:
        rows, done = np.empty((count, self._row_bytes // 8)), 0
        for offset, starts in self._runs:
            start, stop = (int(starts[min(number, len(starts) - 1)]) for number in (first, end))
            if stop > start:
                self._file.seek(offset + start * self._row_bytes)
                into = rows[done : done + stop - start].data
                if self._file.readinto(into) != into.nbytes:  # type: ignore[attr-defined]
                    raise OSError(errno.EIO, "it is shorter than what was written")
                done += stop - start
        return rows


@contextlib.contextmanager
def spool_near(datadir: Path, names: list[str]) -> Iterator[Spool]:
    """On the datadir's disk, since the system's temporary folder may be held in memory."""
    folder = next(folder for folder in (datadir, *datadir.parents) if folder.is_dir())
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield Spool(file, names)
    except OSError as error:
        raise Error(f"Cannot use a scratch file in {folder}: {error.strerror}.") from error
