"""Trades around a base holding on five-minute bars, as T+1 allows.

When a stock dips below the session's average price it buys more, and on the rebound, or before the
close, it sells as many of the shares that it already had.

liushui demo --datadir datadir
liushui run examples/intraday.py
"""

import datetime as dt

import pandas as pd

import liushui as ls

data = ls.Data(
    period="5m", indicators={"gap": "close / (session_sum(amount) / session_sum(volume)) - 1"}
)


class AroundBase(ls.Strategy):
    base = 0.1
    dip = 0.005

    def on_session_start(self, date: pd.Timestamp) -> None:
        self.buys = {}  # one round trip a session for each symbol
        self.sold = set()

    def on_bar(self, date: pd.Timestamp) -> None:
        is_late = date.time() >= dt.time(14, 45)
        for symbol, gap in self.get("gap").dropna().items():
            position = self.broker.positions.get(symbol)
            if position is None:
                self.order_target(symbol, self.base)
            elif symbol not in self.buys:
                shares = position.sellable // 200 * 100
                if gap < -self.dip and shares > 0 and not is_late:
                    self.buys[symbol] = self.order(symbol, shares)
            elif symbol not in self.sold and (gap > 0 or is_late):
                self.sold.add(symbol)
                self.buys[symbol].cancel()
                if self.buys[symbol].filled > 0:
                    self.order(symbol, -self.buys[symbol].filled, until="filled")


bt = ls.Backtest(data, AroundBase()).run(cash=1_000_000)
bt.summary()
