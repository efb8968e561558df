"""The stage by symbol: runs Python indicators on each symbol's bars and stores their outputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from liushui._errors import Error
from liushui._indicators import BARE, Indicator
from liushui._native import core
from liushui._options import seconds_of, to_index
from liushui._progress import Show

Values: TypeAlias = NDArray[np.float64]
Prepare: TypeAlias = Callable[[pd.DataFrame], pd.DataFrame]

_PROBE_SCALES = (2.0**20, 2.0**-20)
_PROBE_UNITS = (0, 1, -1, 2, -2, 3, -3, 4, -4)


class CallableStage:
    """Runs the indicators in order; each sees the columns of those before it."""

    def __init__(self, dataset: core.Dataset, indicators: Mapping[str, Indicator]) -> None:
        self.names: dict[str, None] = {}
        self.conditions: set[str] = set()
        self._dataset = dataset
        self._indicators = indicators
        self._units: dict[str, int] = {}
        self._unchanged: set[str] = set()
        """The stored columns that the current symbol's indicators handed back as they were."""
        self._store = core.ComputedColumns(dataset)

    def run(self, symbols: Sequence[str], show: Show | None, prepare: Prepare | None) -> None:
        """`prepare` may drop rows of each frame, and add columns, which are then stored too."""
        rulebook = core.Rulebook()

        def run_one(place: int) -> set[str]:
            if show is not None:
                show("indicators", place, len(symbols))
            self._unchanged = set()
            stored = core.SymbolFrame(self._dataset, place, rulebook)
            self._run_symbol(symbols[place], stored, prepare)
            return self._unchanged

        for place, unchanged in enumerate([run_one(place) for place in range(len(symbols))]):
            # A column that a later symbol's call changed replaces the stored one for all symbols.
            if not unchanged.isdisjoint(self.names):
                run_one(place)
        self._dataset.set_computed(self._store)

    def _run_symbol(self, symbol: str, stored: core.SymbolFrame, prepare: Prepare | None) -> None:
        names, factor = stored.names, stored.factor()
        self._units |= zip(names, stored.units, strict=True)
        values = stored.values().reshape(len(names), -1).T
        bars = pd.DataFrame(values, index=to_index(stored.times()), columns=names, copy=False)
        outputs: dict[str, Values] = {}
        if prepare is not None:
            whole = bars.index
            bars = prepare(bars)
            factor = factor[whole.get_indexer(bars.index)]
            outputs = {name: bars[name].to_numpy(np.float64) for name in bars.columns[len(names) :]}
        if bars.empty:
            return
        for number, (name, indicator) in enumerate(self._indicators.items(), 1):
            latest = self._call(name, indicator, bars, symbol)
            self._settle_units(name, indicator, bars, latest, symbol)
            outputs |= latest
            if number < len(self._indicators):
                bars = bars.assign(**latest)
        times = seconds_of(bars.index)
        for name, output in outputs.items():
            unit = self._units.get(name, 0)
            self.names[name] = None
            self._store.add(
                name, unit, symbol, times, np.ascontiguousarray(_scaled(output, factor, -unit))
            )

    def _call(
        self, name: str, indicator: Indicator, bars: pd.DataFrame, symbol: str
    ) -> dict[str, Values]:
        try:
            result = indicator(bars.copy())
        except Exception as error:
            error.add_note(f"in indicator {name!r}, for {symbol}")
            raise
        where = f"Indicator {name!r}, for {symbol},"
        if result is None or isinstance(result, Mapping):
            raise Error(
                f"{where} returned {'None' if result is None else 'a dict'}. Return a Series or an "
                "array, or a DataFrame for several indicators."
            )
        if not isinstance(result, pd.DataFrame):
            if name == BARE:
                raise Error(f"{where} must return a DataFrame, whose columns name the indicators.")
            columns = {name: self._to_values(name, result, bars, where)}
        else:
            columns = {
                str(key): self._to_values(str(key), result[key], bars, where) for key in result
            }
        return self._new_columns(columns, bars, where)

    def _new_columns(
        self, columns: dict[str, Values], bars: pd.DataFrame, where: str
    ) -> dict[str, Values]:
        """A callable may return the frame that it was given, with more columns."""
        new = {}
        for name, values in columns.items():
            if name in bars and name not in self.names:
                if np.array_equal(values, bars[name].to_numpy(np.float64), equal_nan=True):
                    self._unchanged.add(name)
                    continue
                if name in ("open", "high", "low", "close", "volume", "amount"):
                    raise Error(
                        f"{where} changes {name!r} or drops some of its rows. Bars are traded as "
                        "they are stored: return new columns only."
                    )
            new[name] = values
        return new

    def _to_values(self, name: str, result: Any, bars: pd.DataFrame, where: str) -> Values:
        if isinstance(result, pd.Series) and not result.index.equals(bars.index):
            if not isinstance(result.index, pd.DatetimeIndex) or not result.index.is_unique:
                raise Error(f"{where} returned a Series that is not indexed by the bars' dates.")
            is_condition = pd.api.types.is_bool_dtype(result)
            result = (result.astype("boolean") if is_condition else result).reindex(bars.index)
        try:
            series = result if isinstance(result, pd.Series) else pd.Series(result, bars.index)
            values = series.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise Error(f"{where} did not return one number for each bar: {error}") from error
        if pd.api.types.infer_dtype(series) == "boolean":
            self.conditions.add(name)
        return values

    def _settle_units(
        self,
        name: str,
        indicator: Indicator,
        bars: pd.DataFrame,
        outputs: dict[str, Values],
        symbol: str,
    ) -> None:
        if indicator.unit is not None:
            self._units |= dict.fromkeys(outputs, indicator.unit)
        unknown = [column for column in outputs if column not in self._units]
        if not unknown or not self._dataset.restates:
            return
        probes = [
            self._call(name, indicator, self._rescaled(bars, scale), symbol)
            for scale in _PROBE_SCALES
        ]
        for column in unknown:
            units = [unit for unit in _PROBE_UNITS if _explains(unit, column, outputs, probes)]
            if not units:
                raise Error(
                    f"Indicator {column!r} neither stays the same nor scales with prices, so it "
                    "cannot be carried over ex-dates. Compare price levels with bars['raw_close'], "
                    "or declare it: ls.indicator(fn, unit=0) for a ratio, unit=1 for a price."
                )
            # An output of only zeros and NaNs fits every unit; a later symbol will tell.
            if len(units) == 1:
                self._units[column] = units[0]

    def _rescaled(self, bars: pd.DataFrame, scale: float) -> pd.DataFrame:
        return bars * [scale ** self._units.get(name, 0) for name in bars.columns]


def _explains(
    unit: int, column: str, outputs: dict[str, Values], probes: list[dict[str, Values]]
) -> bool:
    expected = outputs[column]
    size = np.max(np.abs(expected), initial=0, where=np.isfinite(expected))
    return all(
        column in probe
        and np.allclose(
            probe[column] / scale**unit, expected, rtol=0, atol=1e-7 * size, equal_nan=True
        )
        for scale, probe in zip(_PROBE_SCALES, probes, strict=True)
    )


def _scaled(values: Values, factor: Values, power: int) -> Values:
    """By repeated steps, since the bits of `**` depend on the machine."""
    for _ in range(abs(power)):
        values = values * factor if power > 0 else values / factor
    return values
