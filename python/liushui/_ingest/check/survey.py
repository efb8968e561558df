"""Takes each symbol's files through the checks."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from liushui._base.arguments import DateLike, to_seconds
from liushui._base.clock import DAY
from liushui._base.codes import company_of, once_each
from liushui._base.doubts import DOUBTS
from liushui._base.errors import Error, choose
from liushui._base.native import core
from liushui._base.progress import progress
from liushui._datadir import files, layout, read_bars, reference
from liushui._datadir.columns import DAY_NS, field, field_names, times_of
from liushui._ingest.check import dates, engine, rows
from liushui._ingest.check.subject import KINDS, Finding, Security, Subject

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
    """A row for each fault in the stored data: `kind, symbol, date, bars, detail, file, code`.

    Files are stale if they end before the others in their folder, or before `as_of`. `ignore`
    names kinds, or the codes of doubts, to leave out. No file is changed.
    """
    root = layout.datadir_of(datadir)
    ignored = [
        choose("ignore", k, (*KINDS, *DOUBTS))
        for k in ([ignore] if isinstance(ignore, str) else ignore)
    ]
    due = None if as_of is None else to_seconds("as_of", as_of) // DAY
    folders = layout.stored_folders(root, source, period)
    wanted = layout.chosen_symbols(symbols, folders)
    survey = _Survey(root, folders, wanted)
    with progress() as show, np.errstate(all="ignore"):
        for done, symbol in enumerate(wanted, 1):
            survey.visit(symbol)
            if show:
                show("Checking", done, len(wanted))
    survey.finish(due)
    found = survey.table()
    return found[~found["kind"].isin(ignored) & ~found["code"].isin(ignored)].reset_index(drop=True)


class _Survey:
    def __init__(self, root: Path, folders: list[layout.Folder], symbols: list[str]) -> None:
        self._root = root
        self._found: list[tuple[str, str, Finding]] = []
        self._symbols = symbols
        self._source = folders[0].source  # they are all real, or all made up
        self._daily_folders: dict[layout.Folder, dict[str, layout.Folder]] = {}
        self._rulebook = core.Rulebook()
        self._sessions = self._reference("calendar", reference.known_sessions)
        self._rulebook.set_sessions(self._sessions.tolist())
        self._listings = self._reference(
            "securities", lambda path: reference.read_listings(path) if path else {}
        )
        self._companies = {
            name: n for n, name in enumerate(dict.fromkeys(map(company_of, symbols)))
        }
        self._actions = self._reference("actions", self._read_actions)
        if not layout.is_made_up(self._source) or layout.is_only_made_up(root):
            for path in layout.dated_tables(root):
                self._attempt("", path, files.read_file)
        self._coverage = {folder: dates.Coverage(self._sessions) for folder in folders}
        self._twins = {folder: core.TwinFinder() for folder in folders}
        self._current = {folder: set(once_each(list(folder))) for folder in folders}

    def visit(self, symbol: str) -> None:
        listing = self._listings.get(symbol, reference.Listing())
        security = Security(symbol, self._rulebook.board(symbol), listing, self._actions_of(symbol))
        loaded = [self._load(security, folder) for folder in self._coverage if symbol in folder]
        subjects = list(filter(None, loaded))
        traded = np.concatenate([[], *(own.days[own.traded] for _, _, own in subjects)])
        for folder, file, subject in subjects:
            inspection = self._inspect(folder, security)
            lost, gaps = dates.gaps(
                subject,
                self._sessions,
                traded.astype(np.int64),
                engine.days_after_lost_rows(inspection),
            )
            if symbol in self._current[folder]:  # a former code's file is meant to end
                self._coverage[folder].add(subject, file, lost)
            close, volume = (field(subject.bars, name) for name in ("close", "volume"))
            self._twins[folder].add(symbol, times_of(subject.bars) // 10**9, close, volume)
            self._report(symbol, file, gaps)
            self._report(symbol, file, self._faults(subject, inspection))

    def finish(self, as_of: int | None) -> None:
        for folder, coverage in self._coverage.items():
            self._report("", folder.path, coverage.holes())
            if as_of is not None:
                self._report("", folder.path, coverage.lateness(as_of))
            self._report_endings(folder, coverage, as_of)
            for first, second, day in self._twins[folder].found():
                detail = f"it has the same bars as {first}; delete the former code's file"
                twin = Finding("same_history", day * DAY_NS, 0, detail, "same_history")
                self._report(second, folder.file_of(second), [twin])

    def _report_endings(
        self, folder: layout.Folder, coverage: dates.Coverage, as_of: int | None
    ) -> None:
        """A file is stale from its first missing day, and in doubt some sessions later."""
        stale = {symbol: (file, found) for symbol, file, found in coverage.stale_files(as_of)}
        end = min(coverage.latest, as_of or coverage.latest)
        for security in coverage.ending_before(end):
            inspection = self._inspect(folder, security, end)
            for own in inspection.findings if inspection else []:
                if own.code == "bars_end":
                    detail = "it ends long before its delist_date"
                    alone = Finding("stale", own.first // DAY * DAY_NS, 0, detail)
                    file, found = stale.get(
                        security.symbol, (folder.file_of(security.symbol), alone)
                    )
                    stale[security.symbol] = file, found._replace(code=own.code)
        self._found += [(symbol, file, found) for symbol, (file, found) in stale.items()]

    def table(self) -> pd.DataFrame:
        frame = pd.DataFrame(
            [
                (f.kind, symbol, f.time, f.bars, f.detail, file, f.code)
                for symbol, file, f in self._found
            ],
            columns=["kind", "symbol", "date", "bars", "detail", "file", "code"],
            dtype=object,
        )
        frame["date"] = np.array(frame["date"].tolist(), "datetime64[ns]")
        return (
            frame.astype({"bars": np.int64}).infer_objects().sort_values(["file", "date", "kind"])
        )

    def _faults(self, subject: Subject, inspection: core.Inspection | None) -> Iterator[Finding]:
        yield from rows.impossible_bars(subject)
        yield from rows.false_status(subject)
        yield from rows.odd_stamps(subject)
        for found in rows.wrong_scale(subject, bool(inspection and inspection.looks_adjusted)):
            is_doubt = found.kind == "units" and inspection and inspection.has_wrong_units
            yield found._replace(code="wrong_units") if is_doubt else found
        yield from dates.off_calendar(subject, self._sessions)
        yield from dates.short_sessions(subject)
        if inspection is not None:
            yield from engine.findings(subject, inspection)

    def _read_actions(self, path: Path | None) -> reference.Actions | None:
        return None if path is None else reference.read_actions(path, list(self._companies))

    def _actions_of(self, symbol: str) -> NDArray[np.float64]:
        if self._actions is None:
            return np.empty((0, 9))
        table, place = self._actions.rows, self._companies[company_of(symbol)]
        own = table[slice(*np.searchsorted(table[:, 0], [place, place + 1]))].copy()
        own[:, 0] = 0
        return own

    def _inspect(
        self, folder: layout.Folder, security: Security, end: int = 0
    ) -> core.Inspection | None:
        """As a run would read it. None if no run could, which other findings then explain."""
        symbol, is_raw = security.symbol, folder.path.name == "bfq"
        dataset = core.Dataset()
        dataset.bar_minutes = layout.BAR_MINUTES[folder.path.parent.name]
        dataset.prices = core.Prices.RAW if is_raw else core.Prices.ADJUSTED
        try:
            own = folder.files_of(symbol)
            daily = self._daily(folder, symbol) if dataset.bar_minutes and is_raw else None
            dataset.add_symbol(symbol, own.file, daily and daily.file, *security.listing)
            dataset.set_former_files(own.former, daily and daily.former)
            if self._actions is not None and is_raw:
                dataset.set_actions(security.actions)
                dataset.action_days = self._actions.days
            return core.inspect(dataset, 0, self._rulebook, end * DAY)
        except Error:
            return None

    def _daily(self, folder: layout.Folder, symbol: str) -> layout.Files | None:
        """The file from which a run would take the ex-dates of raw minute bars."""
        if folder not in self._daily_folders:
            self._daily_folders[folder] = layout.daily_folders(folder, self._symbols)
        daily = self._daily_folders[folder].get(symbol)
        return None if daily is None else daily.files_of(symbol)

    def _load(
        self, security: Security, folder: layout.Folder
    ) -> tuple[layout.Folder, str, Subject] | None:
        symbol, minutes = security.symbol, layout.BAR_MINUTES[folder.path.parent.name]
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
        path = reference.stored_table(self._root, name, self._source)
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
