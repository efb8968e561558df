"""Buys ten stocks once, in equal parts, and keeps them.

liushui demo --datadir datadir
liushui run examples/buy_and_hold.py
"""

import pandas as pd

import liushui as ls

data = ls.Data()


class BuyAndHold(ls.Strategy):
    def on_bar(self, date: pd.Timestamp) -> None:
        if not self.broker.positions:
            most_traded = self.get("amount").dropna().nlargest(10)
            self.target(dict.fromkeys(most_traded.index, 0.1))


bt = ls.Backtest(data, BuyAndHold()).run(cash=1_000_000, benchmark="000300.SH")
bt.summary()
