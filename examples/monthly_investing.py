"""Puts a fixed sum into an index fund each month.

An account takes no deposits, so all the money is there from the start, and the return is that of
the fund and the waiting cash together.

liushui demo --datadir datadir
liushui run examples/monthly_investing.py
"""

import pandas as pd

import liushui as ls

FUND = "510300.SH"

data = ls.Data([FUND])


class MonthlyInvesting(ls.Strategy):
    amount = 5_000

    def on_bar(self, date: pd.Timestamp) -> None:
        if self.is_last("month"):  # so it fills at the next month's first open
            shares = self.sizing.fixed_amount(self.amount, self.get("close")[FUND])
            if shares > 0:
                self.order(FUND, shares, until="filled")


bt = ls.Backtest(data, MonthlyInvesting()).run(cash=180_000)
bt.summary()
