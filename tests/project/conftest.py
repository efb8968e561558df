import pytest

import liushui as ls
from liushui import qka
from liushui._ingest.demo.market import write_market

SYMBOL = "600000.SH"


@pytest.fixture(scope="session")
def datadir(tmp_path_factory):
    """The made-up market on which the manual's samples and the docstrings' examples run."""
    folder = tmp_path_factory.mktemp("datadir")
    write_market(folder, symbols=30, sessions=120)
    return folder


@pytest.fixture(scope="session")
def use_the_library(datadir, tmp_path_factory):
    """Calls `look(label, object)` with one of each kind of object that users are handed.

    Some are alive only during a run, so they cannot simply be returned.
    """

    def rotation(top):
        return ls.Rotation("close", top, every=5)

    def use(look):
        class Looks(ls.Strategy):
            def on_bar(self, date):
                order = self.order(SYMBOL, 100)
                if self.is_last("month") and self.broker.positions:
                    look("strategy", self)
                    look("broker", self.broker)
                    look("sizing", self.sizing)
                    look("order", order)
                    look("positions", self.broker.positions)
                    look("position", self.broker.positions[SYMBOL])

        class LooksAsQka(qka.Strategy):
            def on_bar(self, date):
                if self.is_last("month"):
                    look("qka strategy", self)
                    look("qka broker", self.broker)

        folder, data = tmp_path_factory.mktemp("uses"), ls.Data(datadir=datadir)
        ls.Backtest(data, Looks()).run(end_date="2020-01-31")
        qka_data = qka.Data([SYMBOL], source="synthetic", datadir=datadir)
        bt = ls.Backtest(data, rotation(3)).run(cash=1e6)
        leaky = {"leaky": lambda bars: bars.close / bars.close.mean()}
        check = ls.check_lookahead(ls.Data([SYMBOL], datadir=datadir, indicators=leaky))
        results = {
            "data": data,
            "qka data": qka_data,
            "backtest": bt,
            "qka backtest": qka.Backtest(qka_data, LooksAsQka()).run(end_date="2020-01-31"),
            "qka analysis": qka.Analysis(),
            "saved run": ls.load(bt.save(folder / "run")),
            "sweep": ls.sweep(data, rotation, {"top": [2]}),
            "walk-forward": ls.walk_forward(data, rotation, {"top": [2]}, train=60, test=60),
            "factor study": ls.analyze(data, "close"),
            "audit": ls.audit(bt),
            "look-ahead check": check,
            "leak": check.leak,
            "order list": ls.next_orders(bt, {}, cash=1e5, date=bt.results.index[-1]),
            "import report": ls.import_data(next(datadir.rglob(f"{SYMBOL}.*")), folder / "new"),
            "expression": ls.col("close"),
            "indicator": ls.indicator(abs, unit=1),
            "ticks": ls.ticks(1),
        }
        for label, result in results.items():
            look(label, result)

    return use
