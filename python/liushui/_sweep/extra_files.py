"""What trials read beyond the sweep's own data: symbols that `of` names, and any second `Data`.

A file is stamped when a trial first names it, so that a later change can be told.
"""

from collections.abc import Callable, Hashable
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
        """Returns the files of each symbol that its indicators and rules name."""
        indicators = _indicators.merge(self._data._indicators, strategy.indicators)
        texts = [*_indicators.split(indicators)[0].values()]
        if isinstance(strategy, NativeStrategy):
            texts += map(str, vars(strategy).values())
        return [self._watch(_of_symbol, self._data, s) for s in sources.outside_symbols(texts)]

    def watch_code(self, parcel: Parcel) -> list[Stamps]:
        """Returns the files of the symbols that it may ask any `Data` for as it runs."""
        named, codes = self._inventory.symbols_in(parcel)
        others = [data for key, data in self._inventory.datas_in(parcel) if key != self._key]
        for other in others:
            self._watch(sources.stamps, other)
        found = []
        for data in (self._data, *others):
            found += [self._watch(_of_symbol, data, symbol) for symbol in sorted(named)]
            found.append(self._watch(_with_codes, data, codes))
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


def _with_codes(data: Data, codes: frozenset[str]) -> Stamps:
    """Of the symbols beyond the data's own that have one of these codes."""
    if not codes:
        return {}
    stored = relocation.outside_files(data, data.symbols, (), codes)
    framed = [file for symbol, file in (data._frame_files or {}).items() if symbol[:6] in codes]
    return sources.stamps_of([*map(str, sorted(stored)), *framed])
