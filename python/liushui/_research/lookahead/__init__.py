"""`check_lookahead`: cutting the data off must change nothing before the cut."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from liushui._backtest.backtest import Backtest
from liushui._backtest.rerun import Rerun
from liushui._base.arguments import DateLike, to_timestamp
from liushui._base.progress import progress
from liushui._data.data import Data
from liushui._research.lookahead.cuts import Leak, read_cuts
from liushui._research.lookahead.indicators import IndicatorCheck
from liushui._research.lookahead.orders import first_leaking_order, uncut_inputs
from liushui._trading.native_strategies import Signals

_UNCUT = "No cut reaches what was made before the run, so these are taken on trust: {}."


@dataclass(frozen=True, repr=False)
class LookaheadCheck:
    """What `check_lookahead` found. It is true if that is no leak."""

    leak: Leak | None
    indicators: list[str]
    """The Python indicators that were compared."""
    indicator_cuts: int
    order_cuts: list[pd.Timestamp]
    warnings: list[str]

    @property
    def passed(self) -> bool:
        """Whether no leak was found."""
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

    A fill at a price that the strategy named, other than the latest, is a leak too.

    Args:
        subject: A backtest, or a `Data`, of which only the indicators are checked.
        cuts: How many dates to cut at, or the dates.
        run_options: As in `audit`.
    """
    is_data = isinstance(subject, Data)
    backtest = Backtest(subject, Signals("0", "0", 1)) if isinstance(subject, Data) else subject
    rerun, chosen = Rerun(backtest, run_options), read_cuts(cuts)
    with progress() as show:
        indicators = IndicatorCheck(rerun, chosen)
        leak = indicators.first_leak(show)
        order_cuts: list[int] = []
        doubts: list[str] = []
        if leak is None and not is_data:
            leak, order_cuts, doubts = first_leaking_order(rerun, chosen, show)
    uncut = [*rerun.spec.data.tables, *uncut_inputs(rerun.spec.strategy)]
    return LookaheadCheck(
        leak,
        list(indicators.names),
        indicators.compared,
        [to_timestamp(cut).normalize() for cut in order_cuts],
        doubts + indicators.cautions() + ([_UNCUT.format(", ".join(uncut))] if uncut else []),
    )
