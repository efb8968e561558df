"""Companies that changed their code. The engine has the list."""

from collections.abc import Iterable

from liushui._base.native import core


def company_of(spelling: str) -> str:
    """The canonical symbol under the current code, which is equal for both of a company's."""
    return core.current_symbol(core.canonical_symbol(spelling))


def codes_of(spelling: str) -> list[str]:
    """The canonical symbols of its company, the current one first."""
    symbol = core.canonical_symbol(spelling)
    change = core.find_code_change(symbol)
    return [symbol] if change is None else [change.current, change.former]


def once_each(spellings: Iterable[str]) -> list[str]:
    """Without a former code whose current one is there too."""
    symbols = {core.canonical_symbol(spelling): spelling for spelling in spellings}
    for change in list(filter(None, map(core.find_code_change, symbols))):
        if change.current in symbols:
            symbols.pop(change.former, None)
    return list(symbols.values())
