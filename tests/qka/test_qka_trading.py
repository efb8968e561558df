"""liushui.qka's fills, broker, sizing, results and metrics."""

import math

import pandas as pd
import pytest

import harness
import liushui as ls
from liushui import qka
from qka_samples import DAYS, A, B, Script, bars, data_of, orders, run, seen, store, wave

FIVE_TRADES = orders(
    (0, "buy", A, 10, 1000),
    (1, "buy", A, 9, 3000),
    (2, "sell", A, 11, 2000),
    (3, "sell", A, 8, 500),
    (4, "sell", A, 10, 100),
)
ROUND_TRIP = orders((0, "buy", A, 10, 5000), (1, "sell", A, 9, 5000))


@pytest.fixture
def data(tmp_path):
    return data_of(tmp_path, {A: bars([10, 9, 11, 12, 10.5, 13]), B: bars([20] * 6)})


def test_equity_and_metrics_are_qkas(data):
    # From QKA 1.9.0 and 2.5.4, on these bars and orders.
    expected = {
        "initial_cash": 100_000,
        "final_equity": 108095.26225,
        "total_return_pct": 8.09526225,
        "annual_return_pct": 2529.539501395525,
        "annual_volatility_pct": 65.56847641871651,
        "sharpe_ratio": 38.53283833013274,
        "max_drawdown_pct": -2.1676528652137756,
        "calmar_ratio": 1166.9486115555035,
        "total_trades": 5,
        "win_rate_pct": 200 / 3,
        "profit_loss_ratio": 2.930215003993475,
        "total_commission": 27.25125,
        "n_days": 6,
    }
    totals = [99985, 98951.24325, 106912.75975, 106901.76175, 104595.26225, 108095.26225]
    bt = run(data, FIVE_TRADES)
    assert list(bt.metrics) == list(expected)
    assert bt.metrics == pytest.approx(expected, rel=1e-9)
    assert list(bt.results["total"]) == pytest.approx(totals, rel=1e-12)
    broker = bt.strategy.broker
    costs = broker.total_commission, broker.total_stamp_duty, broker.total_slippage_cost
    assert costs == pytest.approx((27.25125, 13.4865, 64))
    assert broker.positions == {A: {"size": 1400, "avg_price": pytest.approx(9.25925)}}


def test_trades_have_qkas_keys_and_their_own_date(data):
    bt = run(data, ROUND_TRIP)
    buy = {"action": "buy", "symbol": A, "price": 10, "exec_price": 10.01, "size": 5000}
    buy |= {"amount": 50050, "commission": 12.5125, "total_cost": 50062.5125}
    sell = {"action": "sell", "symbol": A, "price": 9, "exec_price": 8.991, "size": 5000}
    sell |= {"amount": 44955, "commission": 11.23875, "stamp_duty": 22.4775}
    sell |= {"net_proceeds": 44921.28375}
    for trade, expected, day in zip(bt.trade_history, (buy, sell), DAYS[:2], strict=True):
        assert list(trade) == [*expected, "timestamp"]
        assert {key: trade[key] for key in expected} == pytest.approx(expected)
        assert trade["timestamp"] == day
    assert bt.strategy.broker.trade_history == bt.trade_history


def test_fills_take_any_price_and_size_at_once(data):
    bt = run(data, orders((0, "buy", A, 3, 7), (0, "sell", A, 50, 7)))
    assert bt.strategy.seen[0] == [True, True]
    proceeds = 7 * 50 * 0.999 * (1 - 0.0005)
    assert bt.strategy.broker.cash == pytest.approx(
        100_000 - 7 * 3 * 1.001 - 5 + proceeds - 5, rel=1e-10
    )


@pytest.mark.parametrize(
    "order",
    [
        ("buy", A, 0, 100),
        ("buy", A, -1, 100),
        ("buy", A, math.nan, 100),
        ("buy", A, 10, 0),
        ("buy", A, 10, -100),
        ("buy", A, 10, 10_000),
        ("sell", A, 10, 100),
    ],
)
def test_an_impossible_order_is_false_and_changes_nothing(data, order):
    bt = run(data, orders((0, *order)))
    assert bt.strategy.seen[0] == [False]
    assert (bt.strategy.broker.cash, bt.trade_history) == (100_000, [])


def test_positions_are_in_order_of_opening(data):
    bt = run(data, orders((0, "buy", B, 20, 100), (1, "buy", A, 9, 100), (2, "buy", B, 30, 100)))
    positions = bt.strategy.broker.positions
    assert list(positions) == [B, A]
    assert positions.get(B) == {"size": 200, "avg_price": pytest.approx(25 * 1.001)}
    assert positions.get("600519.SH", {}) == {}
    assert "sz.000001" in positions


def test_results_hold_positions_and_the_trades_so_far(data):
    bt = run(data, FIVE_TRADES)
    assert list(bt.results) == ["cash", "value", "total", "positions", "trades"]
    assert (list(bt.results.index), bt.results.index.name) == (list(DAYS[:6]), None)
    held = {"size": 4000, "avg_price": 9.25925, "current_price": 9, "market_value": 36000}
    held["profit_pct"] = (9 / 9.25925 - 1) * 100
    assert bt.results["positions"].iloc[1] == {A: pytest.approx(held)}
    assert [len(trades) for trades in bt.results["trades"]] == [1, 2, 3, 4, 5, 5]
    assert bt.results["trades"].iloc[1] == bt.trade_history[:2]
    assert bt.trades is bt.results
    assert bt.strategy.broker.trades.equals(bt.results)


def test_broker_get_reads_the_bars_that_have_ended(data):
    bt = run(data, lambda s, bar: (FIVE_TRADES(s, bar), s.broker.get("total"))[1])
    assert bt.strategy.seen == [None, *bt.results["total"].iloc[:-1]]
    broker = bt.strategy.broker
    assert broker.get("cash", "2024-01-01") == pytest.approx(100_000 - 10_010 - 5)
    assert broker.get("positions")[A]["size"] == 1400
    assert (broker.get("nothing"), broker.get("cash", "2020-01-01")) == (None, None)


def test_before_the_run_there_are_no_results(data):
    bt = qka.Backtest(data, Script(ROUND_TRIP, cash=70_000))
    assert (bt.results, bt.trades, bt.metrics, bt.trade_history) == (None, None, None, [])
    assert bt.initial_cash == 70_000


def test_cash_comes_from_the_run_else_from_the_strategy(data):
    assert run(data, Script(ROUND_TRIP, cash=70_000)).metrics["initial_cash"] == 70_000
    assert run(data, Script(ROUND_TRIP, cash=70_000), cash=80_000).initial_cash == 80_000


def test_a_scripts_own_broker_gives_cash_and_rates(data):
    strategy = Script(lambda s, bar: (s.sizing.percent(1, 10), ROUND_TRIP(s, bar))[0])
    strategy.broker = qka.Broker(60_000, 0.001, 0.002, 0)
    bt = run(data, strategy)
    assert bt.strategy.broker.cash == pytest.approx(60_000 - 50_000 * 1.001 + 45_000 * 0.997)
    assert strategy.seen[:2] == [6000, 900]


def test_rates_given_to_run_last_for_that_run(data):
    step = Script(lambda s, bar: (ROUND_TRIP(s, bar), s.broker.commission_rate)[1])
    bt = run(data, step, commission_rate=0, stamp_duty_rate=0.001, slippage=0)
    assert bt.strategy.broker.cash == pytest.approx(100_000 - 50_000 + 45_000 * 0.999)
    assert step.seen == [0] * 6
    step.seen = []
    assert bt.run().metrics["total_commission"] == pytest.approx(12.5125 + 11.23875)


def test_other_rules_can_be_given(data):
    rules = ls.Rules.frictionless()
    bt = harness.backtest(data, Script(ROUND_TRIP), rules, engine=qka.Backtest)
    assert bt.metrics["final_equity"] == 95_000
    with pytest.raises(ls.Error, match="its own rules"):
        bt.run(slippage=0)


def test_summary_prints_and_returns_the_metrics(data, capsys):
    bt = run(data, FIVE_TRADES)
    assert bt.summary() == bt.metrics
    assert "108,095.26" in capsys.readouterr().out


def test_a_holding_without_a_row_keeps_its_last_price(tmp_path):
    data = data_of(tmp_path, {A: bars([10, 11, 12, 13], without=[2]), B: bars([20] * 4)})
    results = run(data, orders((0, "buy", A, 10, 100))).results
    assert list(results["value"]) == [1000, 1100, 1100, 1300]


def test_drawdown_includes_the_first_equity_point(tmp_path):
    data = data_of(tmp_path, {A: bars([10, 9, 9])})
    bt = run(data, orders((0, "buy", A, 10, 10_000)), commission_rate=0, slippage=0)
    assert bt.metrics["max_drawdown_pct"] == pytest.approx(-10)


@pytest.mark.parametrize(
    ("call", "arguments", "shares"),
    [
        ("fixed_shares", (250,), 200),
        ("fixed_shares", (99,), 0),
        ("fixed_amount", (20_000, 7), 2800),
        ("fixed_amount", (10_000, 10), 1000),
        ("percent", (1, 10), 10_000),
        ("percent", (0.15, 7), 2100),
        ("atr_risk", (0.01, 10, 0.3), 1600),
        ("atr_risk", (0.01, 10, 0.3, 3), 1100),
        ("atr_risk", (0.01, 10, 0), 0),
        ("kelly", (0.6, 2, 7), 5700),
        ("kelly", (0.2, 1, 7), 0),
        ("fixed_amount", (20_000, math.nan), 0),
        ("percent", (0.5, math.nan), 0),
        ("atr_risk", (0.01, 10, math.nan), 0),
        ("kelly", (0.6, 2, math.nan), 0),
    ],
)
def test_sizing(call, arguments, shares):
    assert getattr(qka.SizingAccessor(qka.Broker()), call)(*arguments) == shares


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        ("fixed_shares", (0,)),
        ("fixed_amount", (0, 10)),
        ("fixed_amount", (100, 0)),
        ("percent", (1.1, 10)),
        ("atr_risk", (-0.1, 10, 1)),
        ("atr_risk", (0.1, 10, -1)),
        ("atr_risk", (0.1, 10, 1, 0)),
        ("kelly", (1.1, 2, 10)),
        ("kelly", (0.5, 0, 10)),
    ],
)
def test_sizing_refuses_arguments_out_of_range(call, arguments):
    with pytest.raises(ValueError, match="but"):
        getattr(qka.SizingAccessor(qka.Broker()), call)(*arguments)


def test_reserving_fees_fits_the_whole_cost_into_the_amount(data):
    sizing = qka.SizingAccessor(qka.Broker(), reserve_fees=True)
    # 1,000 shares at 10 cost 10,010 and 5 of commission.
    assert [sizing.fixed_amount(amount, 10) for amount in (10_014, 10_016, 1000)] == [900, 1000, 0]
    assert sizing.percent(0.5, math.nan) == 0

    class Reserving(Script):
        reserve_fees = True

    def all_in(strategy, bar):
        return strategy.sizing.percent(1, 10)

    assert seen(data, Reserving(all_in))[0] == 9900
    assert seen(data, Reserving(all_in), slippage=0, commission_rate=0)[0] == 10_000


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda s, bar: s.broker.buy(A, 10, 150.5), "whole number"),
        (lambda s, bar: s.broker.buy("600519.SH", 10, 100), "not in this run's data"),
        (lambda s, bar: setattr(s.broker, "slippage", 0), "cannot change during a run"),
        (lambda s, bar: setattr(s.broker, "cash", 1), "cash cannot be set"),
    ],
)
def test_what_a_broker_cannot_do_in_a_run_raises(data, step, message):
    with pytest.raises(ls.Error, match=message):
        qka.Backtest(data, Script(step)).run()


def test_a_broker_does_not_work_by_hand():
    with pytest.raises(ls.Error, match="only during a backtest"):
        qka.Broker().buy(A, 10, 100)
    with pytest.raises(ls.Error, match="does not support"):
        qka.Broker().on_bar(DAYS[0], dict.get)


def test_report_writes_a_chinese_page_under_reports(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bt = run(data, ROUND_TRIP)
    path = bt.report("均线")
    (written,) = (tmp_path / "reports").iterdir()
    assert path == str(written)
    page = written.read_text("utf-8")
    assert "<h1>均线</h1>" in page
    assert "累计收益" in page
    assert f">{bt.metrics['total_return_pct']:+.2f}%<" in page


def test_data_accessor_keeps_the_last_dates():
    accessor = qka.DataAccessor(max_window=2)
    for number, day in enumerate(DAYS[:3]):
        accessor.push(day, "close", {A: 10 + number, B: 20 + number})
    assert accessor.get("close").to_dict() == {A: 12, B: 22}
    assert accessor.history("close").equals(pd.DataFrame({A: [11, 12], B: [21, 22]}, DAYS[1:3]))
    accessor.clear()
    assert accessor.get("close").empty


def buy_and_sell_at_once(module, datadir):
    """A script as it is written for QKA, but for the import."""

    class Flip(module.Strategy):
        def __init__(self):
            super().__init__(cash=50_000)
            self.sold = []

        def on_bar(self, date):
            close, average = self.get("close"), self.get("average")
            if not self.broker.positions and not self.sold and pd.notna(average[A]):
                self.broker.buy(A, close[A], self.sizing.percent(0.5, close[A]))
            if A in self.broker.positions and len(self.history("close", 3)) == 3:
                self.sold.append(self.broker.sell(A, close[A], self.broker.positions[A]["size"]))

    data = module.Data(symbols=[A], datadir=datadir, indicators={"average": ("sma", 3)})
    return harness.backtest(data, Flip(), engine=module.Backtest)


def test_a_script_runs_under_real_rules_with_plain_liushui(tmp_path):
    store(tmp_path, {A: bars([10, 10.1, 10.2, 10.3, *wave(2, 0)])})
    like_qka, real = (buy_and_sell_at_once(module, tmp_path) for module in (qka, ls))
    assert like_qka.strategy.sold == [True]
    assert real.strategy.sold == [False, True]  # T+1
    trades = [(trade["action"], trade["size"], trade["timestamp"]) for trade in real.trade_history]
    assert trades == [("buy", 2400, DAYS[2]), ("sell", 2400, DAYS[3])]
