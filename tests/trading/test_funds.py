"""Funds' limits, settlement and slippage, by their codes and names."""

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from scenario import (
    ETF,
    A,
    action,
    bar,
    bars,
    buy_now,
    events,
    fees,
    filled,
    fills,
    free,
    holdings,
    listing,
    order,
    outcomes,
    play,
    refused,
    sell_now,
)

GOLD, BOND, MONEY, UNLISTED = "518880.SH", "511010.SH", "511880.SH", "159000.SZ"


def rules_of(symbol, day="2024-03-04", name=None, **options):
    """Its limit in percent, whether it trades T+0, and whether the run doubts those."""
    market = bars(symbol, 10, 10, dates=pd.bdate_range(end=day, periods=2))
    steps = {1: [buy_now(symbol, 10, 100), sell_now(symbol, 10, 100)]}
    slippage = dict.fromkeys(["fund", "bond_fund", "money_fund"], 0.9)
    securities = None if name is None else listing(symbol).assign(name=name)
    bt = play(market, steps, free(slippage=slippage, **options), securities=securities)
    is_assumed = "fund_rules_assumed" in [warning.code for warning in bt.warnings]
    return round(bt.fills["price"][0] * 10 - 100), len(bt.fills) == 2, is_assumed


@pytest.mark.parametrize(
    ("symbols", "percent", "same_day"),
    [
        ("510300.SH 512100.SH 563300.SH 159919.SZ 159335.SZ 161725.SZ 508000.SH", 10, False),
        ("588000.SH 589999.SH 506000.SH 159915.SZ 159814.SZ 159991.SZ 160223.SZ", 20, False),
        ("511010.SH 511599.SH 551030.SH 159816.SZ 511990.SH 511880.SH 159001.SZ", 10, True),
        ("518880.SH 159934.SZ 159985.SZ 513100.SH 520999.SH 510900.SH 159920.SZ", 10, True),
    ],
)
def test_a_funds_code_gives_its_rules(symbols, percent, same_day):
    for symbol in symbols.split():
        assert rules_of(symbol) == (percent, same_day, False), symbol


@pytest.mark.parametrize(
    ("symbol", "day", "percent", "same_day"),
    [
        ("506000.SH", "2020-08-20", 10, False),
        ("506000.SH", "2020-08-21", 20, False),
        ("159915.SZ", "2020-08-21", 10, False),
        ("159915.SZ", "2020-08-24", 20, False),
        ("513100.SH", "2015-01-16", 10, False),
        ("513100.SH", "2015-01-19", 10, True),
    ],
)
def test_the_rules_begin_on_their_dates(symbol, day, percent, same_day):
    assert rules_of(symbol, day) == (percent, same_day, False)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("创业板算力ETF", (20, False, False)),
        ("双创50ETF", (20, False, False)),
        ("科创债ETF", (10, True, False)),
        ("港股通医疗ETF", (10, True, False)),
        ("恒生A股电网ETF", (10, False, False)),
        ("黄金股ETF", (10, False, False)),
        ("央企科创ETF", (10, False, True)),
        (None, (10, False, True)),
    ],
)
def test_a_newer_fund_goes_by_its_name_or_is_warned_of(name, expected):
    assert rules_of(UNLISTED, name=name) == expected


def test_the_code_outranks_the_name():
    assert rules_of(ETF, name="创业板ETF") == (10, False, False)


@pytest.mark.parametrize(
    ("table", "row", "expected"),
    [
        ("funds", {"fund": "cross_border"}, (10, True, False)),
        ("limits", {"percent": 20}, (20, False, False)),
    ],
)
def test_a_row_of_ones_own_settles_a_fund(table, row, expected):
    tables = {table: pd.DataFrame([{"code": UNLISTED[:6], **row}])}
    assert rules_of(UNLISTED, tables=tables) == expected


def test_an_unknown_kind_of_fund_is_refused():
    with pytest.raises(ls.Error, match="cross_border"):
        ls.Rules(tables={"funds": pd.DataFrame([{"code": "159000", "fund": "crossborder"}])})


def test_a_551_fund_pays_no_stock_taxes():
    steps = {0: [buy_now("551030.SH", 100, 1000), sell_now("551030.SH", 100, 1000)]}
    bt = play(bars("551030.SH", 100), steps, free(taxes=True))
    assert fees(bt) == [(0, 0, 0)] * 2


class TestWorkedExamples:
    def test_a_twenty_percent_fund(self):
        fund, dates = "159915.SZ", ["2024-09-30", "2024-10-08"]
        steps = {0: [buy_now(fund, 2.232, 100), order(fund, 100), order(fund, -100)]}
        for price, expected in [
            (2.678, [refused("limit_up"), filled(100)]),
            (2.677, [filled(100), filled(100)]),
            (1.787, [filled(100), filled(100)]),
            (1.786, [filled(100), refused("limit_down")]),
        ]:
            assert outcomes(play(bars(fund, 2.232, price, dates=dates), steps))[1:] == expected

    def test_a_round_trip_within_a_session(self):
        def round_trip(fund):
            steps = {0: order(fund, 10_000), 1: sell_now(fund, 5.02, 10_000)}
            return play(bars(fund, 5, bar(5, 5.02, 5, 5.02)), steps, ls.Rules(slippage=0))

        gold = round_trip(GOLD)
        assert fees(gold) == [(12.5, 0, 0), (12.55, 0, 0)]
        assert gold.metrics["final_equity"] == 100_174.95
        assert outcomes(round_trip(ETF)) == [filled(10_000), refused("t_plus_one")]

    def test_a_consolidation(self):
        fund = "512100.SH"
        bt = play(
            bars(fund, 0.982, 2.686, dates=["2022-09-01", "2022-09-05"]),
            {0: buy_now(fund, 0.982, 10_100)},
            actions=action(fund, "2022-09-05", transfer=0.36555 - 1),
        )
        # Of 3,692.055 units, the fraction is paid out at 2.686.
        assert holdings(bt) == {fund: 3692}
        assert events(bt) == [(1, "consolidation", 3692 - 10_100, 0.15)]

    def test_a_distribution_is_untaxed(self):
        bt = play(
            bars(ETF, 4.144, 4.08, dates=["2023-01-13", "2023-01-16"]),
            {0: buy_now(ETF, 4.144, 10_000), 1: sell_now(ETF, 4.08, 10_000)},
            free(taxes=True),
            actions=action(ETF, "2023-01-16", cash=0.064),
        )
        assert events(bt) == [(1, "dividend", 0, 640)]
        assert bt.metrics["final_equity"] == 100_000


class TestSlippage:
    SYMBOLS = (A, ETF, BOND, MONEY)

    def market(self):
        return [bars(symbol, 100, 100, 100) for symbol in self.SYMBOLS]

    def steps(self):
        return {
            number: [order(symbol, shares) for symbol in self.SYMBOLS]
            for number, shares in enumerate([100, -100])
        }

    @pytest.mark.parametrize(
        ("rules", "yuan"),
        [
            (ls.Rules(), [0.1, 0.1, 0.001, 0.001]),
            (ls.Rules(slippage=0.002), [0.2, 0.2, 0.001, 0.001]),
            (ls.Rules(slippage=0), [0, 0, 0, 0]),
            (ls.Rules(slippage=ls.ticks(2)), [0.02, 0.002, 0.002, 0.002]),
            (ls.Rules(slippage={"ticks": 0.5}), [0.005, 0.0005, 0.0005, 0.0005]),
            (ls.Rules(slippage={"fund": ls.ticks(3)}), [0.1, 0.003, 0.003, 0.003]),
            (ls.Rules(slippage={"stock": {"ticks": 1}, "bond_fund": 0.01}), [0.01, 0.1, 1, 0.001]),
            (ls.Rules.frictionless(slippage={"money_fund": ls.ticks(1)}), [0, 0, 0, 0.001]),
            (ls.Rules.qka(), [0.1, 0.1, 0.1, 0.1]),
        ],
    )
    def test_each_kind_slips_its_own_way(self, rules, yuan):
        prices = [fill[3] for fill in fills(play(self.market(), self.steps(), rules))]
        assert prices == [round(100 + side * slip, 4) for side in (1, -1) for slip in yuan]

    def test_ticks_stop_at_the_price_limit(self):
        bt = play(bars(A, 10, 10.98), {0: order(A, 100)}, free(slippage=ls.ticks(5)))
        assert fills(bt) == [(1, A, 100, 11)]

    def test_a_tick_is_scaled_with_adjusted_prices(self):
        # Each share really cost 10, so a tick of 0.01 is 0.05 of these prices.
        market = bars(A, 50, 50, volume=1e6, amount=1e7)
        bt = play(market, {0: order(A, 100)}, free(slippage=ls.ticks(1)), adjust="hfq")
        assert fills(bt) == [(1, A, 100, 50.05)]

    @pytest.mark.parametrize(
        ("slippage", "words"),
        [
            ({"etf": 0.001}, "'etf', but must be one of 'stock', 'fund'"),
            ({"fund": "1"}, "slippage of fund is '1'"),
            ({"fund": {"tick": 1}}, "ls.ticks"),
            ({"fund": 2}, "below 1"),
            ({"ticks": -1}, "-1 ticks"),
            ({"ticks": np.nan}, "ticks, but must be from 0"),
        ],
    )
    def test_a_bad_slippage_is_refused(self, slippage, words):
        with pytest.raises(ls.Error, match=words):
            ls.Rules(slippage=slippage)

    def test_it_is_saved_and_reported(self, tmp_path):
        rules = ls.Rules(slippage={"stock": 0.002, "fund": ls.ticks(2)})
        run = ls.load(play(self.market(), self.steps(), rules).save(tmp_path / "run"))
        assert ls.Rules(slippage=run.manifest["rules"]["slippage"]) == rules
        page = run.report(output_path=tmp_path / "page.html", language="zh").read_text("utf-8")
        assert "股票 0.002; 基金 2 个最小价位" in page


class BuysAndSellsEverything(ls.Strategy):
    """Holds plenty of each fund from its first close, and then trades 100 both ways each bar."""

    def on_bar(self, date):
        for symbol, close in self.get("close").dropna().items():
            if symbol not in self.broker.positions:
                self.broker.buy(symbol, close, 1_000_000)
            else:
                self.order(symbol, 100)
                self.order(symbol, -100)


@pytest.fixture(scope="module")
def folder(market):
    return market.parent / "instruments/funds"


@pytest.fixture(scope="module")
def fund_list(folder):
    return pd.read_csv(folder / "fund_list.csv", index_col="symbol")


@pytest.fixture(scope="module")
def true_limits(folder, fund_list):
    """Each traded bar in thousandths of a yuan, with the limits that its listed percent gives."""
    actions = pd.read_csv(folder / "actions.csv", parse_dates=["ex_date"])
    frames = {}
    for file in sorted((folder / "datadir/merged/1d/bfq").glob("*.parquet")):
        rows = pd.read_parquet(file).query("volume > 0")
        base = rows["close"].shift()
        for row in actions[actions["symbol"] == file.stem].itertuples():
            day = rows.index[rows.index >= row.ex_date][:1]
            base[day] = (base[day] - row.cash) / (1 + row.transfer)
        ticks = np.floor(base * 1000 + 0.5 + 1e-6)
        since = "2020-08-21" if file.stem.endswith("SH") else "2020-08-24"
        percent = np.where(rows.index >= since, fund_list["limit_percent"][file.stem], 10)
        frames[file.stem] = (
            (rows[["open", "high", "low", "close"]] * 1000)
            .round()
            .assign(
                upper=(ticks * (100 + percent) + 50) // 100,
                lower=(ticks * (100 - percent) + 50) // 100,
            )
        )
    return pd.concat(frames, names=["symbol", "date"]).dropna()


@pytest.mark.parametrize(("fill", "quote"), [("next_open", "open"), ("next_close", "close")])
def test_real_funds_fill_within_their_limits_and_are_refused_only_on_them(
    folder, true_limits, fill, quote
):
    data = ls.Data(
        datadir=folder / "datadir",
        actions=pd.read_csv(folder / "actions.csv").iloc[:, :4],
        # Some files end early, and the actions lack money funds' income and recent dividends.
        accept=["bars_end", "fund_income", "ex_dates_unknown", "impossible_move"],
    )
    slippage = dict.fromkeys(["fund", "bond_fund", "money_fund"], 0.9)
    rules = free(slippage=slippage, fill=fill, volume_limit=None, lots=False)
    bt = harness.backtest(data, BuysAndSellsEverything(), rules, cash=1e11)
    assert "fund_rules_assumed" not in [warning.code for warning in bt.warnings]

    is_inside = true_limits.eval("low >= lower and high <= upper")
    # That day's dividend is missing from the actions, so its true limits are not known.
    assert list(true_limits.index[~is_inside]) == [("162703.SZ", pd.Timestamp("2022-03-30"))]
    limits = true_limits[is_inside]
    # Slippage carries each fill to its limit, and no further.
    made = bt.fills.query("shares < 1_000_000").join(limits, on=["symbol", "date"], how="inner")
    assert len(made) > 300_000
    bound = made["upper"].where(made["side"] == "buy", made["lower"])
    assert made[(made["price"] * 1000).round(6) != bound].to_dict("records") == []

    orders = bt.orders.query("shares < 1_000_000")
    sessions = bt.results.index
    orders = orders[orders["date"] < sessions[-1]]
    orders = orders.assign(date=sessions[sessions.searchsorted(orders["date"]) + 1])
    orders = orders.join(limits, on=["symbol", "date"], how="inner")
    locked = orders[quote] == orders["upper"].where(orders["side"] == "buy", orders["lower"])
    assert locked.sum() > 50
    assert set(orders["reason"][locked]) == {"limit_up", "limit_down"}
    assert set(orders["reason"][~locked]) == {""}


def test_every_listed_fund_has_its_kinds_rules(fund_list):
    market = bars(A, 10, 10).drop(columns="symbol").merge(fund_list.index.to_series(), "cross")
    steps = {1: [step(s, 10, 100) for s in fund_list.index for step in (buy_now, sell_now)]}
    slippage = dict.fromkeys(["fund", "bond_fund", "money_fund"], 0.9)
    bt = play(market, steps, free(slippage=slippage), cash=1e9)
    found = bt.fills.pivot(index="symbol", columns="side", values="price").loc[fund_list.index]
    assert (found["buy"] * 10 - 100).round().tolist() == fund_list["limit_percent"].tolist()
    # The list takes this one for a stock fund, but 国开 are a policy bank's bonds.
    differing = found["sell"].isna() != fund_list["sell_after"].astype(bool)
    assert list(fund_list.index[differing]) == ["159650.SZ"]
