"""One history under two codes, where no change of code is known."""

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from liushui._base.native import core
from sample_bars import A, B, C, bars, days, store, stored

SESSIONS = days(90, "2022-11-01")


def history(seed):
    random = np.random.default_rng(seed)
    closes = 10 + np.cumsum(random.integers(-9, 10, len(SESSIONS))) / 100
    return bars(closes.round(2), SESSIONS, volume=random.integers(1, 10**5, len(SESSIONS)) * 100.0)


def twins_in(data, **dates):
    run = harness.backtest(data, ls.Rotation("-close", 1), **dates)
    return [case[:2] for text in run.warnings if text.code == "same_history" for case in text.cases]


def found_in(frames):
    finder = core.DuplicateHistoryFinder()
    for symbol, own in frames.items():
        columns = (own[name].to_numpy() for name in ("close", "volume"))
        finder.add(symbol, own.index.as_unit("s").asi8, *columns)
    return [(first, second, str(np.datetime64(day, "D"))) for first, second, day in finder.found()]


@pytest.mark.parametrize(("first", "day"), [(0, "2022-11-01"), (20, "2023-01-02")])
def test_a_run_and_the_finder_name_the_pair(tmp_path, first, day):
    frames = {A: history(1), B: history(2), C: history(1)[first:]}
    assert twins_in(stored(tmp_path, frames)) == [(f"{A} = {C}", day)]
    assert found_in(frames) == [(A, C, day)]


def test_the_former_code_may_end_early_and_have_another_basis(tmp_path):
    own = history(1)
    store(tmp_path, {A: bars(own.close / 2, SESSIONS, volume=own.volume)[:30], C: own}, "x/1d/qfq")
    with pytest.warns(UserWarning, match=f"same bars.*{A} = {C} on 2022-11-01"):
        ls.Data(datadir=tmp_path).compute("close")


def test_bars_after_the_run_do_not_count(tmp_path):
    data = stored(tmp_path, {A: history(1), C: history(1)[20:]})
    assert twins_in(data, end_date="2022-12-30") == []


@pytest.mark.parametrize(
    "frames",
    [
        {A: history(1), C: history(2).assign(volume=history(1).volume)},
        {A: history(1), C: history(1).assign(volume=history(2).volume)},
        {A: history(1).assign(volume=100.0), C: history(1).assign(volume=100.0)},
        {"000300.SH": history(1), "399300.SZ": history(1)},
        {"830799.BJ": history(1), "920799.BJ": history(1)},
    ],
    ids=["other prices", "other volumes", "one lot a day", "one index", "a known change"],
)
def test_these_are_no_twins(frames):
    assert found_in(frames) == []


def test_the_finder_refuses_bars_out_of_order():
    with pytest.raises(ls.Error, match=f"{A} need ascending times"):
        found_in({A: history(1)[::-1]})


@pytest.mark.parametrize("folder", ["baostock/1d/bfq", "tdx/1d/bfq", "tdx/1m/bfq"])
def test_real_bars_have_no_twins_until_one_is_copied(market, folder):
    files = sorted((market / "datadir" / folder).glob("*.parquet"))
    frames = {file.stem: pd.read_parquet(file) for file in files}
    assert found_in(frames) == []
    symbol = files[0].stem
    assert [pair[:2] for pair in found_in(frames | {"605999.SH": frames[symbol]})] == [
        (symbol, "605999.SH")
    ]
