"""What trials read beyond the sweep's own bars: symbols in `of`, a benchmark, a second `Data`.

A file is stamped when a trial first names it, so that a later change can be told.
"""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TypeAlias

from liushui import _indicators, _outside
from liushui._backtest import AnyStrategy
from liushui._builtin import NativeStrategy
from liushui._data import Data
from liushui._errors import Error
from liushui._native import core
from liushui._sweep import relocation, sources
from liushui._sweep.inventory import Inventory
from liushui._sweep.shipping import Parcel
from liushui._sweep.sources import Stamps

_Search: TypeAlias = tuple[Callable[..., Stamps], tuple[Hashable, ...]]
"""A function that finds files, and its arguments."""


class ExtraFiles:
    def __init__(self, data: Data, inventory: Inventory) -> None:
        self._data = data
        self._key = relocation.key_of(data)
        self._inventory = inventory
        self._found: dict[_Search, Stamps] = {}

    def watch_expressions(self, strategy: AnyStrategy) -> list[Stamps]:
        """Returns the files that its indicators and rules read beyond the data's own."""
        indicators = _indicators.merge(self._data._indicators, strategy.indicators)
        texts = [str(spec) for spec in indicators.values() if not callable(spec)]
        if isinstance(strategy, NativeStrategy):
            texts += map(str, vars(strategy).values())
        found = [self._watch(_of_symbol, self._data, s) for s in sources.outside_symbols(texts)]
        return [files for files in (*found, self._watch(_of_benchmark, self._data)) if files]

    def watch_code(self, parcel: Parcel) -> list[Stamps]:
        """Returns the files of the symbols that it may ask any `Data` for as it runs."""
        named, codes = self._inventory.symbols_in(parcel)
        others = [data for key, data in self._inventory.datas_in(parcel) if key != self._key]
        for other in others:
            self._watch(sources.stamps, other)
        found = []
        for data in (self._data, *others):
            found += [self._watch(_of_symbol, data, symbol) for symbol in sorted(named)]
            found += self._watch(_with_codes, data, codes), self._watch(_of_benchmark, data)
        return [files for files in found if files]

    def are_unchanged(self) -> bool:
        return all(_look(search) == files for search, files in self._found.items())

    def _watch(self, find: Callable[..., Stamps], *arguments: Hashable) -> Stamps:
        search = find, arguments
        if search not in self._found:
            self._found[search] = _look(search)
        return self._found[search]


def _look(search: _Search) -> Stamps:
    find, arguments = search
    try:
        return find(*arguments)
    except Error:
        return {}  # a trial that needs them will say what is missing


def _of_symbol(data: Data, symbol: str) -> Stamps:
    return sources.stamps_of(_outside.files_of(data, core.canonical_symbol(symbol)))


def _of_benchmark(data: Data) -> Stamps:
    """Only QKA's `Data` has one, which indicators such as its beta read."""
    if (symbol := relocation.benchmark_symbol(data)) is not None:
        as_index = _of_symbol(data, f"{symbol}.SH") if symbol.isdigit() else {}
        return as_index | _of_symbol(data, symbol)
    path = vars(data).get("benchmark")
    return sources.stamps_of([str(Path(path).expanduser())] if sources.is_path(path) else [])


def _with_codes(data: Data, codes: frozenset[str]) -> Stamps:
    """Of the symbols beyond the data's own that have one of these codes."""
    if not codes:
        return {}
    stored = relocation.outside_files(data, data.symbols, (), codes)
    framed = [file for symbol, file in (data._frame_files or {}).items() if symbol[:6] in codes]
    return sources.stamps_of([*map(str, sorted(stored)), *framed])
