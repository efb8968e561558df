"""Which files a `Data` reads, and how the engine is to read them."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

from liushui import _layout, _reference, _remote
from liushui._dated_table import Table, add_tables, checked_tables
from liushui._errors import Error, choose
from liushui._native import core
from liushui._tables import TableLike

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
    listings: list[_reference.Listing]
    actions: _reference.Actions | None
    bar_minutes: int
    prices: core.Prices
    adjust: str
    verbatim: bool
    accepted: frozenset[str]

    def paths(self) -> list[str]:
        return [*self.files, *filter(None, self.daily_files)]

    def dataset(self, cache_dir: Path | None) -> core.Dataset:
        dataset = core.Dataset()
        dataset.bar_minutes = self.bar_minutes
        dataset.prices = self.prices
        dataset.verbatim = self.verbatim
        dataset.accepted = set(self.accepted)
        if cache_dir is not None:
            dataset.cache_dir = cache_dir
        for symbol, file, daily_file, listing in zip(
            self.canonical, self.files, self.daily_files, self.listings, strict=True
        ):
            dataset.add_symbol(symbol, file, daily_file, *listing)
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
            listings=self.listings[own],
            actions=actions,
        )

    def moved(self, places: Mapping[str, str]) -> Self:
        """`places` gives the new path of each of `paths()`."""
        return replace(
            self,
            files=[places[file] for file in self.files],
            daily_files=[file and places[file] for file in self.daily_files],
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
        self.period = choose("period", period, _layout.BAR_MINUTES)
        self.adjust = None if adjust is None else choose("adjust", adjust, _layout.ADJUSTMENTS)
        self.source = source
        self._cache_dir = None if cache_dir is None else Path(cache_dir).expanduser().absolute()
        if _remote.is_url(datadir):
            self.datadir = _remote.mirror_datadir(datadir, self._cache_dir)
        else:
            self.datadir = _layout.datadir_of(datadir)
        self._symbols = None if symbols is None else distinct(_listed(symbols))
        self._kinds = [choose("kinds", kind, _layout.KINDS) for kind in _listed(kinds or ())]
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
            return self._find_bars().folder.symbols(self._kinds)
        return (
            list(self._symbols)
            if self._verbatim
            else sorted(self._symbols, key=core.canonical_symbol)
        )

    def _select_files(self) -> Selection:
        _remote.refresh(self.datadir)
        chosen = self._choose_files()
        _remote.fetch(chosen.paths())
        dataset = chosen.dataset(self._cache_dir)
        return Selection(
            dataset, chosen.symbols, chosen.files, chosen.adjust, scratch=self._scratch
        )

    def _choose_files(self) -> BarFiles:
        if self._frame_files is not None:
            symbols, adjust = self.symbols, self.adjust or "bfq"
            prices = core.Prices.RAW if adjust == "bfq" else core.Prices.ADJUSTED
            return self._describe(symbols, list(map(self._frame_file, symbols)), prices, adjust)
        bars = self._find_bars()
        self._refuse_double_counting(bars.adjust)
        symbols = bars.folder.symbols(self._kinds) if self._symbols is None else self.symbols
        files = [bars.folder.file_of(symbol) for symbol in symbols]
        chosen = self._describe(symbols, files, bars.prices, bars.adjust)
        if self.period == "1d" or bars.prices == core.Prices.ADJUSTED or self._verbatim:
            return chosen
        daily = _layout.daily_files(bars.folder, symbols)
        return replace(chosen, daily_files=[daily.get(symbol) for symbol in symbols])

    def _describe(
        self, symbols: list[str], files: list[str], prices: core.Prices, adjust: str
    ) -> BarFiles:
        canonical = [core.canonical_symbol(symbol) for symbol in symbols]
        securities = self._given_or_stored(self._securities, "securities")
        listings = {} if securities is None else _reference.read_listings(securities)
        actions = self._given_or_stored(self._actions, "actions")
        books_actions = actions is not None and prices != core.Prices.ADJUSTED
        return BarFiles(
            symbols,
            canonical,
            files,
            daily_files=[None] * len(files),
            listings=[listings.get(symbol, _reference.Listing()) for symbol in canonical],
            actions=_reference.read_actions(actions, canonical) if books_actions else None,
            bar_minutes=_layout.BAR_MINUTES[self.period],
            prices=prices,
            adjust=adjust,
            verbatim=self._verbatim,
            accepted=frozenset(self._accept),
        )

    def _add_tables(self, dataset: core.Dataset) -> None:
        add_tables(dataset, None if self._verbatim else self.datadir, self._tables, self._cache_dir)

    def _frame_file(self, symbol: str) -> str:
        file = (self._frame_files or {}).get(core.canonical_symbol(symbol))
        if file is None:
            raise Error(f"Unknown symbol {symbol!r}: the frame has no rows for it.")
        return file

    def _source(self) -> str:
        _remote.list_once(self.datadir)
        return self.source or _layout.choose_source(
            self.datadir, self.period, self._symbols, self._kinds
        )

    def _find_bars(self) -> _layout.Bars:
        has_actions = self._given_or_stored(self._actions, "actions") is not None
        period_dir = self.datadir / self._source() / self.period
        return _layout.find_bars(period_dir, self.adjust, self._symbols, self._kinds, has_actions)

    def _given_or_stored(self, given: TableLike, name: str) -> TableLike:
        if _remote.is_url(given):
            return _remote.local_copy(given, self._cache_dir)
        if given is not None or self._verbatim:
            return given
        _remote.list_once(self.datadir)
        return _reference.stored_table(self.datadir, name)

    def _sessions(self) -> list[int]:
        calendar = self._given_or_stored(None, "calendar")
        return [] if calendar is None else _reference.read_sessions(calendar)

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
