"""The price limits that the engine computes, against the published ones that it is not shown."""

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from scenario import free

SLIPPAGE = 0.9


class RoundTrips(ls.Strategy):
    """Buys and sells every stock at every close. Slippage carries each fill to its limit."""

    def on_bar(self, date):
        for symbol, close in self.get("close").dropna().items():
            self.broker.buy(symbol, close, 200)
            self.broker.sell(symbol, close, 200)


def computed_limits(data, **options):
    """`buy` and `sell` by symbol and date: the upper and the lower limit, if there are any."""
    rules = free(slippage=SLIPPAGE, limit_fill="traded", t_plus_one=False, volume_limit=None)
    bt = harness.backtest(data, RoundTrips(), rules, cash=1e10, **options)
    return bt.fills.pivot(index=["symbol", "date"], columns="side", values="price")


@pytest.fixture(scope="module")
def stock_list(market):
    return pd.read_csv(market / "reference/stock_list.csv").drop(columns="name")


@pytest.fixture(scope="module")
def rows(market, stock_list):
    """Every published row, with its `kind` and the engine's limits."""
    rows = pd.read_parquet(market / "reference/limit_prices_2025.parquet")
    rows = rows.sort_values(["symbol", "date"], ignore_index=True)
    sessions = pd.read_csv(market / "reference/trading_days.csv", parse_dates=["date"])["date"]
    rows["session"] = sessions.searchsorted(rows["date"])
    before = rows.groupby("symbol")[["session", "adj_factor"]].shift()
    follows = rows["session"] - before["session"] == 1
    rows["kind"] = np.select(
        [rows["up_limit"] > 99_999, ~follows, rows["adj_factor"] != before["adj_factor"]],
        ["no limit", "previous close not in the file", "ex-date"],
        "ordinary",
    )
    # A band is centred on its previous close, to within the half tick of rounding up twice.
    middle = ((rows["up_limit"] + rows["down_limit"]) * 100).round() // 2 / 100
    rows["preclose"] = middle.where(rows["kind"] == "previous close not in the file")
    shown = rows.drop(columns=["up_limit", "down_limit", "session", "kind"])
    limits = computed_limits(ls.Data.from_frame(shown, securities=stock_list))
    return rows.join(limits, on=["symbol", "date"])


def differing(rows):
    wrong = (rows["buy"] != rows["up_limit"]) | (rows["sell"] != rows["down_limit"])
    return rows.loc[wrong, ["symbol", "date", "buy", "up_limit", "sell", "down_limit"]]


def test_every_row_is_of_a_kind_checked_below(rows):
    assert len(rows) == 28_452
    assert rows["kind"].value_counts().to_dict() == {
        "ordinary": 20_305,
        "ex-date": 4,
        "previous close not in the file": 8_129,
        "no limit": 14,
    }


@pytest.mark.parametrize("kind", ["ordinary", "ex-date"])
def test_limits_from_the_previous_close_and_the_factor(rows, kind):
    assert differing(rows[rows["kind"] == kind]).to_dict("records") == []


def test_limits_from_the_middle_of_the_published_band(rows):
    """A weaker check, for the rows that follow a gap in the file: width and rounding only."""
    inferred = rows[rows["kind"] == "previous close not in the file"]
    assert differing(inferred).to_dict("records") == []


def test_new_listings_have_no_limit_where_none_is_published(rows):
    unlimited = rows[rows["kind"] == "no limit"]
    np.testing.assert_allclose(unlimited["buy"], unlimited["close"] * (1 + SLIPPAGE), rtol=1e-12)
    np.testing.assert_allclose(unlimited["sell"], unlimited["close"] * (1 - SLIPPAGE), rtol=1e-12)


def test_the_limits_of_march_2022(market, stock_list):
    published = pd.read_csv(market / "reference/limit_prices_2022.tsv", sep=r"\s+")
    published.columns = ["date", "symbol", "up_limit", "down_limit"]
    published["date"] = pd.to_datetime(published["date"])
    data = ls.Data(
        published["symbol"].unique(),
        adjust="bfq",
        datadir=market / "datadir",
        securities=stock_list,
    )
    limits = computed_limits(data, start_date="2022-03-01", end_date="2022-03-14")
    assert len(published) == len(limits) == 30
    assert differing(published.join(limits, on=["symbol", "date"])).to_dict("records") == []
