"""QKA scripts. `qka` is QKA itself or `liushui.qka`; the text is the same for both."""

from typing import Any

CASH = 10_000_000
AMOUNT = 20_000
MARGIN = 1e-9  # keeps exact ties between the averages from hinging on rounding

Options = dict[str, Any]


def idle(qka: Any, data_options: Options, run_options: Options) -> Any:
    class Idle(qka.Strategy):  # type: ignore[misc]
        closes_seen = 0

        def on_bar(self, date: object) -> None:
            self.closes_seen += len(self.get("close"))

    bt = qka.Backtest(qka.Data(**data_options), Idle())
    bt.run(cash=CASH, **run_options)
    return bt


def cross(qka: Any, data_options: Options, run_options: Options) -> Any:
    class Cross(qka.Strategy):  # type: ignore[misc]
        def on_bar(self, date: object) -> None:
            close, fast, slow = self.get("close"), self.get("fast"), self.get("slow")
            for symbol in close.index:
                price, gap = float(close[symbol]), fast[symbol] - slow[symbol]
                if symbol in self.broker.positions:
                    if gap < -MARGIN:
                        self.broker.sell(symbol, price, self.broker.positions[symbol]["size"])
                elif gap > MARGIN and (size := self.sizing.fixed_amount(AMOUNT, price)):
                    self.broker.buy(symbol, price, size)

    indicators = {
        "fast": ("ta.trend.sma_indicator", "close", 5),
        "slow": ("ta.trend.sma_indicator", "close", 20),
    }
    bt = qka.Backtest(qka.Data(indicators=indicators, **data_options), Cross())
    bt.run(cash=CASH, **run_options)
    return bt
