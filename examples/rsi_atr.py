"""Buys when RSI climbs out of oversold, in a size at which two ATRs are 0.5% of equity.

liushui demo --datadir datadir
liushui run examples/rsi_atr.py
"""

import pandas as pd

import liushui as ls

data = ls.Data(
    indicators={
        "strength": "rsi(close, 14)",
        "rebound": "cross_above(strength, 30)",
        "swing": "atr(14)",
    }
)


class RsiAtr(ls.Strategy):
    slots = 10
    risk = 0.005

    def on_bar(self, date: pd.Timestamp) -> None:
        close, strength, swing = self.get("close"), self.get("strength"), self.get("swing")
        held = self.broker.positions
        for symbol, position in held.items():
            stop = position.avg_price - 2 * swing[symbol]
            if strength[symbol] > 60 or position.price < stop:
                self.order_target(symbol, 0)
        candidates = strength[self.get("rebound") & (swing > 0)].drop(list(held), errors="ignore")
        for symbol in candidates.nsmallest(max(0, self.slots - len(held))).index:
            weight = self.risk * close[symbol] / (2 * swing[symbol])
            self.order_target(symbol, min(weight, 1 / self.slots))


bt = ls.Backtest(data, RsiAtr()).run(cash=1_000_000)
bt.summary()
