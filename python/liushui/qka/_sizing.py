"""`SizingAccessor` for both generations of QKA's sizing."""

from bisect import bisect_right
from typing import Protocol

from liushui._trading import sizing


class _Account(Protocol):
    @property
    def cash(self) -> float: ...

    def estimate_buy_cost(self, price: float, size: int) -> float: ...


class SizingAccessor(sizing.SizingAccessor):
    """Order sizes from the cash of `broker`.

    With `reserve_fees`, what `fixed_amount` and `percent` buy fits the amount, fees included.
    """

    def __init__(self, broker: _Account, *, reserve_fees: bool = False) -> None:
        super().__init__(broker)
        self._account = broker
        self._reserve_fees = reserve_fees

    def fixed_amount(self, amount: float, price: float) -> int:
        """The shares that `amount` yuan buys at `price`."""
        return self._fitting(super().fixed_amount(amount, price), amount, price)

    def percent(self, ratio: float, price: float) -> int:
        """The shares that `ratio` of the cash buys at `price`."""
        return self._fitting(super().percent(ratio, price), self._account.cash * ratio, price)

    def _fitting(self, most: int, amount: float, price: float) -> int:
        if not self._reserve_fees:
            return most
        sizes = range(self.MIN_LOT, most + 1, self.MIN_LOT)
        cost = self._account.estimate_buy_cost
        return bisect_right(sizes, amount, key=lambda size: cost(price, size)) * self.MIN_LOT
