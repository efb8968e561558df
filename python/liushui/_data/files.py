"""Which files a `Data` reads, and how the engine is to read them."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

from liushui._base.codes import codes_of, once_each
from liushui._base.errors import Error, choose
from liushui._base.native import core
from liushui._data.table import Table, add_tables, checked_tables
from liushui._datadir import layout, reference
from liushui._fs import mirror
from liushui._scope import recording
from liushui._tabular.user_table import TableLike

PathLike = str | os.PathLike[str]

DOUBTS = tuple(code for code, _, is_doubt in core.warning_kinds() if is_doubt)


@dataclass(frozen=True)
class BarFiles:
    """Chosen files, with what is known of their symbols. Unlike a `core.Dataset`, it pickles."""

    symbols: list[str]
    """In the caller's spelling, in lane order."""
    canonical: list[str]
    files: list[str]
    daily_files: list[str | None]
    former_files: list[str | None]
    """Under a former code, with the dates before `files` begin."""
    former_daily_files: list[str | None]
    listings: list[reference.Listing]
    actions: reference.Actions | None
    bar_minutes: int
    prices: core.Prices
    adjust: str
    verbatim: bool
    accepted: frozenset[str]

    def paths(self) -> list[str]:
        others = [*self.daily_files, *self.former_files, *self.former_daily_files]
        return [*self.files, *filter(None, others)]

    def dataset(self, cache_dir: Path | None) -> core.Dataset:
        recording.note_bars(self)
        dataset = core.Dataset()
        dataset.bar_minutes = self.bar_minutes
        dataset.prices = self.prices
        dataset.verbatim = self.verbatim
        dataset.accepted = set(self.accepted)
        if cache_dir is not None:
            dataset.cache_dir = cache_dir
        for lane, symbol in enumerate(self.canonical):
            dataset.add_symbol(
                symbol, self.files[lane], self.daily_files[lane], *self.listings[lane]
            )
            if self.former_files[lane] or self.former_daily_files[lane]:
                dataset.set_former_files(self.former_files[lane], self.former_daily_files[lane])
        if self.actions is not None:
            dataset.set_actions(self.actions.rows)
            dataset.action_days = self.actions.days
        return dataset

    def part(self, lanes: range) -> Self:
        own = slice(lanes.start, lanes.stop)
        actions = self.actions
        if actions is not None:
            places = actions.rows[:, 0]
            rows = actions.rows[(places >= lanes.start) & (places < lanes.stop)]
            rows[:, 0] -= lanes.start
            actions = actions._replace(rows=rows)
        return replace(
            self,
            symbols=self.symbols[own],
            canonical=self.canonical[own],
            files=self.files[own],
            daily_files=self.daily_files[own],
            former_files=self.former_files[own],
            former_daily_files=self.former_daily_files[own],
            listings=self.listings[own],
            actions=actions,
        )

    def moved(self, places: Mapping[str, str]) -> Self:
        """`places` gives the new path of each of `paths()`."""
        return replace(
            self,
            files=[places[file] for file in self.files],
            daily_files=[file and places[file] for file in self.daily_files],
            former_files=[file and places[file] for file in self.former_files],
            former_daily_files=[file and places[file] for file in self.former_daily_files],
        )


@dataclass
class Selection:
    """The files of a `Data` at one moment, ready for the engine."""

    dataset: core.Dataset
    symbols: list[str]
    """In the caller's spelling, in lane order."""
    files: list[str]
    adjust: str
    expressions: dict[str, str] = field(default_factory=dict)
    computed: list[str] = field(default_factory=list)
    """The columns that Python indicators made."""
    indicator_seconds: float | None = None
    scratch: object = None
    """Keeps the files of `from_frame` for as long as they may be read."""


class DataFiles:
    """The part of `Data` that finds files. Each action finds them anew."""

    _verbatim: ClassVar[bool] = False
    """QKA's reading: the caller's symbol order, filler rows as bars, nothing restated."""

    def __init__(
        self,
        symbols: Iterable[str] | None,
        period: str,
        adjust: str | None,
        source: str | None,
        datadir: PathLike | None,
        kinds: Iterable[str] | None,
        securities: TableLike,
        actions: TableLike,
        tables: Mapping[str, Table] | None,
        cache_dir: PathLike | None,
        accept: Iterable[str] | None,
    ) -> None:
        self.period = choose("period", period, layout.BAR_MINUTES)
        self.adjust = None if adjust is None else choose("adjust", adjust, layout.ADJUSTMENTS)
        self.source = source
        self._cache_dir = None if cache_dir is None else Path(cache_dir).expanduser().absolute()
        if mirror.is_url(datadir):
            self.datadir = mirror.mirror_datadir(datadir, self._cache_dir)
        else:
            self.datadir = layout.datadir_of(datadir)
        self._symbols = None if symbols is None else distinct(_listed(symbols))
        self._kinds = [choose("kinds", kind, layout.KINDS) for kind in _listed(kinds or ())]
        self._accept = DOUBTS if self._verbatim else accepted_doubts(accept)
        self._securities = securities
        self._actions = actions
        self._tables = checked_tables(tables)
        self._frame_files: dict[str, str] | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._refuse_double_counting(self.adjust)

    @property
    def symbols(self) -> list[str]:
        """In the caller's spelling, in the order of every result."""
        if self._symbols is None:
            return self._stored_symbols(self._find_bars().folder)
        if self._verbatim:
            return list(self._symbols)
        return sorted(once_each(self._symbols), key=core.canonical_symbol)

    def _stored_symbols(self, folder: layout.Folder) -> list[str]:
        symbols = folder.symbols(self._kinds)
        return symbols if self._verbatim else once_each(symbols)

    def _select_files(self) -> Selection:
        mirror.refresh(self.datadir)
        chosen = self._choose_files()
        mirror.fetch(chosen.paths())
        dataset = chosen.dataset(self._cache_dir)
        return Selection(
            dataset, chosen.symbols, chosen.files, chosen.adjust, scratch=self._scratch
        )

    def _choose_files(self) -> BarFiles:
        if self._frame_files is not None:
            symbols, adjust = self.symbols, self.adjust or "bfq"
            prices = core.Prices.RAW if adjust == "bfq" else core.Prices.ADJUSTED
            return self._describe(symbols, list(map(self._in_frame, symbols)), prices, adjust)
        bars = self._find_bars()
        self._refuse_double_counting(bars.adjust)
        symbols = self._stored_symbols(bars.folder) if self._symbols is None else self.symbols
        return self._in_folder(symbols, bars, self.period)

    def _in_folder(self, symbols: list[str], bars: layout.Bars, period: str) -> BarFiles:
        folder, daily = bars.folder, None
        if self._verbatim:
            files = [layout.Files(folder.file_of(symbol)) for symbol in symbols]
        else:
            files = [folder.files_of(symbol) for symbol in symbols]
        if period != "1d" and bars.prices != core.Prices.ADJUSTED and not self._verbatim:
            found = layout.daily_folders(folder, symbols)
            daily = [found[name].files_of(name) if name in found else None for name in symbols]
        return self._describe(symbols, files, bars.prices, bars.adjust, period=period, daily=daily)

    def _describe(
        self,
        symbols: list[str],
        files: list[layout.Files],
        prices: core.Prices,
        adjust: str,
        *,
        period: str | None = None,
        daily: list[layout.Files | None] | None = None,
    ) -> BarFiles:
        daily = daily or [None] * len(files)
        canonical = [core.canonical_symbol(symbol) for symbol in symbols]
        securities = self._given_or_stored(self._securities, "securities")
        listings = {} if securities is None else reference.read_listings(securities)
        actions = self._given_or_stored(self._actions, "actions")
        unlisted = reference.Listing()
        books_actions = actions is not None and prices != core.Prices.ADJUSTED
        return BarFiles(
            symbols,
            canonical,
            [own.file for own in files],
            daily_files=[own.file if own else None for own in daily],
            former_files=[own.former for own in files],
            former_daily_files=[own.former if own else None for own in daily],
            listings=[listings.get(symbol, unlisted) for symbol in canonical],
            actions=reference.read_actions(actions, canonical) if books_actions else None,
            bar_minutes=layout.BAR_MINUTES[period or self.period],
            prices=prices,
            adjust=adjust,
            verbatim=self._verbatim,
            accepted=frozenset(self._accept),
        )

    def _add_tables(self, dataset: core.Dataset) -> None:
        add_tables(dataset, self._tables_dir(), self._tables, self._cache_dir)

    def _frame_files_of(self, symbol: str) -> list[str]:
        files = self._frame_files or {}
        codes = [core.canonical_symbol(symbol)] if self._verbatim else codes_of(symbol)
        return [files[code] for code in codes if code in files]

    def _in_frame(self, symbol: str) -> layout.Files:
        if not (files := self._frame_files_of(symbol)):
            raise Error(f"Unknown symbol {symbol!r}: the frame has no rows for it.")
        return layout.Files(*files)

    def _source(self) -> str:
        mirror.list_once(self.datadir)
        return self.source or layout.choose_source(
            self.datadir, self.period, self._symbols, self._kinds
        )

    def _is_made_up(self) -> bool:
        if self.source:
            return layout.is_made_up(self.source)
        mirror.list_once(self.datadir)
        return self._frame_files is None and layout.is_only_made_up(self.datadir)

    def _tables_dir(self) -> Path | None:
        """The datadir, if its dated tables are for these bars. Beside real bars, they are real."""
        is_foreign = self._is_made_up() and not layout.is_only_made_up(self.datadir)
        return None if is_foreign or self._verbatim else self.datadir

    def _find_bars(self) -> layout.Bars:
        has_actions = self._given_or_stored(self._actions, "actions") is not None
        period_dir = self.datadir / self._source() / self.period
        return layout.find_bars(period_dir, self.adjust, self._symbols, self._kinds, has_actions)

    def _given_or_stored(self, given: TableLike, name: str) -> TableLike:
        if mirror.is_url(given):
            return mirror.local_copy(given, self._cache_dir)
        if given is not None or self._verbatim:
            return given
        mirror.list_once(self.datadir)
        return None if self._is_made_up() else reference.stored_table(self.datadir, name)

    def _sessions(self) -> list[int]:
        calendar = self._given_or_stored(None, "calendar")
        return [] if calendar is None else reference.read_sessions(calendar)

    def _refuse_double_counting(self, adjust: str | None) -> None:
        if self._actions is not None and adjust in ("qfq", "hfq"):
            raise Error(
                f"actions= cannot be used with {adjust} prices: adjusted prices already include "
                'dividends, which would count twice. Use adjust="bfq", or leave actions out.'
            )


def set_sessions(dataset: core.Dataset, sessions: list[int]) -> None:
    """With none, the built-in calendar stays."""
    if sessions:
        rulebook = core.Rulebook()
        rulebook.set_sessions(sessions)
        dataset.set_rulebook(rulebook)


def accepted_doubts(accept: Iterable[str] | None) -> tuple[str, ...]:
    if accept is not None and not isinstance(accept, Iterable):
        raise Error(f'accept is {accept!r}, but must name doubts, as in ["bars_end"].')
    codes = set(map(str, _listed(() if accept is None else accept)))
    core.check_accepted(codes)
    return tuple(sorted(codes))


def _listed(items: Iterable[str]) -> list[str]:
    return [items] if isinstance(items, str) else list(items)


def distinct(symbols: list[str]) -> list[str]:
    if not symbols:
        raise Error("symbols is empty. Name some, or pass None for all that are stored.")
    seen: dict[str, str] = {}
    for symbol in symbols:
        if not isinstance(symbol, str):
            raise Error(f"The symbol {symbol!r} must be text, such as '000001.SZ'.")
        canonical = core.canonical_symbol(symbol)
        if canonical in seen:
            raise Error(f"{canonical} is named twice, as {seen[canonical]!r} and {symbol!r}.")
        seen[canonical] = str(symbol)
    return list(seen.values())
