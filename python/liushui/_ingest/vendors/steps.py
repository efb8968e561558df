"""The steps between a stock's stored daily bars, which show what actions to ask a vendor for."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from liushui._datadir.reference import ex_price
from liushui._ingest.check.subject import Subject

# Buy-backs and rounding put the exchanges' formula up to about 1% from their own figure.
_DISPUTED = 0.02
_TICK = 0.01


@dataclass(frozen=True)
class Steps:
    """One entry for each traded session but the first."""

    days: NDArray[np.int64]
    earlier_days: NDArray[np.int64]
    earlier: NDArray[np.float64]
    """The last close."""
    preclose: NDArray[np.float64]
    by_actions: NDArray[np.float64]
    """The last close after the actions since; NaN if there is none."""

    @property
    def restated(self) -> NDArray[np.bool_]:
        """Whether `preclose` shows an ex-date."""
        return np.abs(self.preclose - self.earlier) > 5e-7 * np.abs(self.earlier)

    @property
    def disputed(self) -> NDArray[np.bool_]:
        """Whether the actions cannot be what `preclose` shows."""
        gap = np.abs(self.by_actions - self.preclose)
        return gap > np.where(self.restated, _DISPUTED * self.preclose + _TICK, 2.5 * _TICK)


def steps_of(subject: Subject) -> Steps:
    days = subject.days[subject.traded]
    close, preclose = (subject[name][subject.traded] for name in ("close", "preclose"))
    actions = subject.security.actions
    rows = np.searchsorted(days, actions[:, 1])
    by_actions = np.full(len(days), np.nan)
    for row in np.unique(rows[(rows > 0) & (rows < len(days))]):
        by_actions[row] = ex_price(close[row - 1], actions[rows == row])
    return Steps(days[1:], days[:-1], close[:-1], preclose[1:], by_actions[1:])
