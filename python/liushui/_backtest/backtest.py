"""`Backtest`: runs a strategy over data."""

from typing import Any, ClassVar, Self

from liushui._backtest.run import AnyStrategy, RunSpec, explain, play_and_record
from liushui._backtest.snapshot import Snapshot, take_snapshot
from liushui._base.arguments import DEFAULT_MEMORY_LIMIT, DateLike
from liushui._base.explain import explain_run
from liushui._data.data import Data, spec_of
from liushui._results.result import Result, has_run, set_record
from liushui._trading.rules import Rules
from liushui._trading.strategy import refuse_if_running


class Backtest(Result):
    """Streams bars through a strategy, and then holds the results.

    Args:
        data: The bars.
        strategy: An instance of a `Strategy` subclass, a `Rotation` or a `Signals`.
        rules: How orders become fills, by default `Rules()`.

    Example:
        >>> strategy = ls.Rotation("close / delay(close, 20)", top=5, every="week")
        >>> bt = ls.Backtest(ls.Data(datadir="datadir"), strategy).run(cash=1_000_000)
        >>> list(bt.results.columns), len(bt.results)
        (['cash', 'value', 'total'], 120)
    """

    _spec_type: ClassVar[type[RunSpec]] = RunSpec
    _snapshot: Snapshot | None = None

    def __init_subclass__(cls, spec_type: type[RunSpec] | None = None, **more: Any) -> None:
        super().__init_subclass__(**more)
        cls._spec_type = spec_type or cls._spec_type

    def __init__(self, data: Data, strategy: AnyStrategy, rules: Rules | None = None) -> None:
        RunSpec(spec_of(data), strategy, rules)  # refuses arguments of the wrong type
        self.data = data
        self.strategy = strategy
        self._rules = rules

    @property
    def rules(self) -> Rules:
        """The rules that were given, or else the defaults at the rates of the strategy's broker."""
        return RunSpec(spec_of(self.data), self.strategy, self._rules).chosen_rules()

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
        """Run the strategy, and return this object. The last three arguments change no result.

        Args:
            cash: The initial yuan. By default the strategy's own, or else 100,000.
            start_date, end_date: The first and last date. Indicators read earlier bars too.
            benchmark: A symbol, a path, or a Series of levels.
            memory_limit: The most that the engine may take, in bytes or as "2GB".
            threads: By default one for each core.
            partition_rows: The timestamps that are read at once, by default set by `memory_limit`.
        """
        refuse_if_running(self.strategy)
        set_record(self, None)
        spec = self._spec(cash, start_date, end_date, memory_limit, threads, partition_rows)
        self._snapshot = take_snapshot(spec, self.data)
        set_record(self, play_and_record(spec, benchmark))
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
        """The plan, as text. After a run: that run's plan, and its times.

        Args:
            start_date, end_date, memory_limit, threads, partition_rows: As in `run`.
        """
        if has_run(self):
            return explain_run(self.stats)
        limits = memory_limit, threads, partition_rows
        return explain(self._spec(None, start_date, end_date, *limits))

    def _spec(self, *arguments: Any, **named: Any) -> RunSpec:
        return self._spec_type(spec_of(self.data), self.strategy, self.rules, *arguments, **named)
