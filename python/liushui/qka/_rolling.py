"""The `("qka.NAME", window, ...)` indicators: rolling statistics of `returns`."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from liushui._base.arguments import real_number, whole_number
from liushui._base.errors import Error
from liushui.qka._analysis import deepest_fall

Returns: TypeAlias = "pd.Series[float]"


def _beta(returns: Returns, market: Returns, window: int) -> Returns:
    return returns.rolling(window).cov(market) / market.rolling(window).var()


def _alpha(
    returns: Returns, market: Returns, window: int, rf: float = 0.0, periods: float = 252
) -> Returns:
    premium = market.rolling(window).mean() * periods - rf
    return returns.rolling(window).mean() * periods - (
        rf + _beta(returns, market, window) * premium
    )


def _sharpe(returns: Returns, window: int, rf: float = 0.0, periods: float = 252) -> Returns:
    windows = returns.rolling(window)
    return (windows.mean() * periods - rf) / (windows.std() * math.sqrt(periods))


def _information_ratio(
    returns: Returns, market: Returns, window: int, periods: float = 252
) -> Returns:
    return _sharpe(returns - market, window, 0.0, periods)


def _max_drawdown(returns: Returns, window: int) -> Returns:
    padded = np.concatenate([np.full(window - 1, np.nan), returns.to_numpy()])
    return pd.Series(deepest_fall(sliding_window_view(padded, window)), returns.index)


_FORMULAS: dict[str, Callable[..., Returns]] = {
    "qka.alpha": _alpha,
    "qka.beta": _beta,
    "qka.information_ratio": _information_ratio,
    "qka.max_drawdown": _max_drawdown,
    "qka.sharpe": _sharpe,
}


@dataclass(frozen=True)
class Market:
    """What these indicators read beside one symbol's bars."""

    dates: pd.DatetimeIndex
    """The run's own. In QKA these windows get no warm-up, and a missed day blanks them."""
    returns: "Returns | None"
    risk_free: float | None


def is_rolling(spec: object) -> bool:
    return isinstance(spec, tuple | list) and bool(spec) and str(spec[0]).startswith("qka.")


class Rolling:
    """One such tuple, as a function of a symbol's bars."""

    def __init__(self, name: str, spec: Sequence[Any], market: Market) -> None:
        self.spec = tuple(spec)
        self._dates = market.dates
        if spec[0] not in _FORMULAS:
            raise Error(
                f"Indicator {name!r}: liushui.qka does not support {spec[0]!r}. It has "
                f"{', '.join(_FORMULAS)}."
            )
        self._formula = _FORMULAS[spec[0]]
        self._arguments = _bind(name, spec, market)

    def __call__(self, bars: pd.DataFrame) -> Returns:
        return self._formula(bars["returns"].reindex(self._dates), **self._arguments)


def _bind(name: str, spec: Sequence[Any], market: Market) -> dict[str, Any]:
    parameters = inspect.signature(_FORMULAS[spec[0]]).parameters
    names = [parameter for parameter in parameters if parameter not in ("returns", "market")]
    if not 1 < len(spec) <= 1 + len(names):
        raise Error(f"Indicator {name!r}: {spec[0]} takes {', '.join(names)}, not {spec[1:]!r}.")
    if isinstance(spec[1], str):
        raise Error(
            f"Indicator {name!r}: liushui.qka does not support calendar windows such as "
            f"{spec[1]!r}. Give a number of bars."
        )
    arguments: dict[str, Any] = {
        "window": whole_number(f"The window of indicator {name!r}", spec[1], least=1)
    }
    if "rf" in parameters and market.risk_free is not None:
        arguments["rf"] = market.risk_free
    for parameter, value in zip(names[1:], spec[2:], strict=False):
        arguments[parameter] = real_number(f"{parameter} of indicator {name!r}", value)
    if "market" in parameters:
        if market.returns is None:
            raise Error(f"Indicator {name!r} needs a benchmark. Pass Data(..., benchmark=SYMBOL).")
        arguments["market"] = market.returns.reindex(market.dates)
    return arguments
