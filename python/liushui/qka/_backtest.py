"""`Backtest` with QKA's costs, arguments and results."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import pandas as pd

from liushui._backtest import backtest
from liushui._base.arguments import DEFAULT_MEMORY_LIMIT, DateLike, real_number
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._base.progress import Show
from liushui._base.warnings import notice
from liushui._data.data import Selection
from liushui._expr import indicators
from liushui._trading import records
from liushui._trading.broker import Broker
from liushui._trading.rules import Rules
from liushui.qka import _benchmark
from liushui.qka._data import Data
from liushui.qka._rows import Rows
from liushui.qka._strategy import Strategy, offering
from liushui.qka._unstored import Unstored

_RATES = ("commission_rate", "stamp_duty_rate", "slippage")
_METRICS = (
    *("initial_cash", "final_equity", "total_return_pct", "annual_return_pct"),
    *("annual_volatility_pct", "sharpe_ratio", "max_drawdown_pct", "calmar_ratio"),
    *("total_trades", "win_rate_pct", "profit_loss_ratio", "total_commission", "n_days"),
    *("benchmark_return_pct", "alpha_pct", "beta", "benchmark_n_days", "information_ratio"),
)
_DEFAULT_RISK_FREE = 0.03
_UNSEEN_POINTS = 0.005  # percentages are shown to two decimals


class Backtest(backtest.Backtest):
    """`rules` default to `Rules.qka()`, at the rates of `run` or of the strategy's broker."""

    risk_free_rate = _DEFAULT_RISK_FREE
    """Yearly, for the Sharpe ratio and alpha. Set it before the run."""

    _rates: tuple[float | None, ...] = (None, None, None)

    def run(
        self,
        cash: float | str | None = None,
        start_date: DateLike = None,
        end_date: DateLike = None,
        benchmark: Any = None,
        commission_rate: float | None = None,
        stamp_duty_rate: float | None = None,
        slippage: float | None = None,
        *,
        memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
        threads: int | None = None,
        partition_rows: int | None = None,
    ) -> Self:
        """Run from `start_date` to `end_date`, both included, with 100,000 yuan by default."""
        if isinstance(cash, str) and benchmark is None:
            cash, benchmark = None, cash  # QKA 1.9's only argument
        self._rates = (commission_rate, stamp_duty_rate, slippage)
        if self._rules is not None and any(rate is not None for rate in self._rates):
            raise Error("This backtest has its own rules. Give the rates there, not to run().")
        closes = None if benchmark is None else _benchmark.read_closes(benchmark, self.data)
        super().run(
            None if cash is None else real_number("cash", cash),
            start_date,
            end_date,
            closes,
            memory_limit=memory_limit,
            threads=threads,
            partition_rows=partition_rows,
        )
        self._amend_metrics(closes)
        return self

    @property
    def rules(self) -> Rules:
        rules, rate = super().rules, real_number("risk_free_rate", self.risk_free_rate)
        return rules if rate == _DEFAULT_RISK_FREE else dataclasses.replace(rules, risk_free=rate)

    @property
    def results(self) -> pd.DataFrame | None:  # type: ignore[override]
        """`cash, value, total, positions, trades` after each bar. None before the run."""
        outcome = self._outcome
        if outcome is None:
            return None
        frame: pd.DataFrame = outcome.once(
            "qka results",
            lambda: records.to_qka_results(
                outcome.table("results"), outcome.table("positions"), self.trade_history
            ),
        )
        return frame

    @property
    def trades(self) -> pd.DataFrame | None:
        """QKA's other name for `results`."""
        return self.results

    @property
    def trade_history(self) -> list[records.Trade]:
        return [] if self._outcome is None else super().trade_history

    @property
    def metrics(self) -> dict[str, float] | None:  # type: ignore[override]
        """QKA's keys, in its order. None before the run."""
        if self._outcome is None:
            return None
        metrics = super().metrics
        return {key: metrics[key] for key in _METRICS if key in metrics}

    @property
    def initial_cash(self) -> float:
        return self._own_broker().cash if self._outcome is None else super().metrics["initial_cash"]

    def report(  # type: ignore[override]
        self,
        title: str | None = None,
        output_path: str | os.PathLike[str] | None = None,
        *,
        language: str | None = "zh",
    ) -> str:
        """Write one HTML file, by default in Chinese and under `reports/`. Returns its path."""
        return str(super().report(title, output_path, language=language))

    def _default_rules(self, broker: Broker) -> Rules:
        rates = zip(_RATES, self._rates, strict=True)
        return Rules.qka(*(getattr(broker, name) if rate is None else rate for name, rate in rates))

    def _play(
        self, selection: Selection, rules: core.Rules, options: core.Options, show: Show | None
    ) -> core.Account:
        if not isinstance(self.strategy, Strategy):
            return super()._play(selection, rules, options, show)
        unstored = self._unstored(selection, options)
        with offering(self.strategy, unstored), _showing_rates(self.strategy.broker, rules):
            return super()._play(selection, rules, options, show)

    def _unstored(self, selection: Selection, options: core.Options) -> Unstored:
        data = self.data
        if not isinstance(data, Data):
            return Unstored(selection, Rows(), None)
        rows = data._rows(indicators.merge(data._indicators, self.strategy.indicators), options)
        return Unstored(selection, rows, data._benchmark_returns(rows))

    def _amend_metrics(self, closes: "pd.Series[float] | None") -> None:
        metrics = self._finished().manifest["metrics"]
        if closes is not None:
            whole = metrics.get("benchmark_return_pct")
            metrics |= _benchmark.compare(self._totals(), closes, self.rules.risk_free)
            if whole is not None and abs(whole - metrics["benchmark_return_pct"]) > _UNSEEN_POINTS:
                self._finished().manifest["warnings"].append(
                    notice("qka_benchmark", f"{whole:+.2f}")
                )


@contextmanager
def _showing_rates(broker: Broker, rules: core.Rules) -> Iterator[None]:
    """The strategy reads the run's rates from its broker. A later run does not inherit them."""
    own = {name: getattr(broker, name) for name in _RATES}
    slippage = rules.slippage_of(core.Asset.stock)
    share = 0.0 if slippage.is_in_ticks else slippage.size
    vars(broker).update(commission_rate=rules.commission_rate, slippage=share)
    if rules.like_qka:
        vars(broker).update(stamp_duty_rate=rules.qka_stamp_duty)
    try:
        yield
    finally:
        vars(broker).update(own)
