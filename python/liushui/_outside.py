"""Finds the bars of a symbol that `of` names and the data set lacks."""

import copy

from liushui import _benchmark, _layout, _remote
from liushui._data import Data
from liushui._errors import Error
from liushui._native import core
from liushui._selection import BarFiles


def bars_of(data: Data, symbol: str) -> BarFiles:
    """Read like the data's symbols if it is stored beside them; else found like a benchmark."""
    if not _is_beside(data, symbol):
        return _from_elsewhere(data, symbol)
    alone = copy.copy(data)
    alone._symbols = [symbol]
    if data._frame_files is None:
        alone.source, alone.adjust = data._source(), data._find_bars().adjust
    chosen = alone._choose_files()
    _remote.fetch(chosen.paths())
    return chosen


def files_of(data: Data, symbol: str) -> list[str]:
    """Every file that `bars_of` might read."""
    return [file for file, _, _ in _benchmark.files_of(symbol, data)]


def _is_beside(data: Data, symbol: str) -> bool:
    return symbol in (data._find_bars().folder if data._frame_files is None else data._frame_files)


def _from_elsewhere(data: Data, symbol: str) -> BarFiles:
    minutes = _layout.BAR_MINUTES[data.period]
    found = [each for each in _benchmark.files_of(symbol, data) if each[1] == minutes]
    if not found:
        place = data.datadir if data._frame_files is None else "the frame"
        raise Error(
            f"Unknown symbol {symbol!r} in of(): {place} has no {data.period} bars for it. "
            "An index needs its exchange, as in 000300.SH."
        )
    file, _, is_raw = found[0]
    # An index has no ex-dates, wherever it is filed.
    if is_raw or core.Rulebook().board(symbol) == "index":
        return data._describe([symbol], [file], core.Prices.RAW, "bfq")
    return data._describe([symbol], [file], core.Prices.ADJUSTED, "hfq")
