"""Which bars a benchmark's symbol means, and how they are adjusted."""

import pandas as pd
import pytest

import liushui as ls
from liushui import qka
from sample_bars import A, C, assert_same, bars, days, store, stored

FLAT = bars([10] * 4)


def benchmark_return(data, benchmark):
    run = ls.Backtest(data, ls.Rotation("close", 1)).run(benchmark=benchmark)
    assert not any(getattr(text, "code", "").startswith("benchmark") for text in run.warnings)
    return run.metrics["benchmark_return_pct"]


@pytest.mark.parametrize("code", ["000001", "000016", "000852", "000905"])
def test_bare_digits_are_never_taken_for_the_stock_if_an_index_has_them(tmp_path, code):
    frames = {C: FLAT, f"{code}.SZ": bars([10, 10, 10, 11])}
    data = stored(tmp_path, frames, symbols=[C])
    both = rf"index {code}\.SH.* stock {code}\.SZ"
    with pytest.raises(ls.Error, match=both):
        benchmark_return(data, code)
    with pytest.raises(ls.Error, match=both):
        qka.Data([C], adjust="bfq", datadir=tmp_path, benchmark=code).get()
    for own in (data, ls.Data(datadir=tmp_path)):
        with pytest.raises(ls.Error, match=both):
            own.compute(f'of("{code}", close)')
    assert benchmark_return(data, f"{code}.SZ") == pytest.approx(10)

    store(tmp_path, {f"{code}.SH": bars([100, 100, 100, 95], volume=0.0)})
    assert benchmark_return(data, code) == pytest.approx(-5)
    wide = qka.Data([C], adjust="bfq", datadir=tmp_path, benchmark=code).get()
    assert wide["benchmark|returns"].iloc[-1] == pytest.approx(-0.05)


@pytest.mark.parametrize("symbol", ["000651.SZ", "600519.SH", "510300.SH"])
def test_bare_digits_that_no_index_has_are_the_security(tmp_path, symbol):
    data = stored(tmp_path, {C: FLAT, symbol: bars([10, 10, 10, 11])}, symbols=[C])
    assert benchmark_return(data, symbol[:6]) == pytest.approx(10)
    assert_same(data.compute(f'of("{symbol[:6]}", close)')[C], [10, 10, 10, 11])


def test_qka_opens_the_file_of_just_that_name(tmp_path):
    store(tmp_path, {C: FLAT, "000001": bars([10, 10, 10, 11])})
    wide = qka.Data([C], adjust="bfq", datadir=tmp_path, benchmark="000001").get()
    assert wide["benchmark|returns"].iloc[-1] == pytest.approx(0.1)


@pytest.mark.parametrize("symbol", [A, "510300.SH"])
@pytest.mark.parametrize("where", ["stored", "given", "another source"])
def test_a_raw_benchmark_is_adjusted_by_the_actions(tmp_path, symbol, where):
    actions = pd.DataFrame({"symbol": [symbol], "ex_date": days(3)[2:], "cash": [1.0]})
    raw = bars([20, 20, 19, 20.9]).drop(columns="preclose")
    store(tmp_path, {symbol: raw}, f"{'tdx' if where == 'another source' else 'baostock'}/1d/bfq")
    if where == "stored":
        store(tmp_path, {"actions": actions}, "reference")
    data = stored(tmp_path, {C: FLAT}, symbols=[C], actions=None if where == "stored" else actions)
    assert benchmark_return(data, symbol) == pytest.approx(10)


def test_a_benchmarks_own_factor_counts_where_the_actions_do_not_list_it(tmp_path):
    actions = pd.DataFrame({"symbol": [C], "ex_date": "2020-01-06", "cash": [1.0]})
    raw = bars([20, 20, 10, 11], factor=[1, 1, 2, 2]).drop(columns="preclose")
    data = stored(tmp_path, {C: FLAT, A: raw}, symbols=[C], actions=actions)
    assert benchmark_return(data, A) == pytest.approx(10)


def test_the_path_of_raw_bars_is_adjusted_like_their_symbol(tmp_path):
    split = bars([20, 20, 10, 11], preclose=[20, 20, 10, 10])
    data = stored(tmp_path, {C: FLAT})
    path = store(tmp_path / "other", {"510500.SH": split}) / "510500.SH.parquet"
    assert benchmark_return(data, path) == benchmark_return(data, str(path)) == pytest.approx(10)


def test_a_suspended_benchmark_keeps_its_level(tmp_path):
    paused = bars([10, 11, 11, 11], volume=[1e6, 1e6, 0, 0])
    data = stored(tmp_path, {C: FLAT, A: paused}, symbols=[C])
    assert benchmark_return(data, A) == pytest.approx(10)


def test_real_dividends_give_a_benchmark_the_return_that_preclose_shows(market, tmp_path):
    symbol = "600036.SH"
    real = pd.read_parquet(market / f"datadir/baostock/1d/bfq/{symbol}.parquet")["2016":"2021-09"]
    actions = pd.read_csv(market / "reference/dividends.csv").query("symbol == @symbol")
    actions = actions[["symbol", "ex_date"]].assign(cash=actions.cash_per_10 / 10)
    data = stored(tmp_path, {symbol: real.drop(columns="preclose")}, actions=actions)
    growth = (real.close / real.preclose)[1:].prod()
    # The exchange rounds each of the six restated closes, all above 16 yuan, to the fen.
    rounding = 6 * 0.005 / 16
    assert 1 + benchmark_return(data, symbol) / 100 == pytest.approx(growth, rel=rounding)
