"""The cut test of a Python indicator: its past must not change when later bars are cut off."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from liushui._units import Outputs

# Vectorised sums may round otherwise on a shorter array.
_ROUNDING = 1e-9
_TESTED_SYMBOLS = 3
_CUTS = (0.62, 0.87)  # of the bars


class Leak(NamedTuple):
    symbol: str
    time: int
    """Of the first value that changed, in seconds."""
    detail: str


def differences(whole: Outputs, short: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    """Each output that differs, with its first such row."""
    for name, values in whole.items():
        if name not in short:
            continue
        later, earlier = values[: len(short[name])], short[name]
        sizes = np.abs(later[np.isfinite(later)])
        typical = float(np.median(sizes)) if sizes.size else 0.0
        same = np.isclose(earlier, later, _ROUNDING, _ROUNDING * typical, equal_nan=True)
        if not same.all():
            yield name, int(same.argmin())


def tested_places(count: int) -> set[int]:
    """Which of so many symbols every action tests."""
    return set(np.linspace(0, count - 1, _TESTED_SYMBOLS).astype(int).tolist())


def quick_leaks(
    symbol: str, bars: pd.DataFrame, whole: Outputs, call: Callable[[pd.DataFrame], Outputs]
) -> dict[str, Leak]:
    """By output, from two cuts. `whole` is what `call` gave on all of `bars`."""
    found: dict[str, Leak] = {}
    for rows in sorted({int(len(bars) * share) for share in _CUTS} - {0}):
        try:
            short = call(bars.iloc[:rows])
        except Exception:  # such as a model that needs more bars, which is no sign of a leak
            continue
        for name, row in differences(whole, short):
            # Some libraries give nothing at all until there are enough bars.
            if not np.isnan(short[name]).all():
                detail = (
                    f"{name!r} is {whole[name][row]:.6g}, but {short[name][row]:.6g} without the "
                    f"bars after {str(bars.index[rows - 1]).removesuffix(' 00:00:00')}"
                )
                found.setdefault(name, Leak(symbol, bars.index[row].value // 10**9, detail))
    # Random numbers differ on every call, cut or not. Ending on all the bars also leaves an
    # indicator that keeps state, such as a fitted model, as it was.
    for name, _ in differences(whole, call(bars)):
        found.pop(name, None)
    return found
