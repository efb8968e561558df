"""Rotates weekly on three factors, stays in cash while the index is weak, and stops losses.

liushui demo --datadir datadir
liushui run examples/multi_factor.py
"""

import pandas as pd

import liushui as ls

data = ls.Data(
    indicators={
        "reversal": "-(close / delay(close, 20) - 1)",
        "calm": "-ts_std(close / delay(close, 1), 60)",
        "neglect": "-ts_mean(turn, 20)",
        "score": "where(is_st, 0, rank(reversal) + rank(calm) + rank(neglect))",
        "risk_on": "of('000300.SH', close > ts_mean(close, 60))",
    }
)


class MultiFactor(ls.Strategy):
    top = 20
    stop_loss = 0.08

    def on_bar(self, date: pd.Timestamp) -> None:
        if not self.get("risk_on").any():
            self.target({})
            return
        stopped = [
            symbol
            for symbol, position in self.broker.positions.items()
            if position.price < (1 - self.stop_loss) * position.avg_price
        ]
        if self.is_last("week"):
            score = self.get("score").drop(stopped)
            self.target(dict.fromkeys(score[score > 0].nlargest(self.top).index, 1 / self.top))
        else:
            for symbol in stopped:
                self.order_target(symbol, 0)


bt = ls.Backtest(data, MultiFactor()).run(cash=1_000_000, benchmark="000300.SH")
bt.summary()
