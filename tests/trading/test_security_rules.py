"""Price limits, kinds of security, and rule tables of the user's own."""

import math

import pandas as pd
import pytest

from scenario import (
    BEIJING,
    CHINEXT,
    DAYS,
    ETF,
    HOURS,
    STAR,
    A,
    B,
    bar,
    bars,
    buy_now,
    fees,
    filled,
    fills,
    flat,
    free,
    holdings,
    listing,
    order,
    outcomes,
    overriding,
    play,
    refused,
    sell_now,
    target,
    warned,
)


def reasons_on(last_bar, rules=None, *, symbol=A, columns=None, **data_options):
    """Why a buy and a sale at the open were not filled, after a close of 10."""
    steps = {0: buy_now(symbol, 10, 200), 1: [order(symbol, 200), order(symbol, -200)]}
    market = bars(symbol, 10, 10, last_bar, **(columns or {}))
    return tuple(play(market, steps, rules, **data_options).orders["reason"][1:])


BOTH_FILL, NO_BUY, NO_SALE = ("", ""), ("limit_up", ""), ("", "limit_down")


class TestPriceLimits:
    @pytest.mark.parametrize(
        ("limit_fill", "last_bar", "reasons"),
        [
            ("never", bar(11, 11, 10.5, 10.6), NO_BUY),
            ("never", bar(9, 9.5, 9, 9.4), NO_SALE),
            ("opened", bar(11, 11, 10.99, 11), BOTH_FILL),
            ("opened", bar(9, 9.01, 9, 9), BOTH_FILL),
            ("opened", 11, NO_BUY),
            ("opened", 9, NO_SALE),
            ("traded", 11, BOTH_FILL),
            ("traded", 9, BOTH_FILL),
        ],
    )
    def test_limit_fill(self, limit_fill, last_bar, reasons):
        assert reasons_on(last_bar, free(limit_fill=limit_fill)) == reasons

    def test_limits_can_be_switched_off(self):
        assert reasons_on(11, free(price_limits=False)) == BOTH_FILL

    @pytest.mark.parametrize(
        ("symbol", "st", "upper"),
        [(A, 1, 10.5), (CHINEXT, 1, 12), (STAR, 1, 12), (BEIJING, 1, 13), (ETF, 0, 11)],
    )
    def test_the_limit_follows_the_board_and_st(self, symbol, st, upper):
        for price, reasons in [(upper, NO_BUY), (upper - 0.01, BOTH_FILL)]:
            day = bar(price, upper, 10, 10, is_st=st)
            assert reasons_on(day, symbol=symbol) == reasons

    def test_a_files_limit_columns_win(self):
        narrow = {"up_limit": 10.3, "down_limit": 9.7}
        assert reasons_on(bar(10.3, 10.3, 10, 10), columns=narrow) == NO_BUY
        assert reasons_on(bar(9.7, 10, 9.7, 10), columns=narrow) == NO_SALE
        assert reasons_on(11, columns={"up_limit": 99999.999, "down_limit": 0.01}) == BOTH_FILL

    def test_a_blank_limit_is_computed(self):
        blank = bar(11, up_limit=math.nan, down_limit=math.nan)
        assert reasons_on(blank, columns={"up_limit": 11.0, "down_limit": 9.0}) == NO_BUY

    @pytest.mark.parametrize(
        ("last_bar", "reasons"),
        [
            (bar(11, 13, 11, 13), BOTH_FILL),
            (bar(9, 9, 7, 8), BOTH_FILL),
            (13, NO_BUY),
            (7, NO_SALE),
        ],
    )
    def test_a_bar_outside_the_band_is_unlimited_or_locked(self, last_bar, reasons):
        assert reasons_on(last_bar) == reasons

    def test_a_minute_bar_outside_the_band_frees_the_rest_of_its_session(self):
        market = bars(A, 10, 10, 10, 10, 13, 11, 10, 10, 11, dates=HOURS)
        bt = play(market, dict.fromkeys([3, 4, 7], order(A, 100)), period="60m")
        assert outcomes(bt) == [filled(100), filled(100), refused("limit_up")]

    @pytest.mark.parametrize(
        ("last_bar", "reasons"),
        [
            (10.5, NO_BUY),
            (9.5, NO_SALE),
            (10.49, BOTH_FILL),
            (bar(10.5, 10.5, 10, 10), NO_BUY),
            (bar(9.5, 10.5, 9.5, 10), NO_SALE),
            (bar(10.5, 10.51, 10, 10), BOTH_FILL),
            (bar(10.5, 10.5, 9.49, 10), BOTH_FILL),
        ],
    )
    def test_without_st_a_price_at_five_percent_is_locked_unless_passed(self, last_bar, reasons):
        assert reasons_on(last_bar, columns={"is_st": None}) == reasons
        assert reasons_on(last_bar, columns={"is_st": 0.0}) == BOTH_FILL

    def test_without_st_a_minute_at_five_percent_is_locked_until_the_session_passes_it(self):
        market = bars(
            A, *[10] * 4, bar(10.5, 10.5, 10.4, 10.4), 10.6, 10.5, dates=HOURS, is_st=None
        )
        bt = play(market, dict.fromkeys([3, 5], order(A, 100)), free(), period="60m")
        assert [fill[0] for fill in fills(bt)] == [5, 6]

    def test_without_st_an_order_may_be_priced_past_five_percent(self):
        market = bars(A, 10, bar(10.2, 10.5, 10, 10), is_st=None)
        assert fills(play(market, {0: order(A, 100, limit=10.9)})) == [(1, A, 100, 10.2)]

    @pytest.mark.parametrize(
        ("price", "reasons"),
        [(10.98, NO_BUY), (11.02, NO_BUY), (10.97, BOTH_FILL), (9.02, NO_SALE), (9.03, BOTH_FILL)],
    )
    def test_adjusted_prices_are_judged_by_their_return(self, price, reasons):
        day = bar(price, max(price, 10), min(price, 10), 10)
        assert reasons_on(day, adjust="qfq") == reasons

    @pytest.mark.parametrize(
        ("symbol", "listed", "free_sessions", "step"),
        [
            (A, "2023-04-07", 1, 0.1),
            (A, "2023-04-10", 5, 0.1),
            (CHINEXT, "2020-08-21", 1, 0.2),
            (CHINEXT, "2020-08-24", 5, 0.2),
            (STAR, "2019-07-22", 5, 0.2),
            (BEIJING, "2022-03-01", 1, 0.3),
        ],
    )
    def test_the_ordinary_limit_starts_after_a_listings_first_sessions(
        self, symbol, listed, free_sessions, step
    ):
        top = round(10 * (1 + step), 2)
        market = bars(symbol, *[bar(top, top, 10, 10)] * 7, dates=pd.bdate_range(listed, periods=7))
        steps = dict.fromkeys(range(6), order(symbol, 200))
        bt = play(market, steps, securities=listing(symbol, listed))
        assert list(bt.orders["reason"]) == [""] * (free_sessions - 1) + ["limit_up"] * (
            7 - free_sessions
        )

    def test_a_listings_sessions_skip_holidays_and_count_before_the_data(self):
        # Listed on the Friday before a week's holiday: sessions 3 to 6.
        dates = ["2024-10-08", "2024-10-09", "2024-10-10", "2024-10-11"]
        market = bars(A, *[bar(11, 11, 10, 10)] * 4, dates=dates)
        steps = dict.fromkeys(range(3), order(A, 100))
        bt = play(market, steps, securities=listing(A, "2024-09-27"))
        assert outcomes(bt) == [filled(100), filled(100), refused("limit_up")]


class TestSecurities:
    @pytest.mark.parametrize(
        "symbol",
        ["000300.SH", "399001.SZ", "899050.BJ", "113050.SH", "128095.SZ", "900901.SH", "200002.SZ"],
    )
    def test_indices_bonds_and_b_shares_are_not_tradable(self, symbol):
        steps = {0: [order(symbol, 100), buy_now(symbol, 10, 100), target({symbol: 0.5})]}
        bt = play(flat(symbol), steps)
        assert outcomes(bt) == [refused("not_tradable")] * 3
        assert warned(bt, symbol)

    @pytest.mark.parametrize(
        ("spelling", "index"),
        [
            ("932000", "932000.CSI"),
            ("932000.SH", "932000.CSI"),
            ("csi932000", "932000.CSI"),
            ("h00300", "H00300.CSI"),
            ("H00300.XSHG", "H00300.CSI"),
            ("932000CNY010.csi", "932000CNY010.CSI"),
            ("980017", "980017.SZ"),
        ],
    )
    def test_other_publishers_indices_are_not_tradable(self, spelling, index):
        bt = play(flat(spelling), {0: order(index, 100)})
        assert outcomes(bt) == [refused("not_tradable")]

    def test_a_bank_and_an_index_share_their_digits(self):
        steps = {0: [order("000001.SH", 100), order("000001.SZ", 100)]}
        assert holdings(play(flat("000001.SH", "000001.SZ"), steps)) == {"000001.SZ": 100}

    @pytest.mark.parametrize("symbol", ["ACME", "777777.SH"])
    def test_an_unrecognised_code_is_a_shenzhen_main_board_stock(self, symbol):
        market = bars(symbol, 10, 10, 11, dates=pd.bdate_range("2014-06-09", periods=3))
        steps = {0: [order(symbol, 150), order(symbol, 100)], 1: order(symbol, 100)}
        bt = play(market, steps, free(taxes=True))
        assert outcomes(bt) == [refused("lot"), filled(100), refused("limit_up")]
        assert fees(bt) == [(0, 0, 0)]  # Shanghai charged a transfer fee then
        assert warned(bt, "unrecognised")

    def test_any_spelling_is_accepted_and_the_callers_is_handed_back(self):
        bt = play(flat("sz.000001"), {0: order("000001.XSHE", 100)})
        assert fills(bt) == [(1, "sz.000001", 100, 10)]


class TestRuleTables:
    def test_a_fund_can_be_made_t_plus_zero(self):
        other = "510500.SH"
        steps = {0: [step(s, 10, 100) for s in (ETF, other) for step in (buy_now, sell_now)]}
        rules = overriding("settlement", code="510500", sell_after=0, new_shares_after=0)
        assert play(flat(ETF, other), steps).strategy.returned == [True, False, True, False]
        assert play(flat(ETF, other), steps, rules).strategy.returned == [True, False, True, True]

    def test_a_fund_can_be_given_a_wider_limit(self):
        rules = overriding("limits", code="510300", percent=20)
        assert reasons_on(11, rules, symbol=ETF) == BOTH_FILL
        assert reasons_on(bar(12, 12, 11, 11), rules, symbol=ETF) == NO_BUY

    def test_a_row_holds_between_its_dates(self):
        rules = overriding("stamp_duty", buy=0.01, sell=0.01, **{"from": DAYS[2], "to": DAYS[3]})
        bt = play(flat(A, count=5), dict.fromkeys(range(4), order(A, 100)), rules)
        assert bt.fills["stamp_duty"].tolist() == [0, 10, 10, 0]

    def test_a_code_keeps_its_leading_zeros(self):
        rules = overriding("lots", code="000001", tick=0.01, minimum=10, step=10)
        bt = play(flat(A, B), {0: [order(A, 30), order(B, 30)]}, rules)
        assert outcomes(bt) == [filled(30), refused("lot")]

    def test_a_new_range_of_codes_can_be_given_a_board(self):
        rules = overriding("boards", exchange="SH", code="777*", board="star")
        bt = play(flat("777777.SH"), {0: order("777777.SH", 201)}, rules)
        assert outcomes(bt) == [filled(201)]
        assert not warned(bt, "unrecognised")

    def test_tables_can_be_a_folder(self, tmp_path):
        (tmp_path / "limits.csv").write_text("code,percent,Remarks\n000001,3,a trial\n")
        assert reasons_on(bar(10.3, 10.3, 10, 10), free(tables=tmp_path)) == NO_BUY
