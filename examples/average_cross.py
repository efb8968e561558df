"""Holds up to 20 stocks whose 5-day average is above their 20-day one.

liushui demo --datadir datadir
liushui run examples/average_cross.py
"""

import pandas as pd

import liushui as ls

data = ls.Data(indicators={"fast": "ts_mean(close, 5)", "slow": "ts_mean(close, 20)"})


class AverageCross(ls.Strategy):
    def on_bar(self, date: pd.Timestamp) -> None:
        rising = self.get("fast") > self.get("slow")
        self.target(dict.fromkeys(rising.index[rising][:20], 0.05))


bt = ls.Backtest(data, AverageCross()).run(cash=1_000_000)
bt.summary()
