"""Checks a sweep's arguments and plans its trials once, then runs them over one span or many."""

import copy
import dataclasses
import re
import warnings
from collections.abc import Callable
from typing import Any, Self, cast

import pandas as pd

from liushui import _benchmark
from liushui._backtest import AnyStrategy, Backtest
from liushui._data import Data
from liushui._errors import Error, suggest
from liushui._native import core
from liushui._options import parse_bytes, real_number, to_index, whole_number
from liushui._progress import progress
from liushui._rules import Rules
from liushui._sweep import sources
from liushui._sweep.dispatch import Dispatcher
from liushui._sweep.executors import AnyExecutor
from liushui._sweep.fingerprint import Fingerprint
from liushui._sweep.grid import Parameters, check_arguments, names_in, refuse_clashes
from liushui._sweep.log import Entry, Out, TrialLog, open_log
from liushui._sweep.outcome import Outcome
from liushui._sweep.plan import Planner
from liushui._sweep.result import Sweep, check_score
from liushui._sweep.runner import Runner, Setting
from liushui._sweep.shipping import unpack
from liushui._sweep.table import TEXT_COLUMNS, Tabulator

RUN_OPTIONS = (
    *("cash", "start_date", "end_date", "benchmark"),
    *("memory_limit", "threads", "partition_rows"),
)


class Sweeper:
    def __init__(
        self,
        data: Data,
        make: Callable[..., Any],
        sets: list[Parameters],
        *,
        rules: Rules | None,
        executor: AnyExecutor,
        resumable: bool,
        run_options: dict[str, Any],
    ) -> None:
        check_arguments(make, sets)
        self._dispatcher = Dispatcher(executor)
        self.setting = _setting(data, rules, self._dispatcher, run_options)
        benchmark = run_options.get("benchmark")
        self._levels = None if benchmark is None else _benchmark.read_benchmark(benchmark, data)
        self._stamps = sources.stamps(data)
        try:
            self._whole = self._tabulator(self.setting)
        except Error as error:
            if not _bytes_needed(error):
                raise
            # That figure is for a run that does nothing. A grid's ends tend to need the most.
            refusals = [_refusal(self.setting, make, each) for each in (sets[0], sets[-1])]
            raise max(error, *refusals, key=_bytes_needed) from None
        self._name = getattr(make, "__name__", type(make).__name__)
        self.parameters = names_in(sets)
        refuse_clashes(self.parameters, self._whole.columns)
        planner = Planner(
            data, make, self._dispatcher.packer, ships_all=executor is not None, resumable=resumable
        )
        self._trials = planner.plan(sets)
        self._extra_files = planner.extra_files
        self._identity = {} if planner.code is None else self._identify(planner.code)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._dispatcher.close()

    @property
    def dates(self) -> pd.DatetimeIndex:
        """Of the rows of each trial's results."""
        return self._whole.dates

    def check_score(self, by: object) -> None:
        """Refuses, before any trial runs, what could not rank them."""
        check_score(by, [*self.parameters, *self._whole.columns])
        if isinstance(by, str) and (by in TEXT_COLUMNS or not self._are_numbers(by)):
            raise Error(f"by is {by!r}, but that column does not hold numbers. Name a metric.")

    def _are_numbers(self, parameter: str) -> bool:
        values = [trial.parameters.get(parameter) for trial in self._trials]
        try:
            pd.Series(values, dtype=object).astype(float)
        except (TypeError, ValueError):
            return False
        return True

    def strategy(self, trial: int) -> AnyStrategy:
        """A new copy of the one that a finished trial ran."""
        work = self._trials[trial].work
        return cast(AnyStrategy, unpack(work) if isinstance(work, list) else copy.copy(work))

    def run(self, out: Out | None, window: str = "", **changes: Any) -> Sweep:
        """`changes` are to the setting."""
        setting = dataclasses.replace(self.setting, **changes)
        tabulator = self._tabulator(setting) if changes else self._whole
        context = {} if out is None else self._identity | _identify_span(setting)
        with open_log(out) as log:
            notes = _changes_since(log.entries, context, out)
            for note in notes:
                warnings.warn(note, stacklevel=4)
            try:
                entries = self._run_the_rest(setting, log, context, window, len(tabulator.dates))
            finally:
                self._refuse_changed_data(log)
        sets = [trial.parameters for trial in self._trials]
        table, assumed = tabulator.tabulate(sets, entries, log)
        notes += [*self._dispatcher.warnings, *assumed]
        return Sweep(table, sets, entries, log, tabulator, notes)

    def _run_the_rest(
        self, setting: Setting, log: TrialLog, context: dict[str, str], window: str, sessions: int
    ) -> list[Entry]:
        finished = {
            (entry.point, entry.key): entry
            for entry in log.entries
            if entry.context == context and not entry.error
        }
        entries = {
            index: finished[trial.point, trial.key]
            for index, trial in enumerate(self._trials)
            if (trial.point, trial.key) in finished
        }
        rest = {index: trial for index, trial in enumerate(self._trials) if index not in entries}
        with progress() as show:

            def record(index: int, outcome: Outcome) -> None:
                entries[index] = log.add(context, rest[index].point, rest[index].key, outcome)
                if show is not None:
                    show(window or "trials", len(entries), len(self._trials))

            title = f"liushui sweep of {self._name}" + f", {window}" * bool(window)
            self._dispatcher.run(setting, rest, record, title=title, sessions=sessions)
        return [entries[index] for index in range(len(self._trials))]

    def _refuse_changed_data(self, log: TrialLog) -> None:
        try:
            is_same = sources.stamps(self.setting.data) == self._stamps
        except Error:
            is_same = False
        if not (is_same and self._extra_files.are_unchanged()):
            log.take_back()
            raise Error(
                "The data's files changed during the sweep, so its trials differ. Run again."
            )

    def _tabulator(self, setting: Setting) -> Tabulator:
        account = Runner(setting).idle_account()
        dates = to_index(account.results()["date"])
        return Tabulator(
            dates,
            account.periods_per_year,
            list(dict(account.metrics())),
            self._levels,
            (setting.rules or Rules()).risk_free,
        )

    def _identify(self, code: Fingerprint) -> dict[str, str]:
        rules = self.setting.rules
        return {
            "data": Fingerprint(self.setting.data).text,
            "code": code.text,
            "rules": Fingerprint(None if rules is None else rules._describe()).text,
            "version of liushui": core.version(),
        }


def _setting(
    data: Data, rules: Rules | None, dispatcher: Dispatcher, options: dict[str, Any]
) -> Setting:
    for name in options:
        if name not in RUN_OPTIONS:
            raise Error(
                f"Unknown option {name!r}.{suggest(name, RUN_OPTIONS)} "
                f"Those of a run are: {', '.join(RUN_OPTIONS)}."
            )
    if not isinstance(data, Data):
        raise Error(f"data is a {type(data).__name__}. Pass a Data, or Data.from_frame(table).")
    cash, threads = options.get("cash"), options.get("threads")
    return Setting(
        data,
        rules,
        None if cash is None else real_number("cash", cash),
        options.get("start_date"),
        options.get("end_date"),
        parse_bytes(options.get("memory_limit", dispatcher.default_memory_limit)),
        dispatcher.default_threads
        if threads is None
        else whole_number("threads", threads, least=1),
        options.get("partition_rows"),
    )


def _refusal(setting: Setting, make: Callable[..., Any], parameters: Parameters) -> Exception:
    """What planning this trial alone raises."""
    try:
        Backtest(setting.data, make(**parameters), setting.rules).explain(
            setting.start_date,
            setting.end_date,
            memory_limit=setting.memory_limit,
            partition_rows=setting.partition_rows,
        )
    except Exception as error:
        return error
    return Exception()


def _bytes_needed(error: Exception) -> int:
    """0 unless it refuses a memory limit."""
    figure = re.match(r"memory_limit=.* needs (\S+B)", str(error))
    return parse_bytes(figure[1]) if figure else 0


def _identify_span(setting: Setting) -> dict[str, str]:
    options = setting.options()
    dates = f"{options.start} {options.end}" + " cut" * setting.hides_future
    return {"dates": dates, "cash": repr(setting.cash)}


def _changes_since(entries: list[Entry], context: dict[str, str], out: Out | None) -> list[str]:
    finished = [entry for entry in entries if not entry.error]
    if not finished or any(entry.context == context for entry in finished):
        return []
    changed = [part for part in context if finished[-1].context.get(part) != context[part]]
    return [
        f"The {' and the '.join(changed)} changed since the trials in {out} were made, so none of "
        "them is reused. They still count as trials made."
    ]
