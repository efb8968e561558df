"""`Broker`: a strategy's account, and orders that fill at once."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from liushui._base.arguments import real_number, to_timestamp, whole_number
from liushui._base.errors import Error
from liushui._trading import records
from liushui._trading.driver import Run
from liushui._trading.positions import Position, Positions


class Broker:
    """The account of a running or finished backtest, as `strategy.broker`.

    As QKA scripts do, a strategy may set `self.broker = Broker(...)` before the run.

    Args:
        initial_cash: The cash, if `run` is given none.
        commission_rate, slippage: The rates, if the backtest is given no rules.
        stamp_duty_rate: Only `liushui.qka` uses it. Elsewhere stamp duty goes by the date.
    """

    def __init__(
        self,
        initial_cash: float = 100_000.0,
        commission_rate: float = 0.00025,
        stamp_duty_rate: float = 0.0005,
        slippage: float = 0.001,
    ) -> None:
        self._initial_cash = initial_cash
        self.commission_rate = commission_rate
        self.stamp_duty_rate = stamp_duty_rate
        self.slippage = slippage
        self._run: Run | None = None
        self._positions: Mapping[str, Position] = {}
        self._trades: list[records.Trade] = []

    def __setattr__(self, name: str, value: Any) -> None:
        run = vars(self).get("_run")
        if name in ("commission_rate", "stamp_duty_rate", "slippage") and run and run.is_going:
            raise Error(f"{name} cannot change during a run. Set it before, or in the Rules.")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_run": None, "_positions": {}, "_trades": []}

    def buy(self, symbol: str, price: float, size: int) -> bool:
        """Buy on this bar, wholly or not at all, and return which. `bt.orders` says why not.

        Args:
            symbol: What to buy.
            price: The latest price. Any other needs `Rules(named_prices=True)`.
            size: The number of shares.
        """
        return self._trade(symbol, True, price, size)

    def sell(self, symbol: str, price: float, size: int) -> bool:
        """Sell on this bar, wholly or not at all, and return which.

        Args:
            symbol, price, size: As in `buy`.
        """
        return self._trade(symbol, False, price, size)

    @property
    def cash(self) -> float:
        """The yuan that can be spent now."""
        return self._initial_cash if self._run is None else self._run.account.cash

    @cash.setter
    def cash(self, cash: float) -> None:
        if self._run is not None:
            raise Error("cash cannot be set once a run has begun. Pass it as run(cash=...).")
        self._initial_cash = cash

    @property
    def equity(self) -> float:
        """Cash, dividends receivable, and the holdings at their last prices."""
        return self._initial_cash if self._run is None else self._run.account.equity

    @property
    def positions(self) -> Mapping[str, Position]:
        """Symbol → `size, sellable, avg_price, price, weight, opened`."""
        return self._positions

    @property
    def total_commission(self) -> float:
        """The commission paid so far."""
        return 0.0 if self._run is None else self._run.account.commission

    @property
    def total_stamp_duty(self) -> float:
        """The stamp duty paid so far."""
        return 0.0 if self._run is None else self._run.account.stamp_duty

    @property
    def total_slippage_cost(self) -> float:
        """What slippage has cost so far."""
        return 0.0 if self._run is None else self._run.account.slippage

    @property
    def timestamp(self) -> pd.Timestamp | None:
        """The current bar's time, or None before the first."""
        return None if self._run is None or self._run.now is None else to_timestamp(self._run.now)

    @property
    def trade_history(self) -> list[records.Trade]:
        """Every fill so far, as QKA's dicts."""
        run = self._run
        if run is not None and run.account.fill_count > len(self._trades):
            fills = records.to_frame(run.account.fills(len(self._trades)), run.symbols.names)
            self._trades += records.to_trades(fills)
        return list(self._trades)

    @property
    def trades(self) -> pd.DataFrame:
        """QKA's table of the bars that have ended: `cash, value, total, positions, trades`."""
        if self._run is None:
            return pd.DataFrame(columns=["cash", "value", "total", "positions", "trades"])
        return records.to_qka_results(
            self._table("results"), self._table("positions"), self.trade_history
        )

    def get(self, factor: str, timestamp: Any = None) -> Any:
        """One cell of `trades`, or None if there is no such cell.

        Args:
            factor: The column.
            timestamp: The row, by default the last.
        """
        if self._run is None:
            return None
        is_figure = factor in ("cash", "value", "total")
        if is_figure and timestamp is None:  # a script may ask on every bar, so build no frame
            figures = self._run.account.results()[factor]
            return float(figures[-1]) if len(figures) else None
        table = self._table("results").set_index("date") if is_figure else self.trades
        if factor not in table or table.empty:
            return None
        return table[factor].get(table.index[-1] if timestamp is None else pd.Timestamp(timestamp))

    def _attach(self, run: Run) -> None:
        self._run = run
        self._positions = Positions(run.account, run.symbols, run.has_qka_keys)
        self._trades = []

    def _table(self, name: str) -> pd.DataFrame:
        run = self._running()
        return records.read_table(run.account, name, run.symbols.names)

    def _running(self) -> Run:
        if self._run is None:
            raise Error("A broker trades only during a backtest. Call it from a strategy's on_bar.")
        return self._run

    def _trade(self, symbol: str, buys: bool, price: float, size: int) -> bool:
        run = self._running()
        if type(size) is not int or not 0 <= size < 2**62:
            size = max(0, whole_number(f"The size of the order for {symbol}", size))
        if not isinstance(price, float):
            price = real_number(f"The price of {symbol}", price)
        return run.handle.trade_now(run.symbols.lane(symbol), buys, price, size)


def initial_cash_of(broker: Broker) -> float:
    return broker._initial_cash
