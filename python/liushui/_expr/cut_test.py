"""The cut test of a Python indicator: its past must not change when later bars are cut off."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from liushui._base.arguments import time_text
from liushui._expr.unit_probe import Outputs, Values

# Vectorised sums may round otherwise on a shorter array.
_ROUNDING = 1e-9
_TESTED_SYMBOLS = 3
_CUTS = (0.62, 0.87)  # of the bars
_MOST_EVENT_CUTS = 8
MOST_TESTED = 20
"""A symbol whose outputs never change passes its test on to the next, up to so many in all."""


class Leak(NamedTuple):
    symbol: str
    time: int
    """The time of the first value that changed, in seconds."""
    detail: str
    bars: int
    """It is 0, unless only so many of a symbol's first values leak, as in a warm-up."""


def differences(whole: Outputs, short: Mapping[str, Any]) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Each output that differs, with those rows."""
    for name, values in whole.items():
        if name not in short:
            continue
        later, earlier = values[: len(short[name])], short[name]
        sizes = np.abs(later[np.isfinite(later)])
        typical = float(np.median(sizes)) if sizes.size else 0.0
        same = np.isclose(earlier, later, _ROUNDING, _ROUNDING * typical, equal_nan=True)
        if not same.all():
            yield name, np.flatnonzero(~same)


def event_rows(values: Values) -> list[int]:
    """A signal that is mostly one value shows a leak only if the cut falls just where it fires."""
    kinds, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(kinds) < 2 or counts.max() * 4 < len(values):
        return []
    usual = places[:-1] == counts.argmax()
    # Not the last of each, which may be the series' own blank end.
    return [
        int(rows[len(rows) * share // 4])
        for rows, shares in ((np.flatnonzero(~usual), (1, 3)), (np.flatnonzero(usual), (3,)))
        for share in shares
        if len(rows)
    ]


def is_telling(outputs: Outputs) -> bool:
    """Whether each output changes somewhere, without which a cut shows nothing."""
    return all(len(np.unique(values)) > 1 for values in outputs.values())


def tested_places(count: int) -> set[int]:
    """Which of so many symbols every action tests."""
    return set(np.linspace(0, count - 1, _TESTED_SYMBOLS).astype(int).tolist())


def quick_leaks(
    symbol: str, bars: pd.DataFrame, whole: Outputs, call: Callable[[pd.DataFrame], Outputs]
) -> dict[str, Leak]:
    """The leak of each output that has one. `whole` is what `call` gave on all of `bars`."""
    events = dict.fromkeys(row + 1 for values in whole.values() for row in event_rows(values))
    lengths = {*(int(len(bars) * share) for share in _CUTS), *list(events)[:_MOST_EVENT_CUTS]}
    found: dict[str, Leak] = {}
    for length in sorted(lengths - {0}):
        try:
            short = call(bars.iloc[:length])
        except Exception:  # such as a model that needs more bars, which is no sign of a leak
            continue
        for name, rows in differences(whole, short):
            # Some libraries give nothing at all until there are enough bars.
            if np.isnan(short[name]).all():
                continue
            row, reach = rows[0], int(rows[-1]) + 1
            detail = (
                f"{name!r} is {whole[name][row]:.6g}, but {short[name][row]:.6g} without the bars "
                f"after {time_text(bars.index[length - 1])}"
            )
            leak = Leak(
                symbol, bars.index[row].value // 10**9, detail, reach * (reach < length / 2)
            )
            found[name] = worse(found.get(name, leak), leak)
    # Random numbers differ on every call, cut or not. Ending on all the bars also leaves an
    # indicator that keeps state, such as a fitted model, as it was.
    for name, _ in differences(whole, call(bars)):
        found.pop(name, None)
    return found


def worse(first: Leak, second: Leak) -> Leak:
    return max(first, second, key=lambda leak: leak.bars or np.inf)
