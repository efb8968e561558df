"""`check_lookahead`: cutting the data off must change nothing before the cut."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from liushui import _indicators, _records
from liushui._backtest import Backtest
from liushui._builtin import Signals
from liushui._callables import CallableStage, frame_of
from liushui._cutoff import cut_off
from liushui._data import Data
from liushui._errors import Error
from liushui._native import core
from liushui._options import DateLike, seconds_of, to_seconds, to_timestamp, whole_number
from liushui._progress import Show, progress
from liushui._rerun import Rerun
from liushui._units import Outputs

_SECONDS_PER_DAY = 86_400
# A rare condition shows its leak on few cuts, so a few symbols are each cut more often.
_LEAST_CUTS_IN_ALL = 100
_GOLDEN_RATIO = 0.618
# Vectorised sums may round otherwise on a shorter array.
_ROUNDING = 1e-9

Cuts = int | list[int]


@dataclass(frozen=True)
class Leak:
    kind: str
    """"indicator" or "order"."""
    name: str | None
    """The indicator's."""
    symbol: str
    date: pd.Timestamp
    cut: pd.Timestamp
    with_future: float | str
    without_future: float | str

    def __str__(self) -> str:
        subject = "The order" if self.name is None else f"Indicator {self.name!r}"
        return (
            f"{subject} for {self.symbol} on {_when(self.date)} is {self.with_future} on all the "
            f"data, but {self.without_future} when the data ends on {_when(self.cut)}."
        )


@dataclass(frozen=True, repr=False)
class LookaheadCheck:
    """True if no leak was found."""

    leak: Leak | None
    indicators: list[str]
    """The Python indicators that were compared."""
    indicator_cuts: int
    order_cuts: list[pd.Timestamp]
    warnings: list[str]

    @property
    def passed(self) -> bool:
        return self.leak is None

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        verdict = (
            f"No look-ahead found: {len(self.indicators)} Python indicators on "
            f"{self.indicator_cuts} cuts, and the orders on {len(self.order_cuts)}."
            if self.leak is None
            else f"Looks ahead. {self.leak}"
        )
        return "\n".join([verdict, *(f"Warning: {warning}" for warning in self.warnings)])


def check_lookahead(
    subject: Backtest | Data, *, cuts: int | Iterable[DateLike] = 5, **run_options: Any
) -> LookaheadCheck:
    """Rerun on data that is cut off early, and name the first indicator or order that differs.

    Given a `Data`, only its indicators are checked. `cuts` is a number of dates, or the dates.
    `run_options` are as for `audit`.
    """
    is_data = isinstance(subject, Data)
    backtest = Backtest(subject, Signals("0", "0", 1)) if isinstance(subject, Data) else subject
    rerun, chosen = Rerun(backtest, run_options), _read_cuts(cuts)
    with progress() as show:
        indicators = _IndicatorCheck(rerun, chosen)
        leak = indicators.first_leak(show)
        order_cuts: list[int] = []
        if leak is None and not is_data:
            leak, order_cuts = _first_leaking_order(rerun, chosen, show)
    return LookaheadCheck(
        leak,
        list(indicators.names),
        indicators.compared,
        [to_timestamp(cut).normalize() for cut in order_cuts],
        indicators.cautions(),
    )


def _read_cuts(cuts: Any) -> Cuts:
    if isinstance(cuts, str) or not isinstance(cuts, Iterable):
        if isinstance(cuts, int | float | np.number):
            count = whole_number("cuts", cuts, least=1)
            if count > 10_000:
                raise Error(f"cuts is {count}, but can be 10,000 at most. Put dates in a list.")
            return count
        cuts = [cuts]
    seconds = sorted({to_seconds("A cut", date) for date in cuts})
    if not seconds:
        raise Error("cuts is empty. Give a number, or some dates.")
    return [cut if cut % _SECONDS_PER_DAY else _end_of_day(cut) for cut in seconds]


def _end_of_day(second: int) -> int:
    return (second // _SECONDS_PER_DAY + 1) * _SECONDS_PER_DAY - 1


def _when(time: pd.Timestamp) -> str:
    return str(time).removesuffix(" 00:00:00")


def _spread(times: NDArray[np.int64], count: int, phase: float) -> list[int]:
    places = ((np.arange(count) + phase) / count * len(times)).astype(int)
    return [int(time) for time in np.unique(times[places])] if len(times) else []


class _IndicatorCheck:
    """Calls the Python indicators on each symbol's bars, whole and cut short."""

    def __init__(self, rerun: Rerun, cuts: Cuts) -> None:
        merged = _indicators.merge(rerun.data._indicators, rerun.strategy.indicators)
        self._options = rerun.options()
        self._selection = rerun.data._select_files()
        self._functions = _indicators.split(merged)[1]
        self._prepare = rerun.data._frame_preparer(merged, self._options)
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
        whole = self._outputs(symbol, bars)
        self.names |= dict.fromkeys(whole)
        for rows in self._lengths(lane, seconds_of(bars.index)):
            try:
                short = self._outputs(symbol, bars.iloc[:rows])
            except Exception as error:
                self._failures.append(f"For {symbol}, on {rows} bars: {error!r}")
                continue
            self.compared += 1
            for name, row in _differences(whole, short):
                if any(_differences(whole, self._outputs(symbol, bars))):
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
            days = times[:-1] // _SECONDS_PER_DAY
            first, last = (t // _SECONDS_PER_DAY for t in (self._options.start, self._options.end))
            count = max(cuts, _LEAST_CUTS_IN_ALL // len(self._selection.symbols))
            # Each symbol has its own dates, so that together they cover many.
            phase = (0.5 + lane * _GOLDEN_RATIO) % 1
            cuts = _spread(times[:-1][(days >= first) & (days <= last)], count, phase)
        lengths = np.unique(np.searchsorted(times, cuts, side="right"))
        return [int(rows) for rows in lengths if 0 < rows < len(times)]

    def _outputs(self, symbol: str, bars: pd.DataFrame) -> Outputs:
        outputs: Outputs = {}
        for name, function in self._functions.items():
            outputs |= self._stage._call(name, function, bars.assign(**outputs), symbol)
        return outputs


def _differences(whole: Outputs, short: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    """Each output that differs, with its first such row."""
    for name, values in whole.items():
        if name not in short:
            continue
        later, earlier = values[: len(short[name])], short[name]
        sizes = np.abs(later[np.isfinite(later)])
        typical = float(np.median(sizes)) if sizes.size else 0.0
        same = np.isclose(earlier, later, _ROUNDING, _ROUNDING * typical, equal_nan=True)
        if not same.all():
            yield name, int(same.argmin())


def _first_leaking_order(
    rerun: Rerun, cuts: Cuts, show: Show | None
) -> tuple[Leak | None, list[int]]:
    # The indicators have passed, so one set of their values serves every cut.
    selection = rerun.select(show)

    def orders(end: int | None, hidden_after: int | None) -> pd.DataFrame:
        options = rerun.options()
        options.end = options.end if end is None else end
        with cut_off(hidden_after):
            account = rerun.play(selection, options, show)
        nonlocal sessions
        sessions = account.results()["date"] if end is None else sessions
        placed = _records.read_table(account, "orders", selection.symbols)
        return placed[["date", "symbol", "side", "shares"]]

    sessions = np.empty(0, np.int64)
    whole = orders(None, None)
    chosen = _order_cuts(cuts, seconds_of(pd.Index(whole["date"])), sessions)
    for cut in chosen:
        short = orders(cut, cut)
        if short.equals(whole[whole["date"] <= to_timestamp(cut)]):
            continue
        # Ex-dates restate open orders afterwards, so only a run that ends with it can tell.
        informed = orders(cut, None)
        if short.equals(informed):
            continue
        if not informed.equals(orders(cut, None)):
            raise Error(
                "Two runs on the same data place different orders, so they cannot be checked. "
                "Seed the strategy's random numbers, and keep its state on self."
            )
        return _order_leak(informed, short, cut), chosen
    return None, chosen


def _order_cuts(cuts: Cuts, placed: NDArray[np.int64], sessions: NDArray[np.int64]) -> list[int]:
    last_day = sessions[-1] // _SECONDS_PER_DAY
    if not isinstance(cuts, int):
        inside = [cut for cut in cuts if sessions[0] <= cut <= _end_of_day(sessions[-1])]
        if not inside:
            raise Error(
                "No cut lies within the run. Give dates between its first bar and its last."
            )
        return inside
    # A peek at tomorrow shows only in a decision that is made on the day of the cut.
    days = np.unique(placed // _SECONDS_PER_DAY)
    days = days[days < last_day]
    days = days if len(days) else np.unique(sessions // _SECONDS_PER_DAY)
    return [_end_of_day(day * _SECONDS_PER_DAY) for day in _spread(days, cuts, 0.5)]


def _order_leak(informed: pd.DataFrame, short: pd.DataFrame, cut: int) -> Leak:
    pairs = zip_longest(*(frame.itertuples(index=False) for frame in (informed, short)))
    differing = next(pair for pair in pairs if pair[0] != pair[1])
    first = min((order for order in differing if order is not None), key=lambda order: order.date)

    def placed_in(frame: pd.DataFrame) -> str:
        own = frame[(frame["date"] == first.date) & (frame["symbol"] == first.symbol)]
        texts = [f"{row.side} {row.shares!s} (order {row.Index!s})" for row in own.itertuples()]
        return " and ".join(texts) or "none"

    time = to_timestamp(cut)
    time = time.normalize() if cut == _end_of_day(cut) else time
    return Leak(
        "order", None, first.symbol, first.date, time, placed_in(informed), placed_in(short)
    )
