"""Takes each symbol's files through the checks."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from liushui import _layout, _reference
from liushui._check import dates, prices, rows
from liushui._check.subject import KINDS, Finding, Security, Subject
from liushui._clock import DAY
from liushui._errors import Error, choose
from liushui._native import core
from liushui._options import DateLike, to_seconds
from liushui._progress import progress
from liushui._store import files, read_bars
from liushui._store.columns import field_names

Read = TypeVar("Read")


def check(
    datadir: str | os.PathLike[str] | None = None,
    *,
    source: str | None = None,
    period: str | None = None,
    symbols: Iterable[str] | None = None,
    as_of: DateLike = None,
    ignore: Iterable[str] = (),
) -> pd.DataFrame:
    """A row for each fault in the stored data: `kind, symbol, date, bars, detail, file`.

    Files are stale if they end before the others in their folder, or before `as_of`. `ignore`
    names kinds to leave out. No file is changed.
    """
    root = _layout.datadir_of(datadir)
    ignored = [
        choose("ignore", k, KINDS) for k in ([ignore] if isinstance(ignore, str) else ignore)
    ]
    due = None if as_of is None else to_seconds("as_of", as_of) // DAY
    folders = _layout.stored_folders(root, source, period)
    wanted = _layout.chosen_symbols(symbols, folders)
    survey = _Survey(root, folders, wanted)
    with progress() as show, np.errstate(all="ignore"):
        for done, symbol in enumerate(wanted, 1):
            survey.visit(symbol)
            if show:
                show("Checking", done, len(wanted))
    survey.finish(due)
    found = survey.table()
    return found[~found["kind"].isin(ignored)].reset_index(drop=True)


class _Survey:
    def __init__(self, root: Path, folders: list[_layout.Folder], symbols: list[str]) -> None:
        self._root = root
        self._found: list[tuple[str, str, Finding]] = []
        self._symbols = symbols
        self._daily_files: dict[_layout.Folder, dict[str, str]] = {}
        self._rulebook = core.Rulebook()
        self._sessions = self._reference("calendar", _reference.known_sessions)
        self._listings = self._reference(
            "securities", lambda path: _reference.read_listings(path) if path else {}
        )
        self._actions = self._reference(
            "actions", lambda path: _reference.actions_by_symbol(path, symbols)
        )
        for path in _layout.dated_tables(root):
            self._attempt("", path, files.read_file)
        self._coverage = {folder: dates.Coverage(self._sessions) for folder in folders}

    def visit(self, symbol: str) -> None:
        listing = self._listings.get(symbol, _reference.Listing())
        security = Security(symbol, self._rulebook.board(symbol), listing, self._actions[symbol])
        loaded = [self._load(security, folder) for folder in self._coverage if symbol in folder]
        subjects = list(filter(None, loaded))
        traded = np.concatenate([[], *(own.days[own.traded] for _, _, own in subjects)])
        for folder, file, subject in subjects:
            lost, gaps = dates.gaps(subject, self._sessions, traded.astype(np.int64))
            self._coverage[folder].add(subject, file, lost)
            self._report(symbol, file, gaps)
            self._report(symbol, file, self._faults(folder, subject, lost))

    def finish(self, as_of: int | None) -> None:
        for folder, coverage in self._coverage.items():
            self._report("", folder.path, coverage.holes())
            if as_of is not None:
                self._report("", folder.path, coverage.lateness(as_of))
            self._found += coverage.stale_files(as_of)

    def table(self) -> pd.DataFrame:
        frame = pd.DataFrame(
            [(f.kind, symbol, f.time, f.bars, f.detail, file) for symbol, file, f in self._found],
            columns=["kind", "symbol", "date", "bars", "detail", "file"],
            dtype=object,
        )
        frame["date"] = np.array(frame["date"].tolist(), "datetime64[ns]")
        return (
            frame.astype({"bars": np.int64}).infer_objects().sort_values(["file", "date", "kind"])
        )

    def _faults(
        self, folder: _layout.Folder, subject: Subject, lost: NDArray[np.int64]
    ) -> Iterator[Finding]:
        yield from rows.impossible_bars(subject)
        yield from rows.false_status(subject)
        yield from rows.odd_stamps(subject)
        yield from rows.wrong_scale(subject)
        yield from dates.off_calendar(subject, self._sessions)
        yield from dates.short_sessions(subject)
        yield from prices.odd_steps(subject, self._sessions, lost, self._daily(folder, subject))

    def _daily(self, folder: _layout.Folder, subject: Subject) -> Subject | None:
        """The file from which a run would take the ex-dates of raw minute bars."""
        if not subject.minutes or subject.adjust != "bfq":
            return None
        try:
            if folder not in self._daily_files:
                self._daily_files[folder] = _layout.daily_files(folder, self._symbols)
            file = self._daily_files[folder].get(subject.security.symbol)
            bars = file and rows.without_duplicates(read_bars(Path(file), daily=True))[0]
        except Error:
            return None  # reported when that file's turn comes
        return Subject(subject.security, bars, 0, "bfq") if bars else None

    def _load(
        self, security: Security, folder: _layout.Folder
    ) -> tuple[_layout.Folder, str, Subject] | None:
        symbol, minutes = security.symbol, _layout.BAR_MINUTES[folder.path.parent.name]
        try:
            folder.refuse_two_files(symbol)
        except Error as error:
            self._report(symbol, folder.path, [Finding("duplicate", None, 0, str(error))])
            return None
        file = folder.file_of(symbol)
        bars = self._attempt(symbol, Path(file), lambda path: _usable_bars(path, not minutes))
        if bars is None:
            return None
        bars, duplicates = rows.without_duplicates(bars)
        self._report(symbol, file, duplicates)
        return folder, file, Subject(security, bars, minutes, folder.path.name)

    def _reference(self, name: str, read: Callable[[Path | None], Read]) -> Read:
        path = _reference.stored_table(self._root, name)
        table = None if path is None else self._attempt("", path, read)
        return read(None) if table is None else table

    def _attempt(self, symbol: str, path: Path, read: Callable[[Path], Read]) -> Read | None:
        try:
            return read(path)
        except Error as error:
            self._report(symbol, path, [Finding("unreadable", None, 0, str(error))])
            return None

    def _report(self, symbol: str, file: str | Path, findings: Iterable[Finding]) -> None:
        self._found += [(symbol, str(file), finding) for finding in findings]


def _usable_bars(path: Path, daily: bool) -> pa.Table:
    if "close" not in field_names(core.stored_fields(path, daily)):
        raise Error(f"{path} has no 'close' column.")
    return read_bars(path, daily=daily)
