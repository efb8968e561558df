"""The QKA scripts, run by liushui under QKA's rules."""

from collections.abc import Callable
from typing import Any

import numpy as np

import liushui.qka as qka
from bench.jobs import qka_scripts
from bench.jobs.liushui.builtin import meter_for, sample_of
from bench.jobs.meter import Meter
from bench.jobs.protocol import Request, Sample
from bench.jobs.qka_scripts import AMOUNT, CASH, MARGIN, Options


def idle(request: Request) -> Sample:
    bt, meter = _measured(qka_scripts.idle, request)
    return sample_of(bt, meter, bt.strategy.closes_seen, "closes")


def cross(request: Request) -> Sample:
    bt, meter = _measured(qka_scripts.cross, request)
    return sample_of(bt, meter, len(bt.trade_history), "fills")


def cross_with_values(request: Request) -> Sample:
    bt, meter = _measured(_rewritten_cross, request)
    return sample_of(bt, meter, len(bt.trade_history), "fills")


class ArrayCross(qka.Strategy):
    """Makes the trades of `qka_scripts.cross`, visiting only the symbols that trade."""

    def on_start(self) -> None:
        self.held = np.zeros(len(self.symbols), dtype=np.int64)

    def on_bar(self, date: object) -> None:
        close, gap = self.values("close"), self.values("fast") - self.values("slow")
        for column in np.flatnonzero(np.where(self.held, gap < -MARGIN, gap > MARGIN)).tolist():
            symbol, price = self.symbols[column], float(close[column])
            if size := int(self.held[column]):
                if self.broker.sell(symbol, price, size):
                    self.held[column] = 0
            elif self.broker.buy(symbol, price, size := self.sizing.fixed_amount(AMOUNT, price)):
                self.held[column] = size


def _rewritten_cross(module: Any, data_options: Options, run_options: Options) -> Any:
    indicators = {"fast": "ts_mean(close, 5)", "slow": "ts_mean(close, 20)"}
    bt = module.Backtest(module.Data(indicators=indicators, **data_options), ArrayCross())
    bt.run(cash=CASH, **run_options)
    return bt


def _measured(script: Callable[..., Any], request: Request) -> tuple[Any, Meter]:
    symbols = [path.stem for path in request.files]
    data_options = {"symbols": symbols, "cache_dir": request.cache_dir, **request.data_options}
    with meter_for(request) as meter:
        bt = script(qka, data_options, request.run_options)
    return bt, meter
