"""Runs trials in this process. Threads, workers and executors all come here."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from liushui._backtest.backtest import AnyStrategy, Backtest
from liushui._base.arguments import DateLike, action_options, real_number
from liushui._base.errors import Error, MemoryLimitError
from liushui._base.native import core
from liushui._data.data import Data, Selection
from liushui._expr.indicators import IndicatorsLike, as_mapping, merge, split
from liushui._scope import handover, scope
from liushui._scope.cutoff import cut_off, end_of_day, last_second
from liushui._scope.recording import OWN, Input, Kind, Recording, paused
from liushui._sweep.execution.native import run_native_trials
from liushui._sweep.outcome import Callback, Outcome, failure
from liushui._sweep.resume.sources import symbols_named
from liushui._sweep.resume.watching import watch_code
from liushui._sweep.shipping.pickling import Parcel, unpack
from liushui._trading.native_strategies import NativeStrategy, Signals
from liushui._trading.rules import Rules

Remembered: TypeAlias = dict[tuple[str, str], str]
"""The state of each input, by its kind and name."""


@dataclass(frozen=True)
class Setting:
    """What all the trials of a sweep share."""

    data: Data
    rules: Rules | None
    cash: float | None
    start_date: DateLike
    end_date: DateLike
    memory_limit: int
    threads: int
    partition_rows: int | None
    hides_future: bool = False
    """Whether Python indicators, and a strategy's own actions, get no bar after `end_date`."""

    def options(self) -> core.Options:
        return action_options(
            self.start_date, self.end_date, self.memory_limit, self.threads, self.partition_rows
        )

    def cut_off(self) -> AbstractContextManager[None]:
        return cut_off(end_of_day(self.options().end) if self.hides_future else last_second())

    def for_one_of(self, slots: int) -> "Setting":
        return dataclasses.replace(self, threads=1, memory_limit=max(self.memory_limit // slots, 1))


def shares_data(data: Data, indicators: IndicatorsLike) -> bool:
    """Whether a strategy's own indicators leave the work done in Python as it is."""
    own = as_mapping(indicators)
    if not own:
        return True
    if data._verbatim:
        return False
    # Compared as wholes, because whether a tuple runs in Python depends on what follows it.
    before = split(data._indicators)[1].keys()
    after = split(merge(data._indicators, own))[1].keys()
    return before == after and after.isdisjoint(own)


class Runner:
    """`remembered` is what imported modules have read so far, and may hand to any later trial."""

    def __init__(
        self, setting: Setting, remembered: Remembered | None = None, *, owns_process: bool = False
    ) -> None:
        self._setting = setting
        self._data = setting.data
        self._remembered = {} if remembered is None else remembered
        self._owns_process = owns_process
        self._shared = Recording(self._data, watches_code=_runs_python(self._data))
        """Of the selection that trials share."""

    def idle_account(self) -> core.Account:
        """A run that never trades. It finds the sessions, and what would fail in every trial."""
        rules, options = self._native_terms()
        dataset = self._data._select_files().dataset
        return core.run_native(dataset, _idle()._native({}), rules, options, None)

    def run_parcels(self, parcels: list[Parcel]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        native: dict[int, NativeStrategy] = {}
        for index, parcel in enumerate(parcels):
            recording = Recording(self._data, watches_code=True)
            try:
                with self._watching(recording):
                    strategy = unpack(parcel)
                    if is_native(self._data, strategy):
                        native[index] = strategy
                        continue
                    outcome = self._run_alone(strategy)
            except (Exception, SystemExit) as error:
                outcome = failure(error)
            outcomes[index] = self._with_inputs(outcome, recording.inputs(), recording.written)
        try:
            self.run_native(native, outcomes.__setitem__)
        except MemoryLimitError as error:
            outcomes |= dict.fromkeys(native, failure(error))  # they may be sent again, with more
        return [outcomes[index] for index in range(len(parcels))]

    def run_native(self, strategies: Mapping[int, NativeStrategy], callback: Callback) -> None:
        built: dict[int, core.Strategy] = {}
        named: dict[int, set[str]] = {}
        for index, strategy in strategies.items():
            try:
                expressions = self._expressions(strategy.indicators)
                built[index] = strategy._native(expressions)
                named[index] = symbols_named([*expressions.values(), *vars(strategy).values()])
            except Exception as error:
                callback(index, self._with_inputs(failure(error), frozenset()))
        if not built:
            return
        indexes, named_by_any = list(built), set().union(*named.values())
        bt = Backtest(self._data, _idle(), self._setting.rules)
        cautions = bt._cautions(bt.rules)
        recording = Recording(self._data, watches_code=False)

        def finish(place: int, outcome: Outcome) -> None:
            if not outcome.error:
                outcome.warnings.extend(cautions)
            # They are planned together, so each is spared the symbols that only others name.
            others = {f"{OWN} {symbol}" for symbol in named_by_any - named[indexes[place]]}
            inputs = frozenset(each for each in recording.inputs() if each[1] not in others)
            callback(indexes[place], self._with_inputs(outcome, inputs))

        selection, terms = self._selection(), self._native_terms()
        with scope.nested(recording=recording):
            run_native_trials(selection, list(built.values()), *terms, finish)

    @contextmanager
    def _watching(self, recording: Recording) -> Iterator[None]:
        """Cuts the data off and records what is read, on whichever thread the work goes on."""
        if recording.watches_code:
            watch_code()
        extent = handover.for_whole_process if self._owns_process else nullcontext
        try:
            with self._setting.cut_off(), scope.nested(recording=recording), extent():
                yield
        finally:
            self._remembered |= {name: recording.states[name] for name in list(recording.lasting)}

    def _with_inputs(
        self, outcome: Outcome, inputs: frozenset[Input], written: Iterable[str] = ()
    ) -> Outcome:
        inputs |= self._shared.inputs()
        read = {each[:2] for each in inputs}
        # It may or may not have used these. As probes, they only keep it from being reused.
        inputs |= {
            (str(Kind.PROBE if kind == Kind.FILE else kind), name, state)
            for (kind, name), state in self._remembered.copy().items()
            if (kind, name) not in read
        }
        written = frozenset({*written, *self._shared.written})
        if not inputs and not written:
            return outcome
        return dataclasses.replace(outcome, inputs=inputs, written=written)

    def _run_alone(self, strategy: AnyStrategy) -> Outcome:
        """As `Backtest.run`, without a progress bar, a manifest or frames."""
        bt = Backtest(self._data, strategy, self._setting.rules)
        with paused():
            rules, options = self._terms(bt)
        account = bt._play(self._select(strategy.indicators, options), rules, options, None)
        return Outcome(
            dict(account.metrics()),
            account.digest,
            account.warnings() + bt._cautions(bt.rules),
            account.results()["total"],
        )

    def _select(self, own: IndicatorsLike, options: core.Options) -> Selection:
        """Where it can, it spares running the data's Python indicators again."""
        if shares_data(self._data, own):
            shared = self._selection()
            if as_mapping(own).keys().isdisjoint(shared.computed):
                return dataclasses.replace(shared, expressions=self._expressions(own))
        return self._data._select(own, options, None)

    def _expressions(self, own: IndicatorsLike) -> dict[str, str]:
        shared = self._selection()
        if not as_mapping(own):
            return shared.expressions
        return split(merge(self._data._indicators, own))[0]

    def _selection(self) -> Selection:
        if isinstance(self._selected, Exception):
            raise self._selected.with_traceback(None)
        return self._selected

    @cached_property
    def _selected(self) -> Selection | Exception:
        """A failure is kept too: it may take long to come, and would come for every trial."""
        try:
            with self._watching(self._shared):
                return self._data._select(None, self._setting.options(), None)
        except Error as error:
            return error
        except Exception as error:
            return Error(failure(error).error)

    def _native_terms(self) -> tuple[core.Rules, core.Options]:
        return self._terms(Backtest(self._data, _idle(), self._setting.rules))

    def _terms(self, bt: Backtest) -> tuple[core.Rules, core.Options]:
        """What the sweep leaves open, a strategy's own Broker decides."""
        cash, options = self._setting.cash, self._setting.options()
        options.cash = real_number("cash", bt._own_broker()._initial_cash if cash is None else cash)
        return bt.rules._native(self._data._sessions()), options


def is_native(data: Data, strategy: AnyStrategy) -> bool:
    """Whether it runs wholly in the engine, on what the other trials read."""
    return (
        isinstance(strategy, NativeStrategy)
        and "broker" not in vars(strategy)
        and shares_data(data, strategy.indicators)
    )


def _runs_python(data: Data) -> bool:
    if data._verbatim:
        return not all(isinstance(spec, str) for spec in data._indicators.values())
    return bool(split(data._indicators)[1])


def _idle() -> Signals:
    return Signals("close != close", "close != close", amount=1)
