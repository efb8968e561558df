"""Finds bar files in `<datadir>/<source>/<period>/<adjust>/<symbol>.parquet`."""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from liushui._base.codes import codes_of
from liushui._base.errors import Error, choose, suggest
from liushui._base.native import core
from liushui._fs import mirror

BAR_MINUTES = {"1d": 0, "1m": 1, "5m": 5, "15m": 15, "30m": 30, "60m": 60, "1h": 60}
ADJUSTMENTS = ("bfq", "qfq", "hfq")
KINDS = ("stock", "fund", "index", "convertible", "b_share")
MADE_UP = "synthetic"
"""The source that holds made-up bars. They meet no other source's, and no reference table."""

_DEFAULT_SOURCE = "baostock"
_SUFFIX = ".parquet"
_ASIDE = ".aside"


class Files(NamedTuple):
    """One company's bars."""

    file: str
    former: str | None = None
    """Under its former code, if `file` is under the current one."""


class Folder:
    """The bar files in one folder, by canonical symbol. A company may be here under two codes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._prefix = f"{path}{os.sep}"
        self._stems: dict[str, list[str]] = {}
        self._names: dict[str, str] = {}
        for name in sorted(_names_in(path)):
            stem = name.removesuffix(_ASIDE).removesuffix(_SUFFIX)
            if _is_bars(name) and stem not in self._names:
                self._names[stem] = name
                self._stems.setdefault(core.canonical_symbol(stem), []).append(stem)

    def __contains__(self, symbol: str) -> bool:
        return core.canonical_symbol(symbol) in self._stems

    def __iter__(self) -> Iterator[str]:
        return iter(self._stems)

    def __len__(self) -> int:
        return len(self._stems)

    @property
    def source(self) -> str:
        return self.path.parent.parent.name

    def holds(self, symbol: str) -> bool:
        """Under either code of its company."""
        return any(code in self._stems for code in codes_of(symbol))

    def files_of(self, spelling: str) -> Files:
        """Under either code of its company."""
        own = core.canonical_symbol(spelling)
        if core.find_code_change(own) is None:
            return Files(self.file_of(spelling))
        codes = [code for code in codes_of(own) if code in self._stems] or [own]
        return Files(*(self.file_of(spelling if code == own else code) for code in codes))

    def has_any_of(self, kinds: Collection[str] | None) -> bool:
        """By default anything but indices, which are often filed apart as benchmarks."""
        rulebook, wanted = core.Rulebook(), kinds or set(KINDS) - {"index"}
        return any(kind_of(rulebook.board(symbol)) in wanted for symbol in self._stems)

    def file_of(self, spelling: str) -> str:
        return self._prefix + self._names[self.stem_of(spelling)]

    def stem_of(self, spelling: str) -> str:
        stems = self._stems.get(spelling) or self._stems.get(core.canonical_symbol(spelling))
        if stems is None:
            near = suggest(core.canonical_symbol(spelling), self._stems, cutoff=0.85)
            raise Error(
                f"Unknown symbol {spelling!r}: there is no file for it in {self.path}.{near}"
            )
        if spelling not in stems:
            self.refuse_two_files(spelling)
        return spelling if spelling in stems else stems[0]

    def symbols(self, kinds: Collection[str] | None) -> list[str]:
        symbols = of_kinds(sorted(self._stems), kinds, str(self.path))
        for symbol in symbols:
            self.refuse_two_files(symbol)
        return symbols

    def refuse_two_files(self, symbol: str) -> None:
        stems = self._stems.get(symbol) or self._stems[core.canonical_symbol(symbol)]
        if len(stems) > 1:
            raise Error(f"{self.path} holds {symbol} as both {' and '.join(stems)}. Keep one file.")


@dataclass(frozen=True)
class Bars:
    folder: Folder
    prices: core.Prices
    adjust: str


def of_kinds(symbols: list[str], kinds: Collection[str] | None, place: str) -> list[str]:
    """By default the stocks, else the funds, else whatever there is."""
    rulebook = core.Rulebook()
    boards = {symbol: rulebook.board(core.canonical_symbol(symbol)) for symbol in symbols}
    for wanted in [kinds] if kinds else [["stock"], ["fund"], KINDS]:
        if found := [symbol for symbol, board in boards.items() if kind_of(board) in wanted]:
            return found
    raise Error(f"{place} holds no symbol of the kinds {', '.join(kinds or KINDS)}.")


def is_made_up(source: str) -> bool:
    """Of a source's name, or of a path that stands for one."""
    return Path(source).name.lower() == MADE_UP


def real_sources(datadir: Path) -> list[str]:
    """Sorted. Some may hold no bars."""
    return [name for name in sorted(_names_in(datadir)) if not is_made_up(name)]


def sources_beside(datadir: Path, source: str) -> list[str]:
    """Those whose bars may be read together with this one's, which comes first."""
    return list(dict.fromkeys([source, *([] if is_made_up(source) else real_sources(datadir))]))


def is_only_made_up(datadir: Path) -> bool:
    """Only then are made-up bars taken without being named."""

    def has_bars(source: str) -> bool:
        return any(_has_bars(datadir / source / period) for period in BAR_MINUTES)

    return has_bars(MADE_UP) and not any(map(has_bars, real_sources(datadir)))


def choose_source(
    datadir: Path, period: str, symbols: list[str] | None, kinds: Collection[str] | None
) -> str:
    def serves(source: str) -> bool:
        folders = (Folder(datadir / source / period / adjust) for adjust in ADJUSTMENTS)
        if symbols is None:
            return any(folder.has_any_of(kinds) for folder in folders)
        return any(all(map(folder.holds, symbols)) for folder in folders)

    if is_only_made_up(datadir):
        return MADE_UP
    sources = [name for name in real_sources(datadir) if _has_bars(datadir / name / period)]
    if not sources and _has_bars(datadir / MADE_UP / period):
        raise Error(
            f"{datadir} holds real bars, but its only {period} bars are made up. Import real ones, "
            f'or pass source="{MADE_UP}".'
        )
    if len(sources) > 1:
        sources = list(filter(serves, sources)) or sources
    if len(sources) > 1 and _DEFAULT_SOURCE not in sources:
        raise Error(f"{datadir} holds {period} bars from {' and '.join(sources)}. Pass source=.")
    return sources[0] if len(sources) == 1 else _DEFAULT_SOURCE


def find_bars(
    period_dir: Path,
    adjust: str | None,
    symbols: list[str] | None,
    kinds: Collection[str] | None,
    has_actions: bool,
) -> Bars:
    folders = {name: Folder(period_dir / name) for name in ADJUSTMENTS}
    stored = [name for name, folder in folders.items() if len(folder) > 0]
    # A folder that has every wanted symbol is preferred to one that does not.
    whole = [name for name in stored if all(map(folders[name].holds, symbols or ()))]
    usable = whole or stored
    if symbols is None:
        usable = [name for name in usable if folders[name].has_any_of(kinds)] or usable
    if adjust is None and usable:
        takes_raw = "bfq" in usable and (
            len(usable) == 1 or has_actions or _has_ratios(folders["bfq"], symbols)
        )
        adjust = "bfq" if takes_raw else next(name for name in usable if name != "bfq")
    if adjust in usable:
        return Bars(
            folders[adjust], core.Prices.RAW if adjust == "bfq" else core.Prices.ADJUSTED, adjust
        )
    if adjust in ("qfq", "hfq") and "bfq" in usable:
        derived = core.Prices.FORWARD_FROM_RAW if adjust == "qfq" else core.Prices.BACKWARD_FROM_RAW
        return Bars(folders["bfq"], derived, adjust)
    if adjust in stored:
        for symbol in symbols or ():
            folders[adjust].files_of(symbol)
    wanted = f" for {', '.join(symbols[:3])}" if symbols else ""
    raise Error(
        f"There are no bars{wanted} in {period_dir / (adjust or '<adjust>')}. Each symbol needs a "
        "file <datadir>/<source>/<period>/<adjust>/<symbol>.parquet, which `liushui import` or "
        "`liushui update` writes. `liushui demo --datadir DIR` writes a synthetic market."
    )


def daily_folders(minute_folder: Folder, symbols: Iterable[str]) -> dict[str, Folder]:
    """Raw daily bars for minute bars: the same source's, else the default source's, else any.

    A file that shows ex-dates comes before one that does not, such as resampled minute bars.
    """
    datadir = minute_folder.path.parents[2]
    own, *others = sources_beside(datadir, minute_folder.source)
    sources = [own, *sorted(others, key=lambda source: source != _DEFAULT_SOURCE)]
    folders = [Folder(datadir / source / "1d" / "bfq") for source in sources]
    found = {}
    for symbol in symbols:
        holders = [folder for folder in folders if folder.holds(symbol)]
        if holders[1:]:
            showing = (each for each in holders if _shows_ex_dates(each.files_of(symbol).file))
            found[symbol] = next(showing, holders[0])
        elif holders:
            found[symbol] = holders[0]
    return found


def daily_files(minute_folder: Folder, symbols: Iterable[str]) -> dict[str, str]:
    folders = daily_folders(minute_folder, symbols)
    return {symbol: folder.files_of(symbol).file for symbol, folder in folders.items()}


def stored_folders(datadir: Path, source: str | None, period: str | None) -> list[Folder]:
    """Every folder with bars in it, or those of one source or period. All are real, or none."""
    if not datadir.is_dir():
        raise Error(f"The datadir {datadir} does not exist.")
    periods = [choose("period", period, BAR_MINUTES)] if period else list(BAR_MINUTES)
    source = source or (MADE_UP if is_only_made_up(datadir) else None)
    sources = [source] if source else real_sources(datadir)
    folders = [Folder(datadir.joinpath(*place)) for place in product(sources, periods, ADJUSTMENTS)]
    if not any(folders):
        raise Error(f"There are no bars in {datadir / (source or '*') / (period or '*')}.")
    return list(filter(None, folders))


def datadir_of(given: str | os.PathLike[str] | None) -> Path:
    return Path("datadir" if given is None else given).expanduser().absolute()


def chosen_symbols(symbols: Iterable[str] | None, folders: Collection[Folder]) -> list[str]:
    """Canonical and sorted: the stored codes of those named, or else all."""
    stored = {symbol for folder in folders for symbol in folder}
    if symbols is None:
        return sorted(stored)
    wanted = canonical_symbols(symbols)
    for symbol in wanted:
        if stored.isdisjoint(codes_of(symbol)):
            near = suggest(symbol, stored, cutoff=0.85)
            raise Error(f"Unknown symbol {symbol!r}: no bars are stored for it.{near}")
    return sorted(stored.intersection(code for symbol in wanted for code in codes_of(symbol)))


def canonical_symbols(symbols: Iterable[str]) -> list[str]:
    listed = [symbols] if isinstance(symbols, str) else list(symbols)
    if not listed or not all(isinstance(symbol, str) for symbol in listed):
        raise Error(f"symbols is {listed!r}, but must be text such as '000001.SZ', or None.")
    return sorted(set(map(core.canonical_symbol, listed)))


def parts_of(path: Path) -> list[Path]:
    """The files that hold one symbol's bars: `path`, or those in it if it is a folder."""
    if not path.is_dir():
        return [path]
    return [path / name for name in sorted(_names_in(path)) if not name.startswith((".", "_"))]


def dated_tables(datadir: Path) -> list[Path]:
    return [path for path in parts_of(datadir / "tables") if path.suffix == ".parquet"]


def aside_of(path: Path) -> Path:
    """Where a symbol's bars wait while a folder takes their place."""
    return path.with_name(path.name + _ASIDE)


def _is_bars(name: str) -> bool:
    return name.removesuffix(_ASIDE).endswith(_SUFFIX) and not name.startswith(".")


def _has_bars(period_dir: Path) -> bool:
    for adjust in ADJUSTMENTS:
        with contextlib.suppress(OSError), os.scandir(period_dir / adjust) as entries:
            if any(_is_bars(entry.name) for entry in entries):
                return True
    return False


def _has_ratios(folder: Folder, symbols: list[str] | None) -> bool:
    """Judged by one file. A run warns of any other that has none."""
    stored = [name for name in symbols or () if folder.holds(name)] or folder.symbols(None)
    symbol = min(stored, key=core.canonical_symbol)
    files = [folder.files_of(symbol).file]
    if folder.path.parent.name != "1d":
        files += daily_files(folder, [symbol]).values()
    return any(map(_shows_ex_dates, files))


def _shows_ex_dates(file: str) -> bool:
    mirror.fetch([file])
    try:
        columns = core.stored_fields(file, True)
    except Error:
        return True  # so that the run reads this file, and says what is wrong with it
    return any(core.standard_field(name) in ("preclose", "factor") for name in columns)


def kind_of(board: str) -> str:
    return board if board in KINDS else "stock"


def _names_in(folder: Path) -> Iterable[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise Error(f"Cannot list {folder}: {error.strerror}.") from error
