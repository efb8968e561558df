"""`strategy.sizing`: order sizes, rounded down to lots of 100 shares."""

import math
from typing import ClassVar, Protocol


class _HasCash(Protocol):
    @property
    def cash(self) -> float: ...


class SizingAccessor:
    """Order sizes from the cash of `broker`, before fees. A NaN price gives 0."""

    MIN_LOT: ClassVar[int] = 100

    def __init__(self, broker: _HasCash) -> None:
        self._broker = broker

    def fixed_shares(self, n: float) -> int:
        """`n` shares, rounded down to whole lots."""
        _check_positive(n=n)
        return self._round_down(n)

    def fixed_amount(self, amount: float, price: float) -> int:
        """The shares that `amount` yuan buys at `price`."""
        if amount <= 0 or price <= 0:
            _check_positive(amount=amount, price=price)
        return self._round_down(amount / price)

    def percent(self, ratio: float, price: float) -> int:
        """The shares that `ratio` of the cash buys at `price`."""
        _check_fraction(ratio=ratio)
        _check_positive(price=price)
        return self._round_down(self._broker.cash * ratio / price)

    def atr_risk(
        self, risk_ratio: float, price: float, atr_value: float, multiplier: float = 2.0
    ) -> int:
        """The shares that lose `risk_ratio` of the cash if `price` falls by `multiplier` times
        `atr_value`."""
        _check_fraction(risk_ratio=risk_ratio)
        _check_positive(price=price, multiplier=multiplier)
        if atr_value < 0:
            raise ValueError(f"atr_value is {atr_value}, but cannot be negative.")
        if atr_value == 0 or math.isnan(price):
            return 0
        return self._round_down(self._broker.cash * risk_ratio / (atr_value * multiplier))

    def kelly(self, win_rate: float, win_loss_ratio: float, price: float) -> int:
        """The shares that Kelly's fraction of the cash buys at `price`, given the `win_rate` and
        the `win_loss_ratio`. It is 0 if there is no edge."""
        _check_fraction(win_rate=win_rate)
        _check_positive(win_loss_ratio=win_loss_ratio, price=price)
        fraction = (win_rate * win_loss_ratio - (1 - win_rate)) / win_loss_ratio
        return self._round_down(self._broker.cash * fraction / price)

    def _round_down(self, shares: float) -> int:
        return int(shares // self.MIN_LOT) * self.MIN_LOT if shares > 0 else 0


def _check_positive(**values: float) -> None:
    for name, value in values.items():
        if value <= 0:
            raise ValueError(f"{name} is {value}, but must be positive.")


def _check_fraction(**values: float) -> None:
    for name, value in values.items():
        if not 0 <= value <= 1:
            raise ValueError(f"{name} is {value}, but must be from 0 to 1.")
