"""Lets a trading test read as bars, orders and expected fills. Bars are numbered from 0."""

from operator import methodcaller

import pandas as pd

import harness
import liushui as ls

A, B, C = "000001.SZ", "000002.SZ", "000004.SZ"
SHANGHAI, STAR, CHINEXT = "600000.SH", "688001.SH", "300001.SZ"
BEIJING, ETF = "920985.BJ", "510300.SH"

# Four weeks without a holiday, from Monday 4 March.
DAYS = pd.bdate_range("2024-03-04", periods=20)


def bar(open, high=None, low=None, close=None, **more):
    """Given one price, a bar that traded only there."""
    high, low, close = (open if price is None else price for price in (high, low, close))
    return {"open": open, "high": high, "low": low, "close": close, **more}


def bars(symbol, *rows, dates=DAYS, **columns):
    """A row is a price, a `bar`, or None for no bar. A column given as None is left out."""
    defaults = {"volume": 1e9, "is_st": 0.0} | columns
    defaults = {name: value for name, value in defaults.items() if value is not None}
    return pd.DataFrame(
        {"symbol": symbol, "date": pd.Timestamp(date)}
        | defaults
        | (row if isinstance(row, dict) else bar(float(row)))
        for date, row in zip(dates[: len(rows)], rows, strict=True)
        if row is not None
    )


def action(symbol, ex_date, **terms):
    return pd.DataFrame([{"symbol": symbol, "ex_date": pd.Timestamp(ex_date), **terms}])


def listing(symbol, list_date="2000-01-04", delist_date=None):
    dates = {"list_date": pd.Timestamp(list_date), "delist_date": pd.Timestamp(delist_date)}
    return pd.DataFrame([{"symbol": symbol, **dates}])


def free(**overrides):
    """The exchanges' rules, without costs."""
    costless = {"commission_rate": 0, "min_commission": 0, "slippage": 0, "taxes": False}
    return ls.Rules(**(costless | overrides))


def order(*arguments, **options):
    return methodcaller("order", *arguments, **options)


def target(*arguments, **options):
    return methodcaller("target", *arguments, **options)


def order_target(symbol, weight):
    return methodcaller("order_target", symbol, weight)


class Script(ls.Strategy):
    """Takes a step, or a list of steps, at the close of each numbered bar."""

    def __init__(self, steps):
        self.steps = steps

    def on_start(self):
        self.times, self.returned, self.held = [], [], []

    def on_bar(self, date):
        steps = self.steps.get(len(self.times), [])
        self.times.append(date)
        self.held.append(self.broker.positions.copy())
        for step in steps if isinstance(steps, list) else [steps]:
            self.returned.append(step(self))


def play(market, steps, rules=None, *, cash=100_000, start_date=None, **data_options):
    """Runs `steps`, or a strategy, over one frame of bars or a list of them. Free by default."""
    frame = pd.concat(market, ignore_index=True) if isinstance(market, list) else market
    return harness.backtest(
        ls.Data.from_frame(frame, **data_options),
        Script(steps) if isinstance(steps, dict) else steps,
        rules or free(),
        cash=cash,
        start_date=start_date,
    )


def fills(bt):
    """Each as (bar, symbol, shares, price), with sales negative."""
    return [
        (_number(bt, row.date), row.symbol, _signed(row), row.price)
        for row in bt.fills.itertuples()
    ]


def outcomes(bt):
    """Each order as (shares filled, status, reason)."""
    return [(row.filled, row.status, row.reason) for row in bt.orders.itertuples()]


def events(bt):
    """Each as (bar, kind, change in shares, change in cash)."""
    return [
        (_number(bt, row.date), row.kind, row.shares, row.cash) for row in bt.events.itertuples()
    ]


def fees(bt):
    """Each fill's (commission, stamp duty, transfer fee)."""
    return [(row.commission, row.stamp_duty, row.transfer_fee) for row in bt.fills.itertuples()]


def equity(bt):
    return bt.results["total"].tolist()


def holdings(bt):
    """The shares held at the end."""
    last = bt.positions[bt.positions["date"] == bt.results.index[-1]]
    return dict(zip(last["symbol"], last["shares"], strict=True))


def warned(bt, words):
    return any(words in warning for warning in bt.warnings)


def _signed(fill):
    return fill.shares if fill.side == "buy" else -fill.shares


def _number(bt, date):
    return list(getattr(bt.strategy, "times", bt.results.index)).index(date)


WIDE = bar(10, 10.5, 9.5, 10.2)
HOURS = [
    day + pd.Timedelta(f"{time}:00")
    for day in DAYS[:4]
    for time in ("10:30", "11:30", "14:00", "15:00")
]


def flat(*symbols, count=4, **columns):
    return [bars(symbol, *[10] * count, **columns) for symbol in symbols]


def buy_now(symbol, price, shares):
    return lambda s: s.broker.buy(symbol, price, shares)


def sell_now(symbol, price, shares):
    return lambda s: s.broker.sell(symbol, price, shares)


def cancel(number):
    return lambda s: s.returned[number].cancel()


def refused(reason):
    return (0, "refused", reason)


def filled(shares):
    return (shares, "filled", "")


EXPIRED = (0, "expired", "expired")
CANCELLED = (0, "cancelled", "cancelled")


def overriding(table, **row):
    return free(taxes=True, tables={table: pd.DataFrame([row])})


def fill_price(next_bar, shares, rules=None, **prices):
    """Of an order placed while holding 100 shares at a close of 10. None if it does not fill."""
    steps = {0: buy_now(A, 10, 100), 1: order(A, shares, **prices)}
    bt = play(bars(A, 10, 10, next_bar), steps, rules)
    assert outcomes(bt)[1] in (filled(100), EXPIRED)
    return next((fill[3] for fill in fills(bt)[1:]), None)
