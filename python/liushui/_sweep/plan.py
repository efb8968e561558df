"""Makes every trial's strategy before any is run, so that mistakes show at once."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from liushui._base.errors import Error
from liushui._data.spec import DataSpec
from liushui._expr.indicators import as_mapping, split
from liushui._sweep.execution.dispatch import Trial
from liushui._sweep.execution.runner import is_native
from liushui._sweep.grid import Parameters
from liushui._sweep.outcome import TrialOutcome, failure
from liushui._sweep.resume.fingerprint import Fingerprint
from liushui._sweep.resume.libraries import opaque_among
from liushui._sweep.shipping.inventory import symbols_named
from liushui._sweep.shipping.pickling import Pickled, Pickler
from liushui._trading.native_strategies import NativeStrategy
from liushui._trading.strategy import Strategy


@dataclass(frozen=True)
class Planner:
    data: DataSpec
    make: Callable[..., Any]
    pickler: Pickler
    code: Fingerprint | None
    """The fingerprint of `make`, if the sweep can be resumed."""
    ships_all: bool

    def plan(self, sets: list[Parameters]) -> list[Trial]:
        trials = [self._trial(parameters) for parameters in sets]
        errors = [trial.work.error for trial in trials if isinstance(trial.work, TrialOutcome)]
        # A `make` that takes **parameters hides their names until it is called.
        if len(errors) == len(trials) and all("unexpected keyword arg" in e for e in errors):
            raise Error(f"Unknown parameter in the grid. {errors[0]}")
        return trials

    def _trial(self, parameters: Parameters) -> Trial:
        point = Fingerprint(tuple(sorted(parameters.items()))).text
        try:
            strategy = self.make(**parameters)
            # Malformed indicators are this trial's error, and not the sweep's.
            split(as_mapping(getattr(strategy, "indicators", None)))
        except (Exception, SystemExit) as error:
            return Trial(parameters, point, "", failure(error))
        if not isinstance(strategy, Strategy | NativeStrategy):
            raise Error(
                f"make returned {strategy!r} for {describe(parameters)}, not a strategy. To leave "
                "combinations out, give the grid as a list of dicts."
            )
        # Copied or pickled now, since the next call of `make` may change what this one shares.
        work: NativeStrategy | Pickled
        native = is_native(self.data, strategy)
        if native and not self.ships_all and isinstance(strategy, NativeStrategy):
            work = strategy = copy.copy(strategy)
            work.indicators = as_mapping(strategy.indicators)
        else:
            work = self.pickler.dumps(strategy, f"The strategy for {describe(parameters)}")
        indicators = as_mapping(strategy.indicators)
        if self.ships_all:
            rules = vars(strategy).values() if isinstance(strategy, NativeStrategy) else ()
            self.pickler.inventory.symbols |= symbols_named([*indicators.values(), *rules])
        if self.code is None:
            return Trial(parameters, point, "", work, native)
        key = Fingerprint((type(strategy), vars(strategy) | {"indicators": indicators}), self.code)
        opaque = frozenset(() if native else opaque_among(key.modules))
        return Trial(parameters, point, key.text, work, native, opaque)


def describe(parameters: Parameters) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in parameters.items()) or "no parameters"
