"""What a finished run shows, whether it has just run or was loaded."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from liushui._base.arguments import seconds_of
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._results.reportable import Reportable
from liushui._trading import records

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from liushui._data.data import Data


@dataclass
class Outcome:
    manifest: dict[str, Any]
    """Everything but the tables, as it is saved."""
    read: Callable[[str], pd.DataFrame]
    """Makes one of the tables, with all of its stored columns."""
    data: "Data | None" = None
    """Where the bars for `candles` are, unless the run was loaded."""
    _made: dict[str, Any] = field(default_factory=dict)

    def table(self, name: str) -> pd.DataFrame:
        frame: pd.DataFrame = self.once(f"{name} table", lambda: self.read(name))
        return frame

    def candles(self) -> pd.DataFrame:
        """The bars of the most traded symbols."""
        from liushui._results.candles import read_candles

        frame: pd.DataFrame = self.once("candles", lambda: read_candles(self))
        return frame

    def first_peak(self) -> float:
        """Where drawdown is counted from: the initial cash, or the first close as in QKA."""
        if self.manifest["rules"]["qka_stamp_duty"] is None:
            return float(self.manifest["metrics"]["initial_cash"])
        return float(self.table("results")["total"].iloc[0])

    def once(self, name: str, make: Callable[[], Any]) -> Any:
        if name not in self._made:
            self._made[name] = make()
        return self._made[name]


class Result(Reportable):
    """Frames are built when they are first asked for."""

    _page_writer = "write_run_page"
    _outcome: Outcome | None = None
    _summarised = False

    @property
    def results(self) -> pd.DataFrame:
        """`cash, value, total` at each session's close. `total` includes dividends receivable."""
        return self._finished().table("results").set_index("date")[["cash", "value", "total"]]

    @property
    def fills(self) -> pd.DataFrame:
        return self._finished().table("fills").drop(columns=["quoted_price", "amount", "cash"])

    @property
    def orders(self) -> pd.DataFrame:
        """Every order, with a `reason` if it was not wholly filled."""
        return self._finished().table("orders").copy()

    @property
    def positions(self) -> pd.DataFrame:
        """The holdings at each session's close."""
        return self._finished().table("positions").drop(columns=["avg_price", "sequence"])

    @property
    def events(self) -> pd.DataFrame:
        """Every change of shares, cash or receivables that is not a fill."""
        return self._finished().table("events").copy()

    @property
    def trade_history(self) -> list[records.Trade]:
        """The fills as QKA's list of dicts."""
        outcome = self._finished()
        trades: list[records.Trade] = outcome.once(
            "trades", lambda: records.to_trades(outcome.table("fills"))
        )
        return trades

    @property
    def metrics(self) -> dict[str, float]:
        return dict(self._finished().manifest["metrics"])

    @property
    def warnings(self) -> list[str]:
        """What the run assumed, each kind once."""
        return list(self._finished().manifest["warnings"])

    @property
    def stats(self) -> dict[str, Any]:
        """Memory, time and cache use."""
        return dict(self._finished().manifest["stats"])

    @property
    def digest(self) -> str:
        """A hash of the fills and the equity."""
        return str(self._finished().manifest["digest"])

    @property
    def drawdowns(self) -> pd.DataFrame:
        """Each fall from a peak, deepest first: `peak, trough, recovery, depth_pct`.

        `peak` is NaT for the initial cash, and `recovery` if the peak was not regained.
        """
        totals = self._totals()
        found = core.drawdowns(np.asarray(totals, np.float64), self._finished().first_peak())
        dates = {
            name: totals.index[found[name]].where(found[name] >= 0)
            for name in ("peak", "trough", "recovery")
        }
        frame = pd.DataFrame(dates | {"depth_pct": found["depth"] * 100})
        return frame.sort_values("depth_pct", kind="stable", ignore_index=True)

    @property
    def monthly_returns(self) -> "pd.Series[float]":
        """As fractions, by calendar month."""
        return self._period_returns(1, "M")

    @property
    def yearly_returns(self) -> "pd.Series[float]":
        """As fractions, by calendar year."""
        return self._period_returns(12, "Y")

    def summary(self) -> dict[str, float]:
        """Print the headline figures and the warnings. Returns `metrics`."""
        from liushui._results.summary import print_summary

        print_summary(self._finished())
        self._summarised = True
        return self.metrics

    def plot(self, *, log: bool = False, language: str | None = None) -> "Figure":
        """The net value against the benchmark, as a Plotly figure."""
        from liushui._report import plot_run

        return plot_run(self._finished(), log, language)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the run to the folder `path`, for `liushui.load`. A run saved there is replaced."""
        from liushui._results.saved import save

        return save(self._finished(), Path(path).expanduser())

    def _repr_html_(self) -> str:
        from liushui._base.html_tables import facts_table
        from liushui._results.summary import summary_html

        if self._outcome is None:
            return facts_table(type(self).__name__, {"Results": "None yet. Call run()."})
        return summary_html(self._outcome)

    def _finished(self) -> Outcome:
        if self._outcome is None:
            raise Error("This backtest has no results yet. Call run() first.")
        return self._outcome

    def _totals(self) -> "pd.Series[float]":
        return self._finished().table("results").set_index("date")["total"]

    def _period_returns(self, months: int, frequency: str) -> "pd.Series[float]":
        totals = self._totals()
        initial = self.metrics["initial_cash"]
        found = core.period_returns(
            seconds_of(totals.index), np.asarray(totals, np.float64), initial, months
        )
        starts = pd.DatetimeIndex(found["day"].astype(np.int64).astype("datetime64[D]"))
        return pd.Series(found["value"], starts.to_period(frequency), name="return")
