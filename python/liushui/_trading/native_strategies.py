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
        # Kept as text, so that strategies compare, hash and print as plain values.
        for name, value in list(vars(self).items()):
            if isinstance(value, Expression):
                setattr(self, name, str(value))
        self._native({})

    def _native(self, expressions: dict[str, str]) -> core.Strategy:
        raise NotImplementedError


@dataclass
class Rotation(NativeStrategy):
    """Holds the `top` highest scores, each at `exposure / top` of equity.

    It rebalances on the first bar and every `every` bars after it, or on the last bar of each
    "session", "week" or "month". `universe` is a condition on what may be held, which also narrows
    the score's cross-sections. A holding stays while it ranks within `hold`.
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
    """Buys `amount` yuan of each unheld symbol while `entry` holds, highest `priority` first.

    It sells all of a holding once `exit` holds. Exit beats entry.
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
