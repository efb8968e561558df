"""Three QKA scripts on real data, against the figures that QKA gave."""

import json
import runpy
from types import SimpleNamespace

import pytest

from liushui import qka


def figures(market, module):
    # The script builds and runs its own backtests, so these do not go through the harness.
    script = runpy.run_path(str(market.parents[1] / "qka_golden.py"))
    return script["figures"](module, market / "datadir")


def assert_same(found, expected):
    assert list(found) == list(expected) == ["Cross", "Oversold", "Momentum"]
    for name, own in found.items():
        assert own.pop("trades_md5") == expected[name].pop("trades_md5"), name
        assert own == pytest.approx(expected[name], rel=1e-6), name


@pytest.fixture
def golden(market):
    return json.loads((market.parents[1] / "qka_golden.json").read_text())


def test_scripts_give_qkas_trades_and_figures(market, golden):
    assert_same(figures(market, qka), golden)


def test_reserving_fees_gives_the_later_releases_figures(market, golden):
    class Reserving(qka.Strategy):
        reserve_fees = True

    # From the same script under QKA 2.5.4.
    golden["Cross"] |= {
        "trades_md5": "aedb4ded9430c6ab84827555d189fe35",
        "cash": 4200467.762943303,
        "equity": 6824511.762943303,
        "total_commission": 86875.00202274992,
        "profit_loss_ratio": 2.6636799674018796,
    }
    golden["Momentum"] |= {
        "trades_md5": "f887cc9177400c59501eed67b477329a",
        "cash": 497189.4888937619,
        "equity": 2273672.4888937618,
        "total_commission": 56753.879097250065,
        "profit_loss_ratio": 1.2052826972098925,
    }
    module = SimpleNamespace(Data=qka.Data, Backtest=qka.Backtest, Strategy=Reserving)
    assert_same(figures(market, module), golden)
