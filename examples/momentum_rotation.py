"""Each month, holds the 20 stocks that rose most over half a year, the last month left out.

A holding stays while it ranks in the top 40, which saves turnover. It runs wholly in the engine.

liushui demo --datadir datadir
liushui run examples/momentum_rotation.py
"""

import liushui as ls

data = ls.Data(indicators={"momentum": "delay(close, 20) / delay(close, 120) - 1"})
strategy = ls.Rotation("momentum", top=20, hold=40, every="month", universe="not is_st")

bt = ls.Backtest(data, strategy).run(cash=1_000_000, benchmark="000300.SH")
bt.summary()
