"""`Analysis`: QKA's statistics of a series of returns."""

import math
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from liushui._base.errors import Error


class AlphaBeta(NamedTuple):
    """A yearly `alpha`, as a fraction, and `beta`."""

    alpha: float
    beta: float


class Analysis:
    """Statistics of returns, as fractions. Series are paired by position, and NaNs dropped."""

    def sharpe_ratio(
        self, returns: ArrayLike, rf: float = 0.0, periods_per_year: float = 252
    ) -> float:
        """Mean over deviation of `returns`, less the yearly rate `rf`, for `periods_per_year`."""
        (values,) = _complete_rows(returns)
        return _yearly_ratio(values, rf, periods_per_year)

    def information_ratio(
        self, returns: ArrayLike, bench_returns: ArrayLike, periods_per_year: float = 252
    ) -> float:
        """The Sharpe ratio of `returns` less `bench_returns`, for `periods_per_year`."""
        values, market = _complete_rows(returns, bench_returns)
        return _yearly_ratio(values - market, 0.0, periods_per_year)

    def alpha_beta(
        self,
        returns: ArrayLike,
        bench_returns: ArrayLike,
        rf: float = 0.0,
        periods_per_year: float = 252,
    ) -> AlphaBeta:
        """Regress `returns` on `bench_returns`, both less the yearly rate `rf`.

        Alpha is the intercept times `periods_per_year`.
        """
        values, market = _complete_rows(returns, bench_returns)
        if _is_flat(market):
            return AlphaBeta(math.nan, math.nan)
        beta = np.cov(values, market)[0, 1] / market.var(ddof=1)
        alpha = (
            values.mean() * periods_per_year - rf - beta * (market.mean() * periods_per_year - rf)
        )
        return AlphaBeta(float(alpha), float(beta))

    def max_drawdown(self, returns: ArrayLike) -> float:
        """The deepest fall that `returns` add up to. As in QKA, the start is not a peak."""
        (values,) = _complete_rows(returns)
        return abs(float(deepest_fall(values))) if len(values) else math.nan

    def zigzag(self, *arguments: object, **options: object) -> NoReturn:
        """Not supported, whatever the `arguments` and `options`."""
        raise Error("liushui.qka does not support Analysis.zigzag. Call it from QKA itself.")


def deepest_fall(returns: NDArray[np.float64]) -> Any:
    """The deepest fall along the last axis, as a fraction at or below zero."""
    levels = np.cumprod(1 + returns, axis=-1)
    return (levels / np.maximum.accumulate(levels, axis=-1) - 1).min(axis=-1)


def _complete_rows(*series: ArrayLike) -> list[NDArray[np.float64]]:
    columns = [np.asarray(values, np.float64) for values in series]
    if len({len(column) for column in columns}) > 1:
        raise ValueError("returns and bench_returns must have the same length.")
    complete = ~np.isnan(columns).any(axis=0)
    return [column[complete] for column in columns]


def _is_flat(values: NDArray[np.float64]) -> bool:
    return len(values) < 2 or bool((values == values[0]).all())


def _yearly_ratio(values: NDArray[np.float64], rf: float, periods: float) -> float:
    if _is_flat(values):
        return math.nan
    return float((values.mean() * periods - rf) / (values.std(ddof=1) * math.sqrt(periods)))
