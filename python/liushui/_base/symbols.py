"""`SymbolIndex`: finds a symbol's lane."""

from liushui._base.errors import Error, suggest
from liushui._base.native import core


class SymbolIndex:
    """A run's symbols, found by any vendor's spelling, and by either code of a company."""

    def __init__(self, names: list[str]) -> None:
        self.names = tuple(names)
        self._lanes = {
            code: lane for lane, name in enumerate(names) for code in core.codes_of(name)
        }
        self._lanes |= {core.canonical_symbol(name): lane for lane, name in enumerate(names)}
        self._lanes |= {name: lane for lane, name in enumerate(names)}

    def find(self, symbol: object) -> int | None:
        if not isinstance(symbol, str):
            return None
        lane = self._lanes.get(symbol)
        return self._lanes.get(core.canonical_symbol(symbol)) if lane is None else lane

    def lane(self, symbol: object) -> int:
        lane = self.find(symbol)
        if lane is None:
            near = suggest(symbol, self.names, cutoff=0.85)
            raise Error(f"Unknown symbol {symbol!r}: it is not in this run's data.{near}")
        return lane
