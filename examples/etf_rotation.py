"""Each week, holds the two funds with the steadiest rise, and cash in place of one that falls.

liushui demo --datadir datadir
liushui run examples/etf_rotation.py
"""

import liushui as ls

FUNDS = ["510050.SH", "510300.SH", "510500.SH", "512880.SH", "159915.SZ"]

data = ls.Data(FUNDS, indicators={"trend": "ts_slope(log(close), 25) * ts_r2(log(close), 25)"})
strategy = ls.Rotation("trend", top=2, every="week", universe="trend > 0")
# Funds have a tick of 0.001 yuan, and usually a lower commission.
rules = ls.Rules(commission_rate=0.0001, slippage=0.0005)

bt = ls.Backtest(data, strategy, rules).run(cash=200_000, benchmark="000300.SH")
bt.summary()
