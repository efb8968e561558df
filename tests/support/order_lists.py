"""Makes order lists from small markets, and reads them."""

import pandas as pd

import liushui as ls
from scenario import Script, free


def plan(market, steps, holdings=None, cash=100_000, rules=None, date="last", **data_options):
    frame = pd.concat(market, ignore_index=True) if isinstance(market, list) else market
    strategy = Script(steps) if isinstance(steps, dict) else steps
    backtest = ls.Backtest(ls.Data.from_frame(frame, **data_options), strategy, rules or free())
    date = frame["date"].max() if date == "last" else date
    return ls.next_orders(backtest, holdings or {}, cash, date=date, initial_cash=100_000)


def rows(result, *more):
    columns = ["symbol", "side", "shares", *more]
    return list(result.orders[columns].itertuples(index=False, name=None))


def account_on(bt, day):
    held = bt.positions[bt.positions["date"] == day]
    return held[["symbol", "shares"]], bt.results.loc[day, "cash"]
