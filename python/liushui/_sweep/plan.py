"""Makes every trial's strategy before any is run, so that mistakes show at once."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from liushui import _indicators
from liushui._backtest import AnyStrategy
from liushui._builtin import NativeStrategy
from liushui._data import Data
from liushui._errors import Error
from liushui._strategy import Strategy
from liushui._sweep import relocation, sources
from liushui._sweep.fingerprint import Fingerprint
from liushui._sweep.grid import Parameters
from liushui._sweep.outcome import Callback, Outcome, failure
from liushui._sweep.runner import Setting, is_native
from liushui._sweep.shipping import Packer, Parcel


@dataclass(frozen=True)
class Trial:
    parameters: Parameters
    point: str
    """A hash of the parameters."""
    key: str
    """A hash of the strategy that they gave. Empty if nothing is to be resumed."""
    work: NativeStrategy | Parcel | Outcome
    """To run on a thread, to send away, or already failed."""
    is_native: bool = False


@dataclass(frozen=True)
class Errand:
    """What goes with trials that are sent away."""

    setting: Setting
    callback: Callback
    native: set[int]
    title: str
    sessions: int


class Planner:
    def __init__(
        self,
        data: Data,
        make: Callable[..., Any],
        packer: Packer,
        *,
        ships_all: bool,
        resumable: bool,
    ) -> None:
        self.code = Fingerprint(make) if resumable else None
        self._data = data
        self._make = make
        self._ships_all = ships_all
        self._packer = packer
        self._contents_of = cache(partial(sources.symbol_contents, data))
        self._contents_with = cache(partial(_contents_with_codes, data))

    def plan(self, sets: list[Parameters]) -> list[Trial]:
        trials = [self._trial(parameters) for parameters in sets]
        errors = [trial.work.error for trial in trials if isinstance(trial.work, Outcome)]
        # A `make` that takes **parameters hides their names until it is called.
        if len(errors) == len(trials) and all("unexpected keyword arg" in e for e in errors):
            raise Error(f"Unknown parameter in the grid. {errors[0]}")
        return trials

    def _trial(self, parameters: Parameters) -> Trial:
        point = Fingerprint(tuple(sorted(parameters.items()))).text
        try:
            strategy = self._make(**parameters)
            # Malformed indicators are this trial's error, and not the sweep's.
            _indicators.split(_indicators.as_mapping(getattr(strategy, "indicators", None)))
        except (Exception, SystemExit) as error:
            return Trial(parameters, point, "", failure(error))
        if not isinstance(strategy, Strategy | NativeStrategy):
            raise Error(
                f"make returned {strategy!r} for {describe(parameters)}, not a strategy. To leave "
                "combinations out, give the grid as a list of dicts."
            )
        # Copied or pickled now, since the next call of `make` may change what this one shares.
        work: NativeStrategy | Parcel
        native = is_native(self._data, strategy)
        if native and not self._ships_all and isinstance(strategy, NativeStrategy):
            work = strategy = copy.copy(strategy)
            work.indicators = _indicators.as_mapping(strategy.indicators)
        else:
            work = self._packer.pack(strategy, f"The strategy for {describe(parameters)}")
        return Trial(parameters, point, self._key(strategy, work), work, native)

    def _key(self, strategy: AnyStrategy, work: NativeStrategy | Parcel) -> str:
        if self.code is None:
            return ""
        indicators = _indicators.merge(self._data._indicators, strategy.indicators)
        texts = [*_indicators.split(indicators)[0].values()]
        if isinstance(strategy, NativeStrategy):
            texts += map(str, vars(strategy).values())
        outside = [self._contents_of(symbol) for symbol in sources.outside_symbols(texts)]
        if isinstance(strategy, Strategy) and isinstance(work, list):
            # Its code may ask for more as it runs.
            named, codes = self._packer.inventory.symbols_in(work)
            contents = *map(self._contents_of, sorted(named)), self._contents_with(codes)
            outside += filter(None, contents)
        state = vars(strategy) | {"indicators": _indicators.as_mapping(strategy.indicators)}
        return Fingerprint((type(strategy), state, outside), self.code).text


def _contents_with_codes(data: Data, codes: frozenset[str]) -> list[bytes]:
    """Of the symbols beyond the data's own that have one of these codes."""
    if not codes:
        return []
    stored = relocation.outside_files(data, data.symbols, (), codes)
    framed = [file for symbol, file in (data._frame_files or {}).items() if symbol[:6] in codes]
    return sources.contents_of([*map(str, sorted(stored)), *framed])


def describe(parameters: Parameters) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in parameters.items()) or "no parameters"
