"""Strategies that run wholly in the engine."""

from dataclasses import dataclass
from typing import Any

from liushui._base.arguments import real_number, whole_number
from liushui._base.errors import Error
from liushui._base.native import core
from liushui._expr.expression import Expression, ExpressionLike, text_of
from liushui._trading.strategy import to_span


class NativeStrategy:
    indicators: Any = None
    """More indicators, in the form that `Data` takes."""

    def __post_init__(self) -> None:
        # Kept as text, so that strategies compare and print as plain values.
        for name, value in list(vars(self).items()):
            if isinstance(value, Expression):
                setattr(self, name, str(value))
        self._native({})

    def _native(self, expressions: dict[str, str]) -> core.Strategy:
        raise NotImplementedError


def engine_strategy(strategy: NativeStrategy, expressions: dict[str, str]) -> core.Strategy:
    return strategy._native(expressions)


@dataclass
class Rotation(NativeStrategy):
    """Holds the `top` highest scores, each at `exposure / top` of equity.

    Args:
        score: An expression or an indicator's name. A symbol with NaN is no candidate.
        top: How many symbols to hold.
        every: Rebalance on the first bar and every so many after it, or on the last bar of each
            "session", "week" or "month".
        universe: A condition on what may be held, which also narrows the score's cross-sections.
        hold: A holding stays while it ranks within so many, by default `top`.
        exposure: The share of equity to invest, as a number or an expression.

    Example:
        >>> calm = ls.Rotation("-ts_std(returns, 20)", top=3, every="month", universe="close > 3")
        >>> len(ls.Backtest(ls.Data(datadir="datadir"), calm).run().fills) > 0
        True
    """

    score: ExpressionLike
    top: int
    every: int | str = 1
    universe: ExpressionLike | None = None
    hold: int | None = None
    exposure: float | ExpressionLike = 1.0

    def _native(self, expressions: dict[str, str]) -> core.Strategy:
        by_calendar = isinstance(self.every, str)
        return core.Rotation(
            text_of("score", self.score),
            whole_number("top", self.top, least=1),
            1 if by_calendar else whole_number("every", self.every, least=1),
            to_span("every", self.every) if by_calendar else None,
            "" if self.universe is None else text_of("universe", self.universe),
            0 if self.hold is None else whole_number("hold", self.hold, least=1),
            self._exposure_text(),
            expressions,
        )

    def _exposure_text(self) -> str:
        if isinstance(self.exposure, str | Expression):
            return text_of("exposure", self.exposure)
        exposure = real_number("exposure", self.exposure)
        if not 0 <= exposure <= 1:
            raise Error(f"exposure is {exposure}, but must be from 0 to 1.")
        return repr(exposure)


@dataclass
class Signals(NativeStrategy):
    """Buys each symbol on one condition, and sells it on another.

    Args:
        entry: While it is true, a symbol that is not held is bought.
        exit: Once it is true, the whole holding is sold. It beats `entry`.
        amount: The yuan of each purchase.
        priority: An expression. When cash is short, the highest is bought first.

    Example:
        >>> cross = ls.Signals("close > ts_mean(close, 20)", "close < ts_mean(close, 20)", 10_000)
        >>> sorted(set(ls.Backtest(ls.Data(datadir="datadir"), cross).run().fills["side"]))
        ['buy', 'sell']
    """

    entry: ExpressionLike
    exit: ExpressionLike
    amount: float
    priority: ExpressionLike | None = None

    def _native(self, expressions: dict[str, str]) -> core.Strategy:
        return core.Signals(
            text_of("entry", self.entry),
            text_of("exit", self.exit),
            real_number("amount", self.amount),
            "" if self.priority is None else text_of("priority", self.priority),
            expressions,
        )
