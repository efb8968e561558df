"""Fixtures over the real panel of 202 stocks."""

import numpy as np
import pandas as pd
import pytest

import liushui as ls

KEY = ["symbol", "date"]


@pytest.fixture(scope="module")
def securities(market):
    dates = ["list_date", "delist_date"]
    return pd.read_csv(market / "reference/stock_list.csv", parse_dates=dates).drop(columns="name")


@pytest.fixture(scope="module")
def actions(market):
    per_10 = pd.read_csv(market / "reference/dividends.csv", parse_dates=["ex_date"])
    per_10 = per_10[per_10["ex_date"] >= "2015-01-01"]
    # The file merges bonus and transfer shares.
    return per_10[["symbol", "ex_date", "rights_price"]].assign(
        cash=(per_10["cash_per_10"] / 10).round(9),
        transfer=(per_10["bonus_per_10"] / 10).round(9),
        rights=(per_10["rights_per_10"] / 10).round(9),
    )


@pytest.fixture(scope="module")
def panel(market, securities):
    """The stored rows, with `traded` and the limits `upper` and `lower` (NaN if none)."""
    files = sorted((market / "datadir/baostock/1d/bfq").glob("*.parquet"))
    rows = pd.concat({file.stem: pd.read_parquet(file) for file in files}, names=KEY).reset_index()
    rows["traded"] = (rows["tradestatus"] == 1) & (rows["volume"] > 0)
    sessions = pd.read_csv(market / "reference/trading_days.csv", parse_dates=["date"])["date"]
    listed = rows["symbol"].map(securities.set_index("symbol")["list_date"])
    age = sessions.searchsorted(rows["date"]) - sessions.searchsorted(listed.fillna(sessions[0]))
    wide = rows["symbol"].str.startswith("68") | (
        rows["symbol"].str.startswith("30") & (rows["date"] >= "2020-08-24")
    )
    percent = np.select([wide, rows["isST"] == 1], [20, 5], 10)
    ticks = (rows["preclose"] * 100).round()
    upper = (ticks * (100 + np.where(age == 0, 44, percent)) + 50) // 100 / 100
    lower = (ticks * (100 - np.where(age == 0, 36, percent)) + 50) // 100 / 100
    is_new = wide & (age < 5) & (listed >= "2019-07-22")
    is_new &= rows["symbol"].str.startswith("68") | (listed >= "2020-08-24")
    limited = ~is_new & (rows["high"] <= upper) & (rows["low"] >= lower)
    return rows.assign(upper=upper.where(limited), lower=lower.where(limited)).set_index(KEY)


def real_data(market, securities, symbols=None, **options):
    return ls.Data(
        symbols, adjust="bfq", datadir=market / "datadir", securities=securities, **options
    )
