"""`Backtest`: runs a strategy over data."""

import dataclasses
from contextlib import ExitStack
from functools import partial
from typing import Any, Self, TypeAlias

import pandas as pd

from liushui._backtest.rerun import Start, Wrap, note_start
from liushui._base.arguments import DEFAULT_MEMORY_LIMIT, DateLike, action_options, real_number
from liushui._base.errors import Error
from liushui._base.explain import Explanation, explain_run, run_stats
from liushui._base.native import core
from liushui._base.progress import Show, progress
from liushui._base.warnings import notice
from liushui._data.benchmark import accepted_doubts, compare, read_benchmark
from liushui._data.data import Data, Selection
from liushui._expr.indicators import merge
from liushui._results import manifest
from liushui._results.result import Outcome, Result
from liushui._trading import records
from liushui._trading import strategy as _strategy
from liushui._trading.broker import Broker
from liushui._trading.driver import Driver
from liushui._trading.native_strategies import NativeStrategy
from liushui._trading.rules import Rules
from liushui._trading.strategy import Strategy

AnyStrategy: TypeAlias = Strategy | NativeStrategy

_DEFAULT_CASH = 100_000.0


class Backtest(Result):
    """Streams `data` through `strategy` under `rules`, which default to `Rules()`."""

    _start: Start | None = None
    _wrap: Wrap | None = None
    """Puts another engine strategy around this one, when it is played again."""

    def __init__(
        self, data: Data, strategy: Strategy | NativeStrategy, rules: Rules | None = None
    ) -> None:
        if not isinstance(data, Data):
            raise Error(f"data is a {type(data).__name__}. Pass a Data, or Data.from_frame(table).")
        if not isinstance(strategy, Strategy | NativeStrategy):
            raise Error(f"strategy is {strategy!r}. Pass an instance of a Strategy subclass.")
        if rules is not None and not isinstance(rules, Rules):
            raise Error(f"rules is {rules!r}. Pass a Rules(...), or None for the defaults.")
        self.data = data
        self.strategy = strategy
        self._rules = rules

    @property
    def rules(self) -> Rules:
        return self._default_rules(self._own_broker()) if self._rules is None else self._rules

    def run(
        self,
        cash: float | None = None,
        start_date: DateLike = None,
        end_date: DateLike = None,
        benchmark: Any = None,
        *,
        memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
        threads: int | None = None,
        partition_rows: int | None = None,
    ) -> Self:
        """Run from `start_date` to `end_date`, both included, with 100,000 yuan by default.

        `benchmark` is a symbol, a path, or a Series of levels. `memory_limit`, `threads` and
        `partition_rows` change how the run goes, never its result.
        """
        _strategy.refuse_if_running(self.strategy)
        self._outcome, self._summarised = None, False
        options = action_options(start_date, end_date, memory_limit, threads, partition_rows)
        options.cash = real_number(
            "cash", self._own_broker()._initial_cash if cash is None else cash
        )
        levels = None if benchmark is None else read_benchmark(benchmark, self.data)
        rules = self.rules
        # Described first, because a strategy changes its attributes as it runs.
        parameters = self._describe(
            cash=options.cash, start_date=start_date, end_date=end_date, benchmark=benchmark
        )
        self._start = note_start(
            self,
            cash=options.cash,
            start_date=start_date,
            end_date=end_date,
            memory_limit=memory_limit,
            threads=threads,
            partition_rows=partition_rows,
        )
        with progress() as show:
            selection = self._select(options, show)
            account = self._play(selection, rules._native(self.data._sessions()), options, show)
        outcome = Outcome(
            self._manifest(account, selection, rules, parameters),
            partial(records.read_table, account, symbols=selection.symbols),
            data=self.data,
        )
        if levels is not None:
            dates = outcome.table("results")["date"]
            doubts = accepted_doubts(benchmark, self.data, levels, dates)
            warnings = outcome.manifest["warnings"]
            warnings[:0] = [doubt for doubt in doubts if doubt not in warnings]
            _add_benchmark(outcome, levels, account.periods_per_year)
        self._outcome = outcome
        return self

    def explain(
        self,
        start_date: DateLike = None,
        end_date: DateLike = None,
        *,
        memory_limit: str | int = DEFAULT_MEMORY_LIMIT,
        threads: int | None = None,
        partition_rows: int | None = None,
    ) -> str:
        """The plan for these options, as text. After a run: that run's plan, and its times."""
        if self._outcome is not None:
            return explain_run(self.stats)
        options = action_options(start_date, end_date, memory_limit, threads, partition_rows)
        rules = self.rules._native(self.data._sessions())
        with progress() as show, ExitStack() as stack:
            selection = self._select(options, show)
            strategy = self._to_engine(selection, stack)
            return Explanation(core.explain_backtest(selection.dataset, strategy, rules, options))

    @property
    def _has_run(self) -> bool:
        return self._outcome is not None

    def _own_broker(self) -> Broker:
        broker = vars(self.strategy).get("broker")
        return broker if isinstance(broker, Broker) else Broker(_DEFAULT_CASH)

    def _default_rules(self, broker: Broker) -> Rules:
        rules = Rules(commission_rate=broker.commission_rate, slippage=broker.slippage)
        return rules if broker.commission_rate else dataclasses.replace(rules, min_commission=0)

    def _cautions(self, rules: Rules) -> list[str]:
        """The warnings that follow from the setup alone."""
        cautions: list[str] = []
        if rules.taxes and self._own_broker().stamp_duty_rate != Broker().stamp_duty_rate:
            cautions.append(notice("broker_stamp_duty"))
        if rules._qka_stamp_duty is not None and self.data.period != "1d":
            cautions.append(notice("qka_minutes"))
        return cautions

    def _select(self, options: core.Options, show: Show | None) -> Selection:
        return self.data._select(self.strategy.indicators, options, show)

    def _play(
        self, selection: Selection, rules: core.Rules, options: core.Options, show: Show | None
    ) -> core.Account:
        with ExitStack() as stack:
            strategy = self._to_engine(selection, stack)
            strategy = strategy if self._wrap is None else self._wrap(strategy)
            return core.run_native(selection.dataset, strategy, rules, options, show)

    def _to_engine(self, selection: Selection, stack: ExitStack) -> core.Strategy:
        return to_engine(self.strategy, selection, stack)

    def _describe(self, **arguments: object) -> dict[str, Any]:
        indicators = merge(self.data._indicators, self.strategy.indicators)
        return {
            "strategy": type(self.strategy).__name__,
            "strategy_parameters": manifest.strategy_parameters(self.strategy),
            "indicators": {name: manifest.describe(spec) for name, spec in indicators.items()},
            **manifest.describe(arguments),
        }

    def _manifest(
        self, account: core.Account, selection: Selection, rules: Rules, parameters: dict[str, Any]
    ) -> dict[str, Any]:
        metrics: dict[str, float] = dict(account.metrics())
        for count in ("total_trades", "n_days", "longest_drawdown_days"):
            metrics[count] = int(metrics[count])
        return {
            "library_version": core.version(),
            "digest": account.digest,
            "rules": rules._describe(),
            "parameters": parameters,
            "data": {
                "fingerprint": account.data_fingerprint,
                "source": self.data._source() if self.data._frame_files is None else None,
                "period": self.data.period,
                "adjust": selection.adjust,
                "symbols": selection.symbols,
            },
            "metrics": metrics,
            "warnings": account.warnings() + self._cautions(rules),
            "stats": run_stats(account, selection.indicator_seconds),
        }


def to_engine(
    strategy: AnyStrategy,
    selection: Selection,
    stack: ExitStack,
    hides_future_from: int | None = None,
) -> core.Strategy:
    """The strategy as the engine takes it, for a run that ends before `stack` closes."""
    if isinstance(strategy, NativeStrategy):
        return strategy._native(selection.expressions)
    attach = partial(_strategy.attach, strategy)
    driver = Driver(_strategy.hooks_of(strategy), selection, attach, hides_future_from)
    stack.callback(driver.stop)
    return core.PythonStrategy(driver, selection.expressions)


def _add_benchmark(outcome: Outcome, levels: "pd.Series[float]", periods_per_year: float) -> None:
    results = outcome.table("results")
    aligned, metrics, assumed = compare(
        results.set_index("date")["total"],
        levels,
        outcome.manifest["metrics"]["initial_cash"],
        periods_per_year,
        outcome.manifest["rules"]["risk_free"],
    )
    results["benchmark"] = aligned.to_numpy()
    outcome.manifest["metrics"] |= metrics
    outcome.manifest["warnings"] += assumed
