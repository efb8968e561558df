"""Every metric against plain arithmetic, and against empyrical where the definitions agree."""

import math

import empyrical
import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls

A, B, INDEX = "000001.SZ", "000002.SZ", "000300.SH"
YEAR, RISK_FREE = 243, 0.03
FREE = ls.Rules.frictionless()


def close_to(expected):
    return pytest.approx(expected, rel=1e-10, abs=1e-12)


def days(count, start="2023-11-01"):
    return pd.bdate_range(start, periods=count, name="date")


def frame_of(symbol, closes):
    closes = pd.Series(closes, days(len(closes)), float)
    prices = dict.fromkeys(("open", "high", "low", "close"), closes)
    return pd.DataFrame(
        prices | {"symbol": symbol, "volume": 1e9, "preclose": closes.shift()}
    ).reset_index()


class Trades(ls.Strategy):
    def __init__(self, trades):
        """Bar number → shares of A, traded at that close."""
        self._trades, self._bar = trades, 0

    def on_bar(self, date):
        if shares := self._trades.get(self._bar):
            trade = self.broker.buy if shares > 0 else self.broker.sell
            assert trade(A, self.get("close")[A], abs(shares))
        self._bar += 1


def run(closes, trades, rules=FREE, cash=10_000, actions=None, **options):
    data = ls.Data.from_frame(frame_of(A, closes), actions=actions)
    return harness.backtest(data, Trades(trades), rules, cash=cash, **options)


def walk(seed, count=300):
    steps = np.random.default_rng(seed).normal(0.0005, 0.02, count)
    return pd.Series(np.round(10 * np.cumprod(1 + steps), 2), days(count))


STOCK = walk(1)
LEVELS = STOCK * 100 + walk(2) * 200
# 800 shares are bought on the first day, for a commission of 50.
TOTALS = 10_000 - 50 + 800 * (STOCK - STOCK.iloc[0])
RETURNS = TOTALS.pct_change().dropna()


def holding(**options):
    return run(STOCK, {0: 800}, ls.Rules.frictionless(min_commission=50), **options)


@pytest.fixture(scope="module")
def held():
    return holding(benchmark=LEVELS)


def test_return_and_risk_follow_their_formulas(held):
    growth = TOTALS.iloc[-1] / 10_000
    annual = growth ** (YEAR / 300) - 1
    volatility = RETURNS.std() * math.sqrt(YEAR)
    downside = math.sqrt((RETURNS.clip(upper=0) ** 2).mean() * YEAR)
    drawdown = (TOTALS / TOTALS.cummax().clip(lower=10_000) - 1).min()
    expected = {
        "initial_cash": 10_000,
        "final_equity": TOTALS.iloc[-1],
        "n_days": 300,
        "total_return_pct": (growth - 1) * 100,
        "annual_return_pct": annual * 100,
        "annual_volatility_pct": volatility * 100,
        "sharpe_ratio": (annual - RISK_FREE) / volatility,
        "sortino_ratio": (annual - RISK_FREE) / downside,
        "max_drawdown_pct": drawdown * 100,
        "calmar_ratio": annual / -drawdown,
        "annual_turnover": 800 * STOCK.iloc[0] / 2 / TOTALS.mean() * YEAR / 300,
        "exposure_pct": (800 * STOCK / TOTALS).mean() * 100,
        "total_trades": 1,
        "total_commission": 50,
    }
    assert {key: held.metrics[key] for key in expected} == close_to(expected)


def test_the_risk_free_rate_can_be_set(held):
    bt = run(STOCK, {0: 800}, ls.Rules.frictionless(min_commission=50, risk_free=0.01))
    annual = (TOTALS.iloc[-1] / 10_000) ** (YEAR / 300) - 1
    assert bt.digest == held.digest
    assert bt.metrics["sharpe_ratio"] == close_to((annual - 0.01) / RETURNS.std() / YEAR**0.5)
    downside = empyrical.downside_risk(RETURNS, 0, annualization=YEAR)
    assert bt.metrics["sortino_ratio"] == close_to((annual - 0.01) / downside)


@pytest.mark.parametrize("rate", [3, math.nan, "0.03", None])
def test_a_bad_risk_free_rate_is_refused(rate):
    with pytest.raises(ls.Error, match="risk_free is"):
        ls.Rules(risk_free=rate)


def test_return_and_risk_agree_with_empyrical(held):
    from_cash = TOTALS / TOTALS.shift(fill_value=10_000) - 1
    annual = empyrical.annual_return(from_cash, annualization=YEAR)
    expected = {
        "total_return_pct": empyrical.cum_returns_final(from_cash) * 100,
        "annual_return_pct": annual * 100,
        "max_drawdown_pct": empyrical.max_drawdown(from_cash) * 100,
        "calmar_ratio": empyrical.calmar_ratio(from_cash, annualization=YEAR),
        "annual_volatility_pct": empyrical.annual_volatility(RETURNS, annualization=YEAR) * 100,
        "sortino_ratio": (annual - RISK_FREE)
        / empyrical.downside_risk(RETURNS, 0, annualization=YEAR),
    }
    assert {key: held.metrics[key] for key in expected} == close_to(expected)


@pytest.mark.parametrize(("name", "frequency"), [("monthly", "M"), ("yearly", "Y")])
def test_period_returns_start_from_the_initial_cash(held, name, frequency):
    ends = TOTALS.groupby(TOTALS.index.to_period(frequency)).last()
    found = getattr(held, f"{name}_returns")
    assert list(found.index) == list(ends.index)
    assert list(found) == close_to(list(ends / ends.shift(fill_value=10_000) - 1))
    from_cash = TOTALS / TOTALS.shift(fill_value=10_000) - 1
    assert list(found) == close_to(list(empyrical.aggregate_returns(from_cash, name)))


def test_drawdowns_are_listed_deepest_first():
    bt = run([10, 12, 9, 11, 12, 13, 6.5, 14, 14, 12.6, 13], {0: 1000})
    day = days(11)
    assert bt.drawdowns.to_numpy().tolist() == [
        [day[5], day[6], day[7], close_to(-50)],
        [day[1], day[2], day[4], close_to(-25)],
        [day[8], day[9], pd.NaT, close_to(-10)],
    ]
    assert bt.metrics["max_drawdown_pct"] == close_to(-50)


def test_the_longest_drawdown_counts_sessions_below_the_peak():
    assert run([10, 9, 9, 9, 11, 5, 12], {0: 1000}).metrics["longest_drawdown_days"] == 3


def test_a_loss_on_the_first_day_is_a_drawdown_from_the_initial_cash():
    bt = run([10, 10, 11], {0: 500}, ls.Rules.frictionless(min_commission=100))
    assert bt.metrics["max_drawdown_pct"] == close_to(-1)
    assert bt.drawdowns.to_numpy().tolist() == [[pd.NaT, days(3)[0], days(3)[2], close_to(-1)]]


@pytest.mark.parametrize("sessions", [3, 30])
def test_a_run_that_never_trades_has_only_zeros(sessions):
    bt = run([10] * sessions, {})
    nonzero = {key: value for key, value in bt.metrics.items() if value != 0}
    assert nonzero == {"initial_cash": 10_000, "final_equity": 10_000, "n_days": sessions}
    assert bt.drawdowns.empty
    assert set(bt.monthly_returns) == {0}


@pytest.mark.parametrize("closes", [[10], [10, 11]])
def test_fewer_than_two_returns_have_no_deviation(closes):
    metrics = run(closes, {0: 1000}, benchmark=LEVELS).metrics
    assert math.isnan(metrics["annual_volatility_pct"])
    assert math.isnan(metrics["tracking_error_pct"])
    assert metrics["sharpe_ratio"] == metrics["beta"] == metrics["information_ratio"] == 0


def test_a_run_that_never_falls_has_no_sortino_calmar_or_loss_ratio():
    metrics = run([10, 11, 13], {0: 1000, 2: -1000}).metrics
    assert [metrics[f"{name}_ratio"] for name in ("sortino", "calmar", "profit_loss")] == [0, 0, 0]
    assert metrics["win_rate_pct"] == 100


def test_losing_everything_leaves_every_metric_finite():
    frame = pd.concat([frame_of(A, [10, 10]), frame_of(B, [10] * 5)])
    securities = pd.DataFrame({"symbol": [A], "delist_date": days(5)[2]})
    data = ls.Data.from_frame(frame, securities=securities)
    rules = ls.Rules.frictionless(delisting="write_off")
    bt = harness.backtest(data, Trades({0: 1000}), rules, cash=10_000, benchmark=LEVELS)
    losses = [
        bt.metrics[f"{name}_pct"] for name in ("total_return", "annual_return", "max_drawdown")
    ]
    assert losses == [-100, -100, -100]
    assert [key for key, value in bt.metrics.items() if not math.isfinite(value)] == []


def test_sales_are_matched_first_in_first_out():
    # 150 at 15 against 100 at 10 and 50 at 20: +250. Then 25 at 18: -50, and 25 at 14: -150.
    bt = run([10, 20, 15, 18, 14], {0: 100, 1: 100, 2: -150, 3: -25, 4: -25})
    assert bt.metrics["win_rate_pct"] == close_to(100 / 3)
    assert bt.metrics["profit_loss_ratio"] == close_to(250 / 100)
    assert bt.metrics["total_trades"] == 5
    turnover = (3000 + 2250 + 450 + 350) / 2 / np.mean([10_000, 11_000, 10_000, 10_150, 10_050])
    assert bt.metrics["annual_turnover"] == close_to(turnover * YEAR / 5)


def test_a_sale_wins_only_after_fees():
    bt = run([10, 10.01, 10, 10.5], {0: 500, 1: -500, 2: 500, 3: -500}, ls.Rules(slippage=0))
    loss = 5000 + 5 + 0.05 - (5005 - 5 - 2.50 - 0.05)
    gain = 5250 - 5 - 2.63 - 0.05 - (5000 + 5 + 0.05)
    expected = {
        "win_rate_pct": 50,
        "profit_loss_ratio": gain / loss,
        "total_commission": 20,
        "total_stamp_duty": 5.13,
    }
    assert {key: bt.metrics[key] for key in expected} == close_to(expected)


def test_a_sale_counts_its_dividends_bonus_shares_and_tax():
    actions = pd.DataFrame({"symbol": [A], "ex_date": days(4)[1], "cash": 2.0, "transfer": 1.0})
    rules = ls.Rules.frictionless(taxes=True)
    bt = run([20, 9, 10, 8], {0: 100, 2: -100, 3: -100}, rules, actions=actions)
    # Each half cost 1,000.01, received 100 and owes 20 of it in tax.
    gain = 1000 - 0.50 - 0.01 + 80 - 1000.01
    loss = 1000.01 - (800 - 0.40 - 0.01 + 80)
    assert bt.metrics["win_rate_pct"] == 50
    assert bt.metrics["profit_loss_ratio"] == close_to(gain / loss)
    assert bt.metrics["final_equity"] == close_to(10_000 + gain - loss)


def against(totals, levels):
    own, other = totals.pct_change().dropna(), levels.pct_change().dropna()
    alpha, beta = empyrical.alpha_beta(own, other, RISK_FREE / YEAR, annualization=YEAR)
    assert beta == close_to(own.cov(other) / other.var())
    own_return, other_return = (x.iloc[-1] / x.iloc[0] - 1 for x in (totals, levels))
    return {
        "benchmark_return_pct": other_return * 100,
        "excess_return_pct": (own_return - other_return) * 100,
        "alpha_pct": alpha * 100,
        "beta": beta,
        "tracking_error_pct": (own - other).std() * math.sqrt(YEAR) * 100,
        "information_ratio": empyrical.excess_sharpe(own, other) * math.sqrt(YEAR),
    }


def assert_compared(bt, totals, levels):
    expected = against(totals, levels)
    if totals.index[0] == bt.results.index[0]:  # then the first session's costs count too
        expected["excess_return_pct"] = (
            totals.iloc[-1] / bt.metrics["initial_cash"] - levels.iloc[-1] / levels.iloc[0]
        ) * 100
    assert {key: bt.metrics[key] for key in expected} == close_to(expected)


def benchmark_warnings(bt):
    return [warning for warning in bt.warnings if "benchmark" in warning]


def test_a_series_as_benchmark(held):
    assert_compared(held, TOTALS, LEVELS)
    assert benchmark_warnings(held) == []


def test_excess_return_is_the_reported_return_less_the_benchmarks(held):
    metrics = held.metrics
    gap = metrics["total_return_pct"] - metrics["benchmark_return_pct"]
    assert metrics["excess_return_pct"] == close_to(gap)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("spell", [str, lambda path: path])
def test_a_path_as_benchmark(tmp_path, suffix, spell):
    path = tmp_path / f"index.{suffix}"
    getattr(LEVELS[::-1].to_frame("close"), f"to_{suffix}")(path)
    assert_compared(holding(benchmark=spell(path)), TOTALS, LEVELS)


@pytest.mark.parametrize("symbol", [INDEX, "sh.000300", "000300"])
def test_a_symbol_as_benchmark(tmp_path, symbol):
    folder = tmp_path / "vendor/1d/bfq"
    folder.mkdir(parents=True)
    for name, closes in ((A, STOCK), (INDEX, LEVELS)):
        frame = frame_of(name, closes).drop(columns="symbol").set_index("date")
        frame.to_parquet(folder / f"{name}.parquet")
    rules = ls.Rules.frictionless(min_commission=50)
    data = ls.Data(datadir=tmp_path)
    bt = harness.backtest(data, Trades({0: 800}), rules, cash=10_000, benchmark=symbol)
    assert_compared(bt, TOTALS, LEVELS)


def test_a_stock_as_benchmark_has_no_ex_date_jump():
    frame = frame_of(A, [20, 10, 11]).assign(preclose=[20.0, 10, 10])
    bt = harness.backtest(ls.Data.from_frame(frame), Trades({0: 5000}), FREE, benchmark=A)
    expected = {"benchmark_return_pct": 10, "excess_return_pct": 0, "beta": 1, "alpha_pct": 0}
    assert {key: bt.metrics[key] for key in expected} == close_to(expected)


@pytest.mark.parametrize("part", [slice(40, None), slice(None, 200), slice(40, 200)])
def test_a_short_benchmark_is_compared_over_its_own_dates(part):
    bt = holding(benchmark=LEVELS[part])
    assert_compared(bt, TOTALS[part], LEVELS[part])
    (warning,) = benchmark_warnings(bt)
    assert f"{LEVELS[part].index[0]:%Y-%m-%d} to {LEVELS[part].index[-1]:%Y-%m-%d}" in warning


def test_a_long_benchmark_is_cut_to_the_run():
    bt = run(
        STOCK, {0: 800}, benchmark=LEVELS, start_date=STOCK.index[50], end_date=STOCK.index[99]
    )
    assert_compared(bt, 10_000 + 800 * (STOCK[50:100] - STOCK.iloc[50]), LEVELS[50:100])


def test_a_gap_in_the_benchmark_keeps_its_last_level():
    gappy = LEVELS.drop(LEVELS.index[10:13])
    bt = holding(benchmark=gappy)
    assert_compared(bt, TOTALS, gappy.reindex(LEVELS.index).ffill())
    assert "3 of the sessions" in benchmark_warnings(bt)[0]


def test_a_benchmark_of_other_years_gives_a_warning_and_no_metrics():
    bt = holding(benchmark=LEVELS.set_axis(days(300, "2010-01-04")))
    assert "beta" not in bt.metrics
    assert len(benchmark_warnings(bt)) == 1


def test_a_flat_benchmark_gives_a_beta_of_zero():
    metrics = holding(benchmark=LEVELS * 0 + 100).metrics
    assert metrics["beta"] == 0
    assert [key for key, value in metrics.items() if not math.isfinite(value)] == []


@pytest.mark.parametrize(
    "benchmark", [LEVELS.pct_change(), LEVELS[:0], 300, "000905.SH", "missing.csv"]
)
def test_a_bad_benchmark_is_refused(benchmark):
    with pytest.raises(ls.Error, match=r"benchmark|missing\.csv"):
        holding(benchmark=benchmark)
