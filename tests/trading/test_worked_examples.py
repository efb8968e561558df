"""The 24 worked examples of the market's rules, each computed by hand in exact decimals."""

import pandas as pd
import pytest

import liushui as ls
from scenario import (
    BEIJING,
    CHINEXT,
    ETF,
    SHANGHAI,
    STAR,
    A,
    action,
    bar,
    bars,
    events,
    fees,
    fills,
    free,
    holdings,
    listing,
    order,
    outcomes,
    play,
    target,
)

COSTS = ls.Rules(slippage=0)
TAXES = free(taxes=True)
# Slippage never passes a limit, so this much of it puts each fill on one.
TO_THE_LIMIT = free(slippage=0.9, limit_fill="traded", t_plus_one=False)


def days_to(date, count=2):
    return pd.bdate_range(end=date, periods=count)


def limits_on_the_last_bar(market, **data_options):
    """(upper, lower), as the prices of a buy and a sale that slip as far as they can."""
    symbol, close = market.iloc[-1][["symbol", "close"]]
    round_trip = [
        lambda s: s.broker.buy(symbol, close, 1000),
        lambda s: s.broker.sell(symbol, close, 1000),
    ]
    bt = play(market, {len(market) - 1: round_trip}, TO_THE_LIMIT, cash=1e6, **data_options)
    return tuple(bt.fills["price"])


def cash_change(bt):
    return round(bt.results["cash"].iloc[-1] - bt.results["cash"].iloc[-2], 6)


def test_01_limits_follow_the_rounded_ex_rights_price():
    market = bars(SHANGHAI, 15.47, bar(11.75, 12.93, 11.72, 12.93), dates=days_to("2017-05-25"))
    actions = action(SHANGHAI, "2017-05-25", cash=0.2, transfer=0.3)
    assert limits_on_the_last_bar(market, actions=actions) == (12.93, 10.58)


LIMITS = {
    "02": (SHANGHAI, "2024-03-05", False, 1.15, 1.27, 1.04),
    "03": (SHANGHAI, "2024-03-05", False, 4.35, 4.79, 3.92),
    "04-st": (SHANGHAI, "2026-07-03", True, 4.30, 4.52, 4.09),
    "04-st-after-the-reform": (SHANGHAI, "2026-07-06", True, 4.30, 4.73, 3.87),
    "05-chinext": (CHINEXT, "2020-08-21", False, 25.13, 27.64, 22.62),
    "05-chinext-after-the-reform": (CHINEXT, "2020-08-24", False, 25.13, 30.16, 20.10),
    "06-etf": (ETF, "2024-03-05", False, 1.005, 1.106, 0.905),
    "07-beijing": (BEIJING, "2026-08-21", False, 4.62, 6.00, 3.24),
    "07-beijing-dear": ("920982.BJ", "2026-08-21", False, 123.75, 160.87, 86.63),
    "08-beijing-cheap": (BEIJING, "2024-03-05", False, 0.70, 0.91, 0.49),
    "09-one-tick": (A, "2024-03-05", False, 0.04, 0.05, 0.03),
}
# Its upper limit is twice the price, beyond the reach of slippage.
LOWEST_PRICE = {"09-lowest-price": (A, "2024-03-05", False, 0.01, 0.02, 0.01)}


def each_limit(cases):
    names = ("symbol", "date", "st", "previous", "upper", "lower")
    return pytest.mark.parametrize(names, cases.values(), ids=cases)


@each_limit(LIMITS)
def test_02_to_09_slippage_stops_at_the_limits(symbol, date, st, previous, upper, lower):
    market = bars(symbol, previous, previous, dates=days_to(date), is_st=float(st))
    assert limits_on_the_last_bar(market) == (upper, lower)


@each_limit(LIMITS | LOWEST_PRICE)
def test_02_to_09_a_limit_refuses_and_one_tick_inside_fills(
    symbol, date, st, previous, upper, lower
):
    tick = 0.001 if symbol == ETF else 0.01
    day = bar(previous, upper, lower, previous)
    market = bars(symbol, previous, day, dates=days_to(date), is_st=float(st))
    steps = [
        lambda s: s.broker.buy(symbol, upper, 100),
        lambda s: s.broker.buy(symbol, round(upper - tick, 3), 100),
        lambda s: s.broker.sell(symbol, lower, 100),
        lambda s: s.broker.sell(symbol, round(lower + tick, 3), 100),
    ]
    assert outcomes(play(market, {1: steps}, free(t_plus_one=False, named_prices=True))) == [
        (0, "refused", "limit_up"),
        (100, "filled", ""),
        (0, "refused", "limit_down"),
        (100, "filled", ""),
    ]


def test_10_a_listing_day_in_2019_allows_44_percent_up_and_36_down():
    market = bars(SHANGHAI, bar(14.81, 17.77, 14.81, 16, preclose=12.34), dates=["2019-06-03"])
    securities = listing(SHANGHAI, "2019-06-03")
    assert limits_on_the_last_bar(market, securities=securities) == (17.77, 7.90)


@pytest.mark.parametrize(("session", "limits"), [(1, None), (5, None), (6, (13.57, 11.11))])
def test_10_a_listing_since_april_2023_has_no_limit_for_five_days(session, limits):
    dates = pd.bdate_range("2023-04-10", periods=session)
    market = bars(SHANGHAI, *[12.34] * session, dates=dates, preclose=12.34)
    found = limits_on_the_last_bar(market, securities=listing(SHANGHAI, "2023-04-10"))
    assert found == (limits or (23.446, 1.234))  # the whole 90% of slippage


def test_11_a_rights_issue():
    market = bars(A, 18, 18, 15.23)
    actions = action(A, "2024-03-06", rights=0.3, rights_price=6)
    assert limits_on_the_last_bar(market, actions=actions) == (16.75, 13.71)
    assert events(play(market, {0: order(A, 1000)}, actions=actions)) == [(2, "rights", 300, -1800)]


@pytest.mark.parametrize(
    ("symbol", "date", "shares", "price", "charged", "change"),
    [
        (SHANGHAI, "2026-12-01", 100, 10.00, (5.00, 0, 0.01), -1_005.01),
        (SHANGHAI, "2007-05-29", 10_000, 12.35, (30.88, 123.50, 10.00), -123_664.38),
        (SHANGHAI, "2007-05-30", 10_000, 12.35, (30.88, 370.50, 10.00), -123_911.38),
        (A, "2007-05-30", 10_000, 12.35, (30.88, 370.50, 0), -123_901.38),
    ],
)
def test_12_to_14_the_cost_of_a_buy(symbol, date, shares, price, charged, change):
    market = bars(symbol, price, price, dates=days_to(date))
    bt = play(market, {0: order(symbol, shares)}, COSTS, cash=200_000)
    assert fees(bt) == [charged]
    assert cash_change(bt) == change


@pytest.mark.parametrize(
    ("symbol", "date", "price", "charged", "change"),
    [
        (SHANGHAI, "2022-04-28", 12.35, (30.88, 123.50, 2.47), 123_343.15),
        (SHANGHAI, "2023-08-25", 12.35, (30.88, 123.50, 1.24), 123_344.38),
        (SHANGHAI, "2023-08-28", 12.35, (30.88, 61.75, 1.24), 123_406.13),
        (ETF, "2024-03-06", 3.987, (9.97, 0, 0), 39_860.03),
    ],
)
def test_15_to_17_the_proceeds_of_a_sale(symbol, date, price, charged, change):
    market = bars(symbol, price, price, price, dates=days_to(date, 3))
    bt = play(market, {0: order(symbol, 10_000), 1: order(symbol, -10_000)}, COSTS, cash=200_000)
    assert fees(bt)[1] == charged
    assert cash_change(bt) == change


@pytest.mark.parametrize(
    ("shares", "is_valid"),
    [(50, True), (100, True), (150, True), (200, True), (250, True), (30, False), (120, False)],
)
def test_18_selling_from_250_main_board_shares(shares, is_valid):
    bt = play(
        bars(A, 10, 10, 8, 8),
        {0: order(A, 200), 2: order(A, -shares)},
        actions=action(A, "2024-03-06", transfer=0.25),
    )
    assert outcomes(bt)[1] == ((shares, "filled", "") if is_valid else (0, "refused", "lot"))


@pytest.mark.parametrize("shares", [1, 99, 100, 198, 199])
def test_18_selling_from_199_star_shares(shares):
    steps = {0: order(STAR, 399), 1: order(STAR, -200), 2: order(STAR, -shares)}
    bt = play(bars(STAR, 10, 10, 10, 10), steps)
    assert outcomes(bt)[2] == ((199, "filled", "") if shares == 199 else (0, "refused", "lot"))


@pytest.mark.parametrize(
    ("symbol", "bought"),
    [
        (SHANGHAI, [100, 100, 200, 200]),
        (CHINEXT, [100, 100, 200, 200]),
        (STAR, [0, 0, 201, 299]),
        (BEIJING, [150, 199, 201, 299]),
    ],
)
def test_19_a_buy_rounds_down_to_a_legal_size(symbol, bought):
    runs = [
        play(bars(symbol, 10, 10), {0: target({symbol: shares * 10 / 100_000})})
        for shares in (150, 199, 201, 299)
    ]
    assert [holdings(bt).get(symbol, 0) for bt in runs] == bought


@pytest.mark.parametrize(
    ("symbol", "shares", "cost"),
    [(SHANGHAI, 2900, 96_682.13), (STAR, 2999, 99_982.66), (BEIJING, 2999, 99_982.66)],
)
def test_20_the_largest_buy_leaves_room_for_its_fees(symbol, shares, cost):
    market = bars(symbol, 33.33, 33.33, dates=days_to("2026-12-01"))
    bt = play(market, {0: target({symbol: 1})}, COSTS)
    assert fills(bt) == [(1, symbol, shares, 33.33)]
    assert cash_change(bt) == -cost


def hold_over_the_event_of_example_1(sold_on):
    dates = ["2017-05-09", "2017-05-10", "2017-05-24", "2017-05-25", sold_on]
    return play(
        bars(SHANGHAI, 15.47, 15.47, 15.47, 11.75, 11.75, dates=dates),
        {0: order(SHANGHAI, 1000), 3: target({})},
        TAXES,
        actions=action(SHANGHAI, "2017-05-25", cash=0.2, transfer=0.3),
    )


def test_21_new_shanghai_shares_are_sellable_the_day_after():
    bt = hold_over_the_event_of_example_1("2017-05-26")
    assert events(bt)[:2] == [(3, "dividend", 0, 200), (3, "bonus_shares", 300, 0)]
    assert bt.strategy.held[3][SHANGHAI]["sellable"] == 1000
    assert fills(bt)[1] == (4, SHANGHAI, -1300, 11.75)


@pytest.mark.parametrize(
    ("sold_on", "tax"),
    [("2017-06-09", 40), ("2017-06-12", 20), ("2018-05-10", 20), ("2018-05-11", 0)],
)
def test_21_dividend_tax_falls_with_the_holding_period(sold_on, tax):
    bt = hold_over_the_event_of_example_1(sold_on)
    assert events(bt)[2:] == ([(4, "dividend_tax", 0, -tax)] if tax else [])


def test_22_lots_are_taxed_first_in_first_out():
    dates = ["2024-02-29", "2024-03-01", "2025-05-06", "2025-06-10", "2025-06-19", "2025-07-01"]
    bt = play(
        bars(A, 10, 10, 10, 10, 9.5, 9.5, dates=dates),
        {0: order(A, 1000), 1: order(A, 500), 2: order(A, 500), 4: order(A, -1800)},
        TAXES,
        actions=action(A, "2025-06-19", cash=0.5, record_date="2025-06-18"),
    )
    assert events(bt) == [(4, "dividend", 0, 1000), (5, "dividend_tax", 0, -55)]


def test_23_in_2014_part_of_the_tax_is_withheld():
    bt = play(
        bars(A, 10, 10, 9.5, 9.5, dates=days_to("2014-06-13", 4)),
        {0: order(A, 1000), 2: order(A, -1000)},
        TAXES,
        actions=action(A, "2014-06-12", cash=0.5),
    )
    assert bt.results["cash"].tolist()[1:3] == [90_000, 90_475]
    assert events(bt)[-1] == (3, "dividend_tax", 0, -75)


@pytest.mark.parametrize(
    ("before", "after", "actions"),
    [
        ({"preclose": 15.47}, {"preclose": 11.75}, None),
        ({"factor": 7.128788}, {"factor": 9.385732}, None),
        ({}, {}, action(SHANGHAI, "2017-05-25", cash=0.2, transfer=0.3)),
    ],
    ids=["preclose", "factor", "actions"],
)
def test_24_the_return_over_an_ex_date_is_the_true_one(before, after, actions):
    market = bars(SHANGHAI, bar(15.47, **before), bar(12.93, **after), dates=days_to("2017-05-25"))
    returns = ls.Data.from_frame(market, actions=actions).compute("close / delay(close, 1) - 1")
    assert returns.iloc[-1, 0] == pytest.approx(12.93 / 11.75 - 1, rel=1e-12)
