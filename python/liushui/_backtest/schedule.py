"""One account that several strategies manage in turn."""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from liushui._backtest.backtest import AnyStrategy, Backtest, to_engine
from liushui._base.arguments import DateLike, to_seconds
from liushui._base.clock import DAY
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._base.progress import Show
from liushui._data.data import Data, Selection
from liushui._expr.indicators import Indicator, as_mapping, merge, split
from liushui._expr.python_indicators import CallableStage
from liushui._results import manifest
from liushui._results.result import Result
from liushui._trading.rules import Rules
from liushui._trading.strategy import refuse_if_running


def run_in_turn(
    data: Data,
    terms: Sequence[tuple[DateLike, AnyStrategy]],
    rules: Rules | None = None,
    *,
    name: str = "Succession",
    hides_future: bool = False,
    **run_options: Any,
) -> Result:
    """Each strategy takes over before the first session from its date on.

    The run starts on the first date. An object that has consecutive terms just carries on. With
    `hides_future`, what a strategy computes for itself stops at the bar that it has reached.
    """
    if not terms:
        raise Error("There is no strategy to run.")
    kept = [term for i, term in enumerate(terms) if i == 0 or term[1] is not terms[i - 1][1]]
    for _, strategy in kept:
        Backtest(data, strategy, rules)  # checks the types
        refuse_if_running(strategy)
    succession = _Succession(data, kept, rules, name, hides_future)
    played = succession.run(start_date=kept[0][0], **run_options)
    result = Result()
    result._outcome = played._outcome
    return result


class _Succession(Backtest):
    def __init__(
        self,
        data: Data,
        terms: list[tuple[DateLike, AnyStrategy]],
        rules: Rules | None,
        name: str,
        hides_future: bool,
    ) -> None:
        super().__init__(data, terms[0][1], rules)
        self._terms = terms
        self._name = name
        self._hides_future = hides_future
        self._scopes: list[dict[str, str]] = []

    def _select(self, options: core.Options, show: Show | None) -> Selection:
        bare = copy.copy(self.data)
        bare._indicators = {}
        selection = bare._select(None, options, show)
        stages = _Stages(selection, show)
        self._scopes = [
            stages.scope_of(merge(self.data._indicators, strategy.indicators))
            for _, strategy in self._terms
        ]
        return selection

    def _to_engine(self, selection: Selection, stack: ExitStack) -> core.Strategy:
        terms = []
        for (date, strategy), scope in zip(self._terms, self._scopes, strict=True):
            day = to_seconds("A strategy's first date", date) // DAY
            hidden_from = day * DAY if self._hides_future else None
            scoped = replace(selection, expressions=scope)
            terms.append((day, to_engine(strategy, scoped, stack, hidden_from)))
        return core.Succession(terms)

    def _describe(self, **arguments: object) -> dict[str, Any]:
        terms = [
            {
                "from": manifest.describe(date),
                "strategy": type(strategy).__name__,
                "parameters": manifest.strategy_parameters(strategy),
                "indicators": manifest.describe(as_mapping(strategy.indicators)),
            }
            for date, strategy in self._terms
        ]
        return super()._describe(**arguments) | {
            "strategy": self._name,
            "strategy_parameters": {},
            "indicators": manifest.describe(self.data._indicators),
            "terms": terms,
        }


class _Stages:
    """Runs each distinct set of Python indicators once, and stores its outputs under aliases."""

    def __init__(self, selection: Selection, show: Show | None) -> None:
        self._selection = selection
        self._show = show
        self._store: core.ComputedColumns | None = None
        self._done: list[tuple[list[tuple[str, Any]], dict[str, str]]] = []

    def scope_of(self, indicators: dict[str, Any]) -> dict[str, str]:
        expressions, functions = split(indicators, self._selection.dataset.verbatim)
        if not functions:
            return expressions
        specs = [(name, indicators[name]) for name in functions]
        aliases = next((known for other, known in self._done if other == specs), None)
        if aliases is None:
            aliases = self._run(functions)
            self._done.append((specs, aliases))
        return aliases | expressions

    def _run(self, functions: dict[str, Indicator]) -> dict[str, str]:
        def alias(name: str) -> str:
            return f"_{len(self._done)}_{name.encode().hex()}"  # readable by the parser

        dataset = self._selection.dataset
        self._store = self._store or core.ComputedColumns(dataset)
        stage = CallableStage(dataset, functions, self._store, alias)
        symbols = [core.canonical_symbol(name) for name in self._selection.symbols]
        stage.run(symbols, self._show, None)
        return {name: alias(name) for name in stage.names}
