"""A company that changed its code is one symbol, under either code."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from liushui import qka
from liushui._base.native import core
from liushui._live.holdings import read_account
from sample_bars import NAN, C, assert_same, bars, days, long_table, store, stored

OLD, NEW = "830799.BJ", "920799.BJ"
DAYS = days(8, "2025-04-23")[:6].append(days(4, "2025-05-06"))
WHOLE = bars([10, 10, 10.5, 11, 11, 12, 12.5, 13, 14, 15], DAYS)
FLAT = bars([5] * 10, DAYS)
SPLITS = {"end to end": 6, "overlapping": 4, "whole history": 0}
FREE = ls.Rules.frictionless()


class Hold(ls.Strategy):
    def __init__(self, symbol):
        super().__init__()
        self.symbol = symbol

    def on_bar(self, date):
        if date == DAYS[0]:
            self.order(self.symbol, 1000)


def gain(data, symbol=NEW):
    return harness.backtest(data, Hold(symbol), FREE).results.total.iloc[-1] - 100_000


def split(first=6):
    return {OLD: WHOLE[:6], NEW: WHOLE[first:], C: FLAT}


def test_the_table_has_every_beijing_change_and_the_exceptions():
    codes = (
        f"{code}.BJ"
        for prefix in (43, 83, 87)
        for code in range(prefix * 10**4, (prefix + 1) * 10**4)
    )
    changes = list(filter(None, map(core.find_code_change, codes)))
    assert len(changes) == len({change.current for change in changes}) == 248
    assert core.current_symbol("832023.BJ") == "920023.BJ"
    assert core.current_symbol("837023.BJ") == "920123.BJ"
    assert core.current_symbol("000022.SZ") == "001872.SZ"
    assert core.find_code_change("920002.BJ") is None  # it was listed under that code


def test_real_beijing_bars_find_their_listings_under_the_new_codes(market):
    listings = market / "reference/stock_list.csv"
    table = pd.read_csv(listings, index_col="symbol", parse_dates=["list_date"])
    data = ls.Data(datadir=market / "datadir", source="tdx", securities=listings)
    files = data._spec.resolve()
    # 国航远洋 is one of those whose last three digits changed.
    listing = files.listings[files.symbols.index("833171.BJ")]
    assert listing.name == "国航远洋"
    assert np.datetime64(listing.listed, "D") == table.list_date["920571.BJ"]


@pytest.mark.parametrize("first", SPLITS.values(), ids=SPLITS)
def test_two_files_are_one_symbol_and_a_holding_carries_on(tmp_path, first):
    data = stored(tmp_path, split(first), indicators={"own": lambda bars: bars.close})
    assert data.symbols == [C, NEW]
    for name in ("close", "own", f'of("{OLD}", close)'):
        assert_same(harness.compute(data, name)[NEW], WHOLE.close)
    assert gain(data, OLD) == gain(data, NEW) == 1000 * (15 - 10)
    run = harness.backtest(data, ls.Rotation("close", 2, every=99), FREE, benchmark=OLD)
    assert sorted(run.fills.symbol) == [C, NEW]
    assert run.metrics["benchmark_return_pct"] == pytest.approx(50)
    assert gain(ls.Data.from_frame(long_table(split(first))), OLD) == 5000


@pytest.mark.parametrize("files", [split(), {OLD: WHOLE}, {NEW: WHOLE}], ids=["both", "old", "new"])
def test_either_code_names_it(tmp_path, files):
    store(tmp_path, files | {C: FLAT})
    for spelling in (OLD, NEW, "bj830799"):
        closes = ls.Data([spelling], datadir=tmp_path).compute("close")
        assert_same(closes[spelling], WHOLE.close)
        outside = ls.Data([C], datadir=tmp_path).compute(f'of("{spelling}", close)')
        assert_same(outside[C], WHOLE.close)
        assert gain(ls.Data(datadir=tmp_path), spelling) == 5000
    assert ls.Data([OLD, NEW], datadir=tmp_path).symbols == [NEW]
    assert ls.Data(datadir=tmp_path).symbols == [C, NEW if NEW in files else OLD]


def test_a_holdings_file_may_use_the_other_code(tmp_path):
    backtest = ls.Backtest(stored(tmp_path, split()), ls.Rotation("-close", 1))
    orders = ls.next_orders(backtest, {OLD: 300}, cash=0).orders.set_index("symbol")
    assert (orders.side[NEW], orders.shares[NEW]) == ("sell", 300)
    with pytest.raises(ls.Error, match=f"two rows for {NEW}"):
        read_account({OLD: 300, NEW: 300}, 0)


def test_qka_reads_the_files_as_they_are(tmp_path):
    store(tmp_path, split())
    wide = qka.Data([OLD, NEW], adjust="bfq", datadir=tmp_path).get()
    assert wide[[f"{OLD}|close", f"{NEW}|close"]].count().tolist() == [6, 4]


def test_the_files_may_have_different_columns(tmp_path):
    frames = {OLD: WHOLE[:6].assign(turn=1.0), NEW: WHOLE[6:].assign(pe=2.0)[::-1]}
    data = stored(tmp_path, frames)
    assert_same(harness.compute(data, "turn")[NEW], [1] * 6 + [NAN] * 4)
    assert_same(harness.compute(data, "pe")[NEW], [NAN] * 6 + [2] * 4)
    assert_same(harness.compute(data, "close", end_date=DAYS[3])[NEW], WHOLE.close[:4])
    store(tmp_path, {OLD: WHOLE[:6].drop(columns="volume")})
    with pytest.raises(ls.Error, match=rf"{OLD}\.parquet hold one company.* 'volume'"):
        data.compute("close")


def test_a_change_to_the_former_file_is_seen_through_the_cache(tmp_path):
    data = stored(tmp_path, split())
    assert data.compute("close")[NEW].iloc[0] == 10
    store(tmp_path, {OLD: bars([10.2, *WHOLE.close[1:6]], DAYS[:6])})
    assert data.compute("close")[NEW].iloc[0] == 10.2


@pytest.mark.parametrize(("first", "factor"), [(4, 7.0), (6, 1.0), (6, 3.0)])
def test_a_factor_on_another_basis_is_no_ex_date(tmp_path, first, factor):
    bare = WHOLE.drop(columns="preclose")
    frames = {OLD: bare[:6].assign(factor=3.0), NEW: bare[first:].assign(factor=factor)}
    assert gain(stored(tmp_path, frames)) == 5000


def test_adjusted_files_are_joined_only_on_one_basis(tmp_path):
    def closes(later):
        store(tmp_path, {OLD: WHOLE[:6], NEW: later}, "baostock/1d/qfq")
        return ls.Data(datadir=tmp_path).compute("close")[NEW]

    halved = bars(WHOLE.close / 2, DAYS)
    assert_same(closes(WHOLE[6:]), WHOLE.close)
    assert_same(closes(halved[4:]), halved.close)
    with pytest.raises(ls.Error, match="nothing shows that they have the same basis"):
        closes(halved[6:])


def test_minute_bars_take_ex_dates_from_both_daily_files_wherever_they_are_moved(tmp_path):
    daily = bars([20, 10, 10, 10, 10, 10, 10, 5, 5, 5], DAYS)
    daily["preclose"] = daily.close
    minutes = daily.drop(columns="preclose").set_axis(DAYS + pd.Timedelta("15h"))
    store(tmp_path / "here", {OLD: daily[:6], NEW: daily[6:]})
    store(tmp_path / "here", {OLD: minutes[:6], NEW: minutes[6:]}, "baostock/60m/bfq")
    data = ls.Data(datadir=tmp_path / "here", period="60m")
    assert_same(harness.compute(data, "delay(close, 1)")[NEW][1:], daily.close[1:])

    files = pickle.loads(pickle.dumps(data._spec.resolve())).part(range(1))
    shutil.move(tmp_path / "here", tmp_path / "there")
    moved = files.moved({path: path.replace("/here/", "/there/") for path in files.paths()})
    computed = core.compute(moved.dataset(None), {}, ["delay(close, 1)"], core.Options(), None)
    assert_same(computed.take(0)[1:, 0], daily.close[1:])


@pytest.mark.parametrize("files", [split(), {OLD: WHOLE}, {NEW: WHOLE}], ids=["both", "old", "new"])
@pytest.mark.parametrize("codes", [[OLD], [NEW], [OLD, NEW]], ids=" ".join)
def test_reference_tables_serve_under_either_code(tmp_path, files, codes):
    listings = {OLD: ("2020-07-27", DAYS[6]), NEW: (DAYS[6], None)}
    securities = pd.DataFrame(
        [(code, *listings[code]) for code in codes], columns=["symbol", "list_date", "delist_date"]
    )
    actions = pd.DataFrame({"symbol": codes, "ex_date": DAYS[4], "cash": 0.5})
    scores = pd.DataFrame({"symbol": codes, "date": DAYS[1], "value": 7})
    paid = {
        name: own.assign(preclose=own.preclose - 0.5 * (own.index == DAYS[4]))
        for name, own in files.items()
    }
    tables = {"score": ls.Table(scores, "forward")}
    data = stored(tmp_path, paid, securities=securities, actions=actions, tables=tables)
    run = harness.backtest(data, Hold(OLD), FREE)
    assert run.results.total.iloc[-1] == 100_000 + 5000 + 500
    assert run.positions.shares.iloc[-1] == 1000
    assert_same(harness.compute(data, "score").iloc[:, -1], [NAN] + [7] * 9)


def test_a_true_delisting_counts_under_the_former_code_too(tmp_path):
    securities = pd.DataFrame({"symbol": [OLD], "delist_date": "2026-01-05"})
    listing = stored(tmp_path, {NEW: WHOLE}, securities=securities)._spec.resolve().listings[0]
    assert np.datetime64(listing.delisted, "D") == np.datetime64("2026-01-05")


def test_a_tables_rows_under_the_current_code_come_first(tmp_path):
    rows = [(OLD, 0, 1), (OLD, 2, NAN), (OLD, 3, 2), (NEW, 3, 3), (OLD, 6, NAN), (NEW, 8, 4)]
    frame = pd.DataFrame(
        [(code, DAYS[day], value) for code, day, value in rows], columns=["symbol", "date", "value"]
    )
    frame.to_parquet(tmp_path / "rows.parquet")
    for source in (frame, tmp_path / "rows.parquet"):
        data = stored(tmp_path, split(), tables={"x": ls.Table(source, "forward")})
        assert_same(data.compute("x")[NEW], [1, 1, NAN, 3, 3, 3, 3, 3, 4, 4])


@pytest.mark.parametrize("order", [(OLD, NEW), (NEW, OLD)])
@pytest.mark.parametrize("together", [True, False])
def test_an_import_keeps_one_file_for_the_company(tmp_path, order, together):
    paths = [tmp_path / f"{code}.csv" for code in order]
    for path in paths:
        split(4)[path.stem].to_csv(path)
    for each in [paths] if together else paths:
        ls.import_data(each, tmp_path / "data")
    folder = tmp_path / "data/imported/1d/bfq"
    assert [path.stem for path in folder.iterdir()] == [NEW]
    assert_same(pd.read_parquet(folder / f"{NEW}.parquet").close, WHOLE.close)


def test_resampling_gives_one_file_for_the_company(tmp_path):
    minutes = WHOLE.set_axis(DAYS + pd.Timedelta("15h"))
    store(tmp_path, {OLD: minutes[:6], NEW: minutes[4:]}, "tdx/60m/bfq")
    done = ls.resample(tmp_path, "1d", symbols=[OLD])
    assert done[["symbol", "added"]].to_numpy().tolist() == [[NEW, 10]]
    assert_same(pd.read_parquet(done.file[0]).close, WHOLE.close)
