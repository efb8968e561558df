"""How a Python indicator's output changes with the share basis: the power of an ex-date's ratio."""

from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from liushui._base.errors import Error

Values: TypeAlias = NDArray[np.float64]
Outputs: TypeAlias = dict[str, Values]

_PROBE_SCALES = (2.0**20, 2.0**-20)
_PROBE_UNITS = (0, 1, -1, 2, -2, 3, -3, 4, -4)


class UnitFinder:
    """Finds the units of one indicator's outputs by calling it on rescaled bars."""

    def __init__(self) -> None:
        self._candidates: dict[str, list[int]] = {}
        self._settled: set[str] = set()

    def units(
        self,
        outputs: Outputs,
        call: Callable[[pd.DataFrame], Outputs],
        bars: pd.DataFrame,
        bar_units: Mapping[str, int],
    ) -> dict[str, int]:
        if unsettled := [column for column in outputs if column not in self._settled]:
            powers = [bar_units.get(name, 0) for name in bars.columns]
            probes = [call(bars * [scale**power for power in powers]) for scale in _PROBE_SCALES]
            for column in unsettled:
                self._narrow(column, outputs[column], probes)
        return {column: self._candidates[column][0] for column in outputs}

    def _narrow(self, column: str, output: Values, probes: list[Outputs]) -> None:
        candidates = self._candidates.get(column, _PROBE_UNITS)
        fitting = [unit for unit in candidates if _explains(unit, column, output, probes)]
        if not fitting:
            raise Error(
                f"Indicator {column!r} neither stays the same nor scales with prices, so it "
                "cannot be carried over ex-dates. Compare price levels with bars['raw_close'], "
                "or declare it: ls.indicator(fn, unit=0) for a ratio, unit=1 for a price."
            )
        self._candidates[column] = fitting
        # A constant output may only show that nothing happened to this symbol.
        known = output[np.isfinite(output)]
        if len(fitting) == 1 and known.size > 0 and known.min() < known.max():
            self._settled.add(column)


def to_days_yuan(values: Values, factor: Values, unit: int) -> Values:
    """Undoes the back-adjustment of an output."""
    if unit == 0 or (factor == 1).all():
        return values
    for _ in range(abs(unit)):  # by steps, since the bits of `**` depend on the machine
        values = values / factor if unit > 0 else values * factor
    # The round trip leaves a traded price a few bits off, which would decide `close >= highest`.
    short = np.round(values, 4)
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(short - values) <= 2e-15 * np.abs(values), short, values)


def _explains(unit: int, column: str, output: Values, probes: list[Outputs]) -> bool:
    size = np.max(np.abs(output), initial=0, where=np.isfinite(output))
    return all(
        column in probe
        and np.allclose(
            probe[column] / scale**unit, output, rtol=0, atol=1e-7 * size, equal_nan=True
        )
        for scale, probe in zip(_PROBE_SCALES, probes, strict=True)
    )
