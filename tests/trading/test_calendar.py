"""The built-in trading calendar, and when a year counts as known."""

import numpy as np
import pandas as pd
import pytest

import liushui as ls
from liushui._base.native import core
from scenario import A, bars, free, play

# Made up, but of the usual shape.
HOLIDAYS_OF_2040 = [
    ("2040-01-02", "2040-01-02"),
    ("2040-02-13", "2040-02-17"),
    ("2040-04-04", "2040-04-04"),
    ("2040-04-30", "2040-05-02"),
    ("2040-06-14", "2040-06-14"),
    ("2040-10-01", "2040-10-05"),
]


def week_ends(dates, closures=()):
    """Whether each date ends its week, and whether the calendar knew."""
    rules = free(tables={"closures": pd.DataFrame(closures, columns=["from", "to"])})
    steps = dict.fromkeys(range(len(dates)), lambda s: s.is_last("week"))
    market = bars(A, *[10] * len(dates), dates=dates, preclose=10.0)
    bt = play(market, steps, rules if closures else free())
    return bt.strategy.returned, "calendar_unknown" not in [w.code for w in bt.warnings]


def test_2027_has_243_sessions():
    years = core.Calendar().known_sessions().astype("datetime64[D]").astype("datetime64[Y]")
    assert (years == np.datetime64("2027")).sum() == 243


def test_a_week_ends_before_the_holidays_of_2027():
    dates = ["2026-12-30", "2026-12-31", "2027-02-03", "2027-02-04", "2027-09-30"]
    assert week_ends(dates) == ([False, True, False, True, True], True)


def test_the_last_list_of_2026_is_for_the_fourth_of_january():
    market = bars(A, 10, 10, 10, dates=pd.bdate_range(end="2026-12-31", periods=3), preclose=10.0)
    bt = ls.Backtest(ls.Data.from_frame(market), ls.Rotation("close", top=1, every="week"))
    listed = ls.next_orders(bt, holdings={}, cash=100_000)
    assert listed.session == pd.Timestamp("2027-01-04")
    assert listed.orders["symbol"].tolist() == [A]


def test_every_built_in_year_is_known():
    assert week_ends([f"{year}-07-10" for year in range(2005, 2028)])[1]


def test_a_year_with_all_its_holidays_is_known():
    assert week_ends(["2040-09-27", "2040-09-28"], HOLIDAYS_OF_2040) == ([False, True], True)


@pytest.mark.parametrize("missing", HOLIDAYS_OF_2040)
def test_a_year_that_lacks_a_holiday_is_not_known(missing):
    assert not week_ends(["2040-07-10"], [row for row in HOLIDAYS_OF_2040 if row != missing])[1]


def test_a_known_year_says_nothing_of_those_before_it():
    assert not week_ends(["2039-07-12"], HOLIDAYS_OF_2040)[1]
