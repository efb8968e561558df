"""Runs trials in this process. Threads, workers and executors all come here."""

import dataclasses
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

from liushui import _indicators
from liushui._backtest import AnyStrategy, Backtest
from liushui._builtin import NativeStrategy, Signals
from liushui._cutoff import cut_off, end_of_day, last_second
from liushui._data import Data, Selection
from liushui._errors import Error
from liushui._indicators import IndicatorsLike
from liushui._native import core
from liushui._options import DateLike, action_options, real_number
from liushui._rules import Rules
from liushui._sweep.native import run_native_trials
from liushui._sweep.outcome import Callback, Outcome, failure
from liushui._sweep.shipping import Parcel, unpack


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
    own = _indicators.as_mapping(indicators)
    if not own:
        return True
    if data._verbatim:
        return False
    # Compared as wholes, because whether a tuple runs in Python depends on what follows it.
    before = _indicators.split(data._indicators)[1].keys()
    after = _indicators.split(_indicators.merge(data._indicators, own))[1].keys()
    return before == after and after.isdisjoint(own)


class Runner:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._data = setting.data

    def idle_account(self) -> core.Account:
        """A run that never trades. It finds the sessions, and what would fail in every trial."""
        rules, options = self._native_terms()
        dataset = self._data._select_files().dataset
        return core.run_native(dataset, _idle()._native({}), rules, options, None)

    def run_parcels(self, parcels: list[Parcel]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        native: dict[int, NativeStrategy] = {}
        for index, parcel in enumerate(parcels):
            try:
                strategy = unpack(parcel)
                if is_native(self._data, strategy):
                    native[index] = strategy
                else:
                    outcomes[index] = self._run_alone(strategy)
            except (Exception, SystemExit) as error:
                outcomes[index] = failure(error)
        try:
            self.run_native(native, outcomes.__setitem__)
        except Error as error:
            if not failure(error).lacked_memory:
                raise
            outcomes |= dict.fromkeys(native, failure(error))  # they may be sent again, with more
        return [outcomes[index] for index in range(len(parcels))]

    def run_native(self, strategies: Mapping[int, NativeStrategy], callback: Callback) -> None:
        built: dict[int, core.Strategy] = {}
        for index, strategy in strategies.items():
            try:
                built[index] = strategy._native(self._expressions(strategy.indicators))
            except Exception as error:
                callback(index, failure(error))
        if built:
            indexes = list(built)
            bt = Backtest(self._data, _idle(), self._setting.rules)
            cautions = bt._cautions(bt.rules)

            def finish(place: int, outcome: Outcome) -> None:
                if not outcome.error:
                    outcome.warnings.extend(cautions)
                callback(indexes[place], outcome)

            run_native_trials(
                self._selection(), list(built.values()), *self._native_terms(), finish
            )

    def _run_alone(self, strategy: AnyStrategy) -> Outcome:
        """As `Backtest.run`, without a progress bar, a manifest or frames."""
        bt = Backtest(self._data, strategy, self._setting.rules)
        rules, options = self._terms(bt)
        with self._setting.cut_off():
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
            if _indicators.as_mapping(own).keys().isdisjoint(shared.computed):
                return dataclasses.replace(shared, expressions=self._expressions(own))
        return self._data._select(own, options, None)

    def _expressions(self, own: IndicatorsLike) -> dict[str, str]:
        shared = self._selection()
        if not _indicators.as_mapping(own):
            return shared.expressions
        return _indicators.split(_indicators.merge(self._data._indicators, own))[0]

    def _selection(self) -> Selection:
        if isinstance(self._selected, Exception):
            raise self._selected.with_traceback(None)
        return self._selected

    @cached_property
    def _selected(self) -> Selection | Exception:
        """A failure is kept too: it may take long to come, and would come for every trial."""
        try:
            with self._setting.cut_off():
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


def _idle() -> Signals:
    return Signals("close != close", "close != close", amount=1)
