"""Looks for a Python indicator whose past changes with its future."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from liushui._backtest.rerun import Rerun
from liushui._base.arguments import seconds_of
from liushui._base.clock import DAY
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._base.progress import Show
from liushui._data.selection import select_files
from liushui._expr.cut_test import differences
from liushui._expr.indicators import split
from liushui._expr.python_indicators import CallableStage, frame_of
from liushui._research.lookahead.cuts import Cuts, Leak, spread

# A rare condition shows its leak on few cuts, so a few symbols are each cut more often.
_LEAST_CUTS_IN_ALL = 100
_GOLDEN_RATIO = 0.618


class IndicatorCheck:
    """Calls the Python indicators on each symbol's bars, whole and cut short."""

    def __init__(self, rerun: Rerun, cuts: Cuts) -> None:
        data, indicators = rerun.spec.data, rerun.spec.indicators()
        self._options = rerun.spec.options()
        self._selection = select_files(data)
        self._functions = split(indicators, data.as_stored)[1]
        self._prepare = data.frame_preparer(indicators, self._options)
        self._stage = CallableStage(self._selection.dataset, self._functions)
        self._cuts = cuts
        self._failures: list[str] = []
        self.names: dict[str, None] = {}
        self.compared = 0

    def first_leak(self, show: Show | None) -> Leak | None:
        symbols, rulebook = self._selection.symbols, core.Rulebook()
        for lane, symbol in enumerate(symbols if self._functions else []):
            if show is not None:
                show("indicators", lane, len(symbols))
            bars = frame_of(core.SymbolFrame(self._selection.dataset, lane, rulebook))
            bars = bars if self._prepare is None else self._prepare(bars)
            if not bars.empty and (leak := self._check_symbol(symbol, lane, bars)):
                return leak
        if self._functions and not self.compared:
            cause = self._failures[0] if self._failures else "No cut lies before the last bar."
            raise Error(f"The indicators could not be compared on any cut. {cause}")
        return None

    def cautions(self) -> list[str]:
        cautions = []
        if self._failures:
            cautions.append(
                f"{len(self._failures)} cuts were passed over, because an indicator raised on the "
                f"shorter bars. {self._failures[0]}"
            )
        if self._selection.adjust == "qfq":
            cautions.append(
                "The levels of forward-adjusted prices depend on later ex-dates, which no cut "
                'shows. Use adjust="bfq" if the strategy compares prices with fixed yuan.'
            )
        return cautions

    def _check_symbol(self, symbol: str, lane: int, bars: pd.DataFrame) -> Leak | None:
        whole = self._stage.outputs_on(symbol, bars)
        self.names |= dict.fromkeys(whole)
        for rows in self._lengths(lane, seconds_of(bars.index)):
            try:
                short = self._stage.outputs_on(symbol, bars.iloc[:rows])
            except Exception as error:
                self._failures.append(f"For {symbol}, on {rows} bars: {error!r}")
                continue
            self.compared += 1
            for name, (row, *_) in differences(whole, short):
                if any(differences(whole, self._stage.outputs_on(symbol, bars))):
                    raise Error(
                        f"Indicator {name!r} differs between two calls on the same bars of "
                        f"{symbol}, so it cannot be checked. Seed its random numbers, and let it "
                        "keep no state."
                    )
                values = float(whole[name][row]), float(short[name][row])
                return Leak(
                    "indicator", name, symbol, bars.index[row], bars.index[rows - 1], *values
                )
        return None

    def _lengths(self, lane: int, times: NDArray[np.int64]) -> list[int]:
        cuts = self._cuts
        if isinstance(cuts, int):
            days = times[:-1] // DAY
            first, last = (t // DAY for t in (self._options.start, self._options.end))
            count = max(cuts, _LEAST_CUTS_IN_ALL // len(self._selection.symbols))
            # Each symbol has its own dates, so that together they cover many.
            phase = (0.5 + lane * _GOLDEN_RATIO) % 1
            cuts = spread(times[:-1][(days >= first) & (days <= last)], count, phase)
        lengths = np.unique(np.searchsorted(times, cuts, side="right"))
        return [int(rows) for rows in lengths if 0 < rows < len(times)]
