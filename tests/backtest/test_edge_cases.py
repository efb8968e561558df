"""Inputs that are each a little unusual, and could give a wrong number without any error."""

import threading

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls

A, B = "600000.SH", "600001.SH"
FREE = {"commission_rate": 0, "min_commission": 0, "slippage": 0}


def bars(close, symbol=A, dates=None, **columns):
    dates = pd.bdate_range("2024-03-04", periods=len(close)) if dates is None else dates
    close = np.array(close, float)
    prices = dict.fromkeys(["open", "high", "low", "close"], close)
    frame = pd.DataFrame({"symbol": symbol, "date": dates, **prices, "volume": 1e6})
    return frame.assign(**({"amount": close * 1e6} | columns))


def store(folder, frame):
    folder.mkdir(parents=True, exist_ok=True)
    for symbol, rows in frame.groupby("symbol"):
        rows.drop(columns="symbol").to_parquet(folder / f"{symbol}.parquet")


def bonus(**columns):
    return bars([20, 20, 10, 10], preclose=[20, 20, 10, 10], **columns)


def values(frame, expr, adjust="bfq", **indicators):
    data = ls.Data.from_frame(frame, adjust=adjust, indicators=indicators)
    return harness.compute(data, expr).iloc[:, -1].tolist()


class BuysOnce(ls.Strategy):
    def __init__(self, shares=1000, at=0):
        self.shares, self.at, self.bars = shares, at, 0

    def on_bar(self, date):
        if self.bars == self.at:
            self.order(A, self.shares)
        self.bars += 1


def outcome(data, rules=None, **options):
    orders = harness.backtest(data, BuysOnce(**options), rules or ls.Rules(**FREE), cash=1e6).orders
    return orders.filled.item(), orders.reason.item()


def test_an_indicator_named_like_a_stored_column_has_its_own_unit():
    assert values(bonus(ma=1.0), "ma", ma=lambda b: b.close.rolling(2).mean())[1:] == [20, 10, 10]


def test_a_constant_output_does_not_settle_a_unit():
    frame = pd.concat(
        [bars([9, 8, 7], A, preclose=[9, 9, 8]), bars([7, 8, 9], B, preclose=[7, 7, 8])]
    )
    with pytest.raises(ls.Error, match="neither stays"):
        values(frame, "x", x=lambda b: b.close.where(b.close.diff() > 0, -1))


def test_a_python_condition_stays_one_in_an_expression():
    assert values(bonus(), "delay(up, 1)", up=lambda b: b.close > 0) == [False, True, True, True]


def test_a_callables_highest_close_compares_as_the_traded_price(market):
    names = ["002129.SZ", "600519.SH", "000001.SZ"]
    top = {"top": lambda b: b.close.rolling(20).max(), "own": lambda b: b.close}
    data = ls.Data(names, datadir=market / "datadir", adjust="bfq", indicators=top)
    assert not harness.compute(data, "close > top or close != own").any(axis=None)
    assert harness.compute(data, "close == top").sum().min() > 100


@pytest.mark.parametrize("adjust", ["qfq", "hfq", "bfq"])
def test_a_flat_ex_date_is_flat_to_the_bit(tmp_path, adjust):
    closes = [17.37, 13.11, 9.97, 9.83, 7.01, 6.59, 3.33]
    store(tmp_path / "x/1d/bfq", bars(closes, preclose=closes))
    data = ls.Data(datadir=tmp_path, adjust=adjust, indicators={"move": lambda b: b.close.diff()})
    assert (harness.compute(data, "move").iloc[1:] == 0).all(axis=None)


@pytest.mark.parametrize("column", ["adj_factor", "float_share", "totalShare"])
def test_a_price_times_a_share_count_is_not_restated(column):
    assert values(bonus(**{column: [1.0, 1, 2, 2]}), f"delay(close * {column}, 1)")[1:] == [20] * 3


def test_the_choice_of_folder_does_not_depend_on_symbol_order(tmp_path):
    store(tmp_path / "x/1d/bfq", bonus())
    store(tmp_path / "x/1d/bfq", bars([5] * 4, B))
    store(tmp_path / "x/1d/qfq", pd.concat([bars([10] * 4), bars([5] * 4, B)]))
    with pytest.warns(UserWarning, match="Raw prices"):
        assert ls.Data([B, A], datadir=tmp_path).compute("close")[A].tolist() == [20, 20, 10, 10]


def test_a_file_that_changes_after_its_indicators_is_noticed(tmp_path):
    folder = tmp_path / "x/1d/qfq"
    store(folder, bars([10, 11]))

    def rewrites(frame):
        store(folder, bars([20, 22]))
        return frame.close

    with pytest.raises(ls.Error, match=r"600000.*changed during the run"):
        ls.Data(datadir=tmp_path, indicators={"c": rewrites}).compute("c")


def test_a_missing_row_that_looks_like_a_consolidation_is_reported():
    with pytest.warns(UserWarning, match="rows are missing"):
        values(bars([10, 11], preclose=[10, 11]), "close")


def test_actions_from_before_the_first_bar_leave_orders_alone():
    class BuysAtTheStart(ls.Strategy):
        def on_start(self):
            self.order(A, 1000)

        def on_bar(self, date):
            pass

    actions = pd.DataFrame({"symbol": A, "ex_date": ["2010-06-01", "2024-03-04"], "transfer": 1.0})
    data = ls.Data.from_frame(bars([10, 10]), actions=actions)
    assert harness.backtest(data, BuysAtTheStart()).fills.shares.tolist() == [1000]


def test_minute_limits_come_from_the_official_close(tmp_path):
    stamps = pd.to_datetime(["2024-03-04 15:00", "2024-03-05 09:31"])
    store(tmp_path / "x/1m/bfq", bars([10.02, 11], dates=stamps))
    store(tmp_path / "x/1d/bfq", bars([10, 11], preclose=[10, 10]))
    assert outcome(ls.Data(datadir=tmp_path, period="1m")) == (0, "limit_up")


def test_a_cheap_locked_stock_is_not_bought_on_adjusted_prices():
    assert outcome(ls.Data.from_frame(bars([10.4, 11.4]), adjust="hfq")) == (0, "limit_up")


def test_the_volume_cap_on_adjusted_prices_is_a_share_of_turnover():
    frame = bars([100, 100], volume=4000.0, amount=40_000.0)
    assert outcome(ls.Data.from_frame(frame, adjust="hfq")) == (100, "volume")


@pytest.mark.parametrize("limit", [10.3, 10.300000001])
def test_an_upper_limit_column_counts_alone_and_on_the_tick(limit):
    assert outcome(ls.Data.from_frame(bars([10, 10.3], up_limit=limit))) == (0, "limit_up")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"board": "main", "st_percent": 10}, "no 'percent' column"),
        ({"code": 1, "percent": 5}, "leading zeros"),
    ],
)
def test_a_rule_row_that_would_be_misread_is_refused(row, message):
    with pytest.raises(ls.Error, match=message):
        ls.Rules(tables={"limits": pd.DataFrame([row])})


def test_a_session_has_at_most_one_last_bar_and_none_is_reported():
    class Notes(ls.Strategy):
        last = ()

        def on_bar(self, date):
            self.last += (self.is_last("session"),)

    times = ["03-04 14:59", "03-05 14:59", "03-05 15:00", "03-05 15:05"]
    frame = bars([10] * 4, dates=pd.to_datetime([f"2024-{time}" for time in times]))
    bt = harness.backtest(ls.Data.from_frame(frame, "1m"), Notes())
    assert bt.strategy.last == (False, False, True)  # the after-hours bar is left out
    assert any("is_last was never true" in warning for warning in bt.warnings)


def test_a_partial_fill_is_reported_once():
    class Watches(BuysOnce):
        seen = ()

        def on_order(self, order):
            self.seen += ((order.filled, order.status),)

    bt = harness.backtest(ls.Data.from_frame(bars([10, 10], volume=2000.0)), Watches())
    assert bt.strategy.seen == ((500, "partial"),)


def test_rotation_gives_no_slot_to_an_index():
    frame = pd.concat([bars([10, 10]), bars([3000, 3000], "000300.SH")])
    bt = harness.backtest(ls.Data.from_frame(frame), ls.Rotation("close", top=1, every=5))
    assert bt.fills.symbol.tolist() == [A]


def test_a_float32_price_is_its_shortest_decimal():
    class BuysNow(ls.Strategy):
        def on_bar(self, date):
            self.broker.buy(A, np.float32(10.2), 100)

    bt = harness.backtest(ls.Data.from_frame(bars([10.2])), BuysNow(), ls.Rules(**FREE))
    assert bt.fills.price.tolist() == [10.2]


def test_another_thread_may_watch_a_run():
    class Watched(ls.Strategy):
        def on_start(self):
            self.looks = 0
            self.watcher = threading.Thread(target=self.watch)
            self.watcher.start()

        def watch(self):
            try:
                while self.broker.equity > 0:
                    self.window("close", self.looks % 50 + 1)
                    self.looks += 1
            except ls.Error:
                return  # the run has ended

        def on_bar(self, date):
            self.target({A: 0.5 + 0.4 * (date.day % 2)})

    class Alone(Watched):
        def on_start(self):
            pass

    data = ls.Data.from_frame(bars(10 + np.arange(3000) % 7 / 100), accept=["ex_dates_unknown"])
    bt = ls.Backtest(data, Watched()).run()
    bt.strategy.watcher.join()
    assert bt.strategy.looks > 0
    assert bt.digest == harness.backtest(data, Alone()).digest
