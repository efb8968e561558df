import re
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest

from liushui._ingest.demo.market import write_market

PRICES = ["open", "high", "low", "close", "preclose"]


def files_in(datadir):
    return sorted((datadir / "synthetic" / "1d" / "bfq").iterdir())


def contents(datadir):
    return {path.name: path.read_bytes() for path in files_in(datadir)}


def limit_price(preclose, factor):
    def rounded(price):
        exact = Decimal(str(price)) * Decimal(factor)
        return float(exact.quantize(Decimal("0.01"), ROUND_HALF_UP))

    return preclose.map({price: rounded(price) for price in preclose.unique()})


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    datadir = tmp_path_factory.mktemp("market")
    write_market(datadir)
    return {path.stem: pd.read_parquet(path) for path in files_in(datadir)}


@pytest.fixture(scope="module")
def bars(frames):
    bars = pd.concat(frames, names=["symbol"])
    return bars.assign(
        up_limit=limit_price(bars["preclose"], "1.1"),
        down_limit=limit_price(bars["preclose"], "0.9"),
        previous_close=bars.groupby("symbol")["close"].shift(),
    )


def test_files_have_the_stored_layout(frames):
    columns = "open high low close volume amount preclose tradestatus isST turn"
    assert len(frames) == 300
    for frame in frames.values():
        assert " ".join(frame.columns) == columns
        assert (frame.dtypes == np.float64).all()
        assert (frame.index.name, frame.index.dtype) == ("date", "datetime64[ns]")
        assert frame.notna().all(axis=None)


def test_codes_are_on_both_main_boards(frames):
    assert all(re.fullmatch(r"60[01]\d{3}\.SH|00[012]\d{3}\.SZ", symbol) for symbol in frames)
    assert {symbol[-2:] for symbol in frames} == {"SH", "SZ"}


def test_some_list_late_and_none_misses_a_session_afterwards(frames):
    calendar = frames["600000.SH"].index
    assert len(calendar) == 750
    assert list(calendar.year.value_counts().sort_index())[:3] == [243, 243, 242]
    assert all(frame.index.equals(calendar[-len(frame) :]) for frame in frames.values())
    assert 10 < sum(len(frame) < 750 for frame in frames.values()) < 100


def test_prices_are_whole_ticks_in_order_within_the_limits(bars):
    assert bars[PRICES].equals(bars[PRICES].round(2))
    assert (bars["down_limit"] > 0).all()
    assert bars["low"].between(bars["down_limit"], bars[["open", "close"]].min(axis=1)).all()
    assert bars["high"].between(bars[["open", "close"]].max(axis=1), bars["up_limit"]).all()


@pytest.mark.parametrize("limit", ["up_limit", "down_limit"])
def test_some_limit_days_are_locked_and_some_are_not(bars, limit):
    at_limit = bars[bars["close"] == bars[limit]]
    locked = at_limit["high"] == at_limit["low"]
    assert locked.sum() > 100
    assert (~locked).sum() > 100


def test_suspensions_are_filler_rows(bars):
    suspended = bars[bars["tradestatus"] == 0]
    assert len(suspended) > 100
    assert suspended[PRICES].eq(suspended["previous_close"], axis=0).all(axis=None)
    assert (suspended[["volume", "amount"]] == 0).all(axis=None)


def test_amount_is_whole_shares_at_a_price_inside_the_bar(bars):
    traded = bars[bars["tradestatus"] == 1]
    average_price = traded["amount"] / traded["volume"]
    assert (traded["volume"] % 1 == 0).all()
    assert average_price.between(traded["low"] - 1e-6, traded["high"] + 1e-6).all()


def test_preclose_shows_cash_and_bonus_ex_dates_about_once_a_year(bars):
    ratio = (bars["preclose"] / bars["previous_close"]).dropna()
    ex_dates = ratio[ratio != 1]
    assert 2 * 300 < len(ex_dates) < 4 * 300
    assert (ex_dates < 1).all()
    assert (ex_dates > 0.96).sum() > 100
    assert (ex_dates < 0.8).sum() > 20


def test_the_seed_alone_decides_the_market(tmp_path):
    for name, seed in [("first", 1), ("again", 1), ("other", 2)]:
        write_market(tmp_path / name, symbols=4, sessions=50, seed=seed)
    assert contents(tmp_path / "first") == contents(tmp_path / "again")
    assert contents(tmp_path / "first") != contents(tmp_path / "other")


def test_the_smallest_market_is_one_traded_bar(tmp_path):
    write_market(tmp_path, symbols=1, sessions=1)
    (path,) = files_in(tmp_path)
    assert pd.read_parquet(path)["tradestatus"].tolist() == [1]


def test_existing_files_are_never_replaced(tmp_path):
    write_market(tmp_path, symbols=2, sessions=5, seed=1)
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match="already holds files"):
        write_market(tmp_path, symbols=3, sessions=5, seed=2)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("name", "size"), [("symbols", 0), ("symbols", 4001), ("sessions", 0)])
def test_an_impossible_size_is_refused_before_anything_is_written(tmp_path, name, size):
    with pytest.raises(ValueError, match=name):
        write_market(tmp_path, **{name: size})
    assert not any(tmp_path.iterdir())
