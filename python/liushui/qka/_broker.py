"""`Broker` with the calls that only QKA has."""

from typing import NoReturn

from liushui._base.errors import Error
from liushui._trading import broker

_LEAST_COMMISSION = 5.0


class Broker(broker.Broker):
    """A strategy's account. A script may set its own before the run.

    Args:
        initial_cash, commission_rate, stamp_duty_rate, slippage: Used where `run` is given none.
    """

    def estimate_buy_cost(self, price: float, size: int) -> float:
        """The cash that `size` shares at `price` would take, slippage and commission included."""
        amount = price * (1 + self.slippage) * size
        if not self.commission_rate:
            return amount
        return amount + max(amount * self.commission_rate, _LEAST_COMMISSION)

    def on_bar(self, date: object, get: object) -> NoReturn:
        """Not supported, whatever `date` and `get` are: a `Backtest` drives the broker."""
        raise Error("liushui.qka does not support driving a Broker by hand. Run a Backtest.")
