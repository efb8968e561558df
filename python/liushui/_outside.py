"""Finds the bars of a symbol that `of` names and the data set lacks."""

import copy

from liushui import _benchmark, _layout
from liushui._data import Data
from liushui._errors import Error
from liushui._native import core


def dataset_of(data: Data, symbol: str) -> core.Dataset:
    """Read like the data's symbols if it is stored beside them; else found like a benchmark."""
    if _is_beside(data, symbol):
        alone = copy.copy(data)
        alone._symbols = [symbol]
        if data._frame_files is None:
            alone.source, alone.adjust = data._source(), data._find_bars().adjust
        dataset = alone._select_files().dataset
    else:
        dataset = _from_elsewhere(data, symbol)
    data._add_tables(dataset)
    return dataset


def files_of(data: Data, symbol: str) -> list[str]:
    """Every file that `dataset_of` might read."""
    return [file for file, _, _ in _benchmark._files_of(symbol, data)]


def _is_beside(data: Data, symbol: str) -> bool:
    return symbol in (data._find_bars().folder if data._frame_files is None else data._frame_files)


def _from_elsewhere(data: Data, symbol: str) -> core.Dataset:
    minutes = _layout.BAR_MINUTES[data.period]
    found = [each for each in _benchmark._files_of(symbol, data) if each[1] == minutes]
    if not found:
        place = data.datadir if data._frame_files is None else "the frame"
        raise Error(
            f"Unknown symbol {symbol!r} in of(): {place} has no {data.period} bars for it. "
            "An index needs its exchange, as in 000300.SH."
        )
    file, _, is_raw = found[0]
    dataset = core.Dataset()
    dataset.bar_minutes = minutes
    dataset.verbatim = data._verbatim
    dataset.prices = core.Prices.RAW if is_raw else core.Prices.ADJUSTED
    if core.Rulebook().board(symbol) == "index":
        dataset.prices = core.Prices.RAW  # an index has no ex-dates, wherever it is filed
    if data._cache_dir is not None:
        dataset.cache_dir = data._cache_dir
    data._add_symbols(dataset, [symbol], [file], {})
    return dataset
