"""`Backtest` with QKA's costs, arguments and results."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import pandas as pd

from liushui._backtest import backtest
from liushui._backtest.run import AnyStrategy, RunSpec
from liushui._base.arguments import DEFAULT_MEMORY_LIMIT, DateLike, real_number
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._base.warnings import notice
from liushui._data.data import Data, spec_of
from liushui._data.selection import Selection
from liushui._results.result import has_run, record_of
from liushui._trading import records
from liushui._trading.broker import Broker
from liushui._trading.rules import Rules
from liushui._trading.strategy import broker_of
from liushui.qka import _benchmark
from liushui.qka._rows import Rows
from liushui.qka._spec import QkaSpec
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


class _QkaRunSpec(RunSpec):
    @contextmanager
    def running(self, selection: Selection, rules: core.Rules) -> Iterator[None]:
        if not isinstance(self.strategy, Strategy):
            yield
            return
        rows, market = Rows(), None
        if isinstance(self.data, QkaSpec):
            rows = self.data.rows(self.indicators(), self.options())
            market = self.data.benchmark_returns(rows)
        unstored = Unstored(selection, rows, market)
        with offering(self.strategy, unstored), _showing_rates(self.strategy.broker, rules):
            yield


class Backtest(backtest.Backtest, spec_type=_QkaRunSpec):
    """Runs a strategy with QKA's costs, and shows the results in QKA's shapes.

    Args:
        data, strategy: As in `ls.Backtest`.
        rules: By default `Rules.qka()`, at the rates of `run` or of the strategy's broker.
    """

    risk_free_rate = _DEFAULT_RISK_FREE
    """The yearly rate in the Sharpe ratio and alpha. Set it before the run."""

    _rates: tuple[float | None, ...] = (None, None, None)

    def __init__(self, data: Data, strategy: AnyStrategy, rules: Rules | None = None) -> None:
        super().__init__(data, strategy, rules)
        self._given_rules = rules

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
        """Run the strategy, and return this object.

        Args:
            cash, start_date, end_date, benchmark: As in `ls.Backtest.run`.
            commission_rate, stamp_duty_rate, slippage: By default those of the strategy's broker.
            memory_limit, threads, partition_rows: As in `ls.Backtest.run`.
        """
        if isinstance(cash, str) and benchmark is None:
            cash, benchmark = None, cash  # QKA 1.9's only argument
        self._rates = (commission_rate, stamp_duty_rate, slippage)
        if self._given_rules is not None and any(rate is not None for rate in self._rates):
            raise Error("This backtest has its own rules. Give the rates there, not to run().")
        closes = (
            None if benchmark is None else _benchmark.read_closes(benchmark, spec_of(self.data))
        )
        super().run(
            None if cash is None else real_number("cash", cash),
            start_date,
            end_date,
            closes,
            memory_limit=memory_limit,
            threads=threads,
            partition_rows=partition_rows,
        )
        if closes is not None:
            self._compare_as_qka(closes)
        return self

    @property
    def rules(self) -> Rules:
        """The rules that were given, or else QKA's, with `risk_free_rate`."""
        broker, given = broker_of(self.strategy), zip(_RATES, self._rates, strict=True)
        rates = (getattr(broker, name) if rate is None else rate for name, rate in given)
        rules = self._given_rules or Rules.qka(*rates)
        risk_free = real_number("risk_free_rate", self.risk_free_rate)
        return rules if risk_free == _DEFAULT_RISK_FREE else replace(rules, risk_free=risk_free)

    @property
    def results(self) -> pd.DataFrame | None:  # type: ignore[override]
        """`cash, value, total, positions, trades` after each bar. None before the run."""
        if not has_run(self):
            return None
        record = record_of(self)
        return record.once(
            "qka results",
            lambda: records.to_qka_results(
                record.table("results"), record.table("positions"), self.trade_history
            ),
        )

    @property
    def trades(self) -> pd.DataFrame | None:
        """QKA's other name for `results`."""
        return self.results

    @property
    def trade_history(self) -> list[records.Trade]:
        """The fills as QKA's list of dicts, which is empty before the run."""
        return super().trade_history if has_run(self) else []

    @property
    def metrics(self) -> dict[str, float] | None:  # type: ignore[override]
        """QKA's keys, in its order. None before the run."""
        if not has_run(self):
            return None
        metrics = super().metrics
        return {key: metrics[key] for key in _METRICS if key in metrics}

    @property
    def initial_cash(self) -> float:
        """The cash with which the run began, or will begin by default."""
        return super().metrics["initial_cash"] if has_run(self) else broker_of(self.strategy).cash

    def report(  # type: ignore[override]
        self,
        title: str | None = None,
        output_path: str | os.PathLike[str] | None = None,
        *,
        language: str | None = "zh",
    ) -> str:
        """Write one HTML file, by default in Chinese and under `reports/`. Returns its path.

        Args:
            title, output_path, language: As in `ls.Backtest.report`.
        """
        return str(super().report(title, output_path, language=language))

    def _compare_as_qka(self, closes: "pd.Series[float]") -> None:
        record = record_of(self)
        metrics = record.manifest["metrics"]
        whole = metrics.get("benchmark_return_pct")
        metrics |= _benchmark.compare(record.totals(), closes, self.rules.risk_free)
        if whole is not None and abs(whole - metrics["benchmark_return_pct"]) > _UNSEEN_POINTS:
            record.manifest["warnings"].append(notice("qka_benchmark", f"{whole:+.2f}"))


@contextmanager
def _showing_rates(broker: Broker, rules: core.Rules) -> Iterator[None]:
    """The strategy reads the run's rates from its broker. A later run does not inherit them."""
    before = {name: getattr(broker, name) for name in _RATES}
    slippage = rules.slippage_of(core.Asset.stock)
    share = 0.0 if slippage.is_in_ticks else slippage.size
    vars(broker).update(commission_rate=rules.commission_rate, slippage=share)
    if rules.has_qka_conventions:
        vars(broker).update(stamp_duty_rate=rules.flat_stamp_duty)
    try:
        yield
    finally:
        vars(broker).update(before)
