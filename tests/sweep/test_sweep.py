"""Grids, tables and errors of `ls.sweep`, with strategies that run on threads."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import harness
import liushui as ls
import scenario
from liushui._sweep.grid import parameter_sets
from sample_bars import A, days, stored, walks
from sweep_samples import GRID, Cross, cross, digests_alone, sets_of


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("bars"), walks(80))


@pytest.fixture(scope="module")
def swept(data):
    return ls.sweep(data, cross, GRID)


def test_each_row_is_that_backtest_run_alone(data):
    levels = pd.Series(np.linspace(100, 120, 60) + np.arange(60) % 3, days(80)[20:])
    options = {"cash": 2e5, "start_date": "2023-03-10", "benchmark": levels}
    rules = ls.Rules(slippage=0.002)
    result = ls.sweep(data, cross, GRID, rules=rules, **options)
    assert sets_of(result) == [{"fast": f, "slow": s} for f in (2, 3) for s in (6, 9)]
    assert result.table.digest.nunique() == 4
    for trial, parameters in enumerate(sets_of(result)):
        alone = harness.backtest(data, cross(**parameters), rules, **options)
        expected = parameters | alone.metrics | {"digest": alone.digest, "error": ""}
        assert result.table.loc[trial].drop("plain_sharpe_ratio").to_dict() == expected
        equity = 2e5 * (1 + result.returns(trial)[trial]).cumprod()
        pd.testing.assert_series_equal(equity, alone.results.total, check_names=False, rtol=1e-12)
    assert any("benchmark covers only" in warning for warning in result.warnings)


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 3, "partition_rows": 7}])
def test_resources_change_no_digest(data, swept, options):
    assert ls.sweep(data, cross, GRID, **options).table.equals(swept.table)


def test_real_bars_give_the_digests_of_single_runs(market):
    symbols = ls.Data(datadir=market / "datadir").symbols[:40]
    securities = market / "reference/stock_list.csv"
    data = ls.Data(symbols, datadir=market / "datadir", securities=securities)
    grid = {
        "score": ["close / delay(close, 20)", "-ts_std(close, 9)"],
        "top": [5],
        "every": [5, "month"],
    }
    result = ls.sweep(data, ls.Rotation, grid, cash=1e6)
    assert list(result.table.digest) == digests_alone(data, ls.Rotation, sets_of(result), cash=1e6)
    assert result.table.total_trades.min() > 0


def test_a_fill_at_the_close_is_the_same_alone_on_threads_and_in_workers():
    class Buy(ls.Strategy):
        def __init__(self, amount):
            self.shares = amount // 10

        def on_bar(self, date):
            if date == scenario.DAYS[0]:
                self.order(A, self.shares)

    def native(amount):
        return ls.Signals("close < 10.2", "close < 0", amount)

    data = ls.Data.from_frame(scenario.bars(A, 10.00, 10.40))
    rules = scenario.free(fill="close")
    for make in (native, Buy):
        alone = harness.backtest(data, make(10_000), rules)
        assert list(alone.fills.price) == [10.00]
        (row,) = ls.sweep(data, make, {"amount": [10_000]}, rules=rules).table.itertuples()
        assert (row.digest, row.final_equity) == (alone.digest, 100_000 + 1000 * 0.40)


def test_the_datas_python_indicators_run_once_for_all_trials(data):
    calls = []

    def level(bars):
        calls.append(1)
        return bars.close.rolling(4).mean()

    def make(top, window):
        strategy = ls.Rotation("own / level", top)
        strategy.indicators = {"own": f"ts_mean(close, {window})"}
        return strategy

    own = ls.Data(datadir=data.datadir, indicators={"level": ls.indicator(level, 1), "own": "open"})
    result = ls.sweep(own, make, {"top": [1, 2], "window": [2, 7]})
    assert len(calls) == 4 * len(data.symbols)  # the cut test makes three more
    assert list(result.table.digest) == digests_alone(own, make, sets_of(result))
    assert result.table.digest.nunique() == 4


def test_a_trial_may_replace_a_python_indicator_of_the_data(data):
    own = ls.Data(datadir=data.datadir, indicators={"slow": lambda bars: bars.close * 2})
    with ThreadPoolExecutor(1) as pool:
        result = ls.sweep(own, cross, GRID, executor=pool)
    assert list(result.table.digest) == digests_alone(data, cross, sets_of(result))


def test_make_may_hand_back_one_object_again_and_again(data, swept):
    shared = cross(1, 1)

    def make(fast, slow):
        shared.indicators.update(cross(fast, slow).indicators)
        return shared

    assert ls.sweep(data, make, GRID).table.equals(swept.table)


def test_a_trial_that_fails_is_a_row(data):
    def make(window):
        return ls.Rotation(f"ts_mean({'close' if window != 4 else 'clsoe'}, {12 // window})", 1)

    result = ls.sweep(data, make, {"window": [3, 0, 4]})
    errors = list(result.table.error)
    assert errors[0] == ""
    assert errors[1].startswith("ZeroDivisionError: ")
    assert "test_sweep.py, line" in errors[1]
    assert "clsoe" in errors[2]
    assert result.table.sharpe_ratio.isna().tolist() == [False, True, True]
    assert result.warnings[0].startswith("2 of 3 trials failed. Trial 1: ZeroDivisionError")
    assert list(result.returns().columns) == list(result.ranked().index) == [0]
    assert result.overfitting()["trials"] == 3
    with pytest.raises(ls.Error, match="Trial 2 failed"):
        result.returns([2])
    with pytest.raises(ls.Error, match=r"No trial finished\. Trial 0: ZeroDivisionError"):
        ls.sweep(data, make, {"window": [0]}).best()


def test_ranking(swept):
    table = swept.table
    assert swept.best() == sets_of(swept)[table.plain_sharpe_ratio.idxmax()]
    assert (
        swept.best(lambda rows: -rows.total_trades) == sets_of(swept)[table.total_trades.idxmin()]
    )
    assert list(swept.ranked("fast").index) == [2, 3, 0, 1]
    with pytest.raises(ls.Error, match="Did you mean 'sharpe_ratio'"):
        swept.best("sharp_ratio")
    with pytest.raises(ls.Error, match="one number for each trial"):
        swept.best("digest")


def test_parameters_come_back_as_they_were_given(data):
    grid = {"score": "close", "top": np.arange(1, 2), "hold": [None, 2], "every": [2, "week"]}
    result = ls.sweep(data, ls.Rotation, grid)
    assert list(result.table.hold) == [None, None, 2, 2]
    assert list(result.table.every) == [2, "week", 2, "week"]
    assert type(result.best()["top"]) is int
    listed = [{"score": "close", "top": 1}, {"score": "open", "top": 1, "hold": 2}]
    assert list(ls.sweep(data, ls.Rotation, listed).table.hold) == [None, 2]


def test_samples_are_seeded_distinct_and_extend_each_other():
    vast = {name: range(1000) for name in "abcdefg"}
    assert parameter_sets(vast, 50, 1)[:20] == parameter_sets(vast, 20, 1)
    assert parameter_sets(vast, 20, 1) != parameter_sets(vast, 20, 2)
    small = {"a": range(5), "b": "xy", "c": ["p", "q"]}
    everything = parameter_sets(small, 99, 0)
    assert sorted(everything, key=lambda s: (s["a"], s["c"])) == parameter_sets(small, None, 0)
    firsts = [parameter_sets({"a": range(4)}, 2, seed)[1]["a"] for seed in range(2000)]
    assert stats.chisquare(np.bincount(firsts)).pvalue > 0.001


def test_samples_may_come_from_distributions():
    grid = {"stop": stats.uniform(0.05, 0.1), "top": [5, 10]}
    drawn = parameter_sets(grid, 30, 7)
    assert drawn == parameter_sets(grid, 40, 7)[:30]
    assert len({each["stop"] for each in drawn}) == 30
    assert all(0.05 <= each["stop"] <= 0.15 for each in drawn)
    assert {each["top"] for each in drawn} == {5, 10}


class Locked(Cross):
    def __init__(self, fast, slow):
        super().__init__(fast, slow)
        self.lock = threading.Lock() if (fast, slow) == (3, 9) else None


@pytest.mark.parametrize(
    ("make", "grid", "options", "message"),
    [
        (cross, {}, {}, "The grid is empty"),
        (cross, [], {}, "The grid is empty"),
        (cross, {"fast": [], "slow": [9]}, {}, "The grid is empty: 'fast' has no values"),
        (cross, {"fast": [2], "slwo": [9]}, {}, "Unknown parameter 'slwo'. Did you mean 'slow'"),
        (Cross, [{"fast": 2, "slow": 9}, {"fats": 2}], {}, "Unknown parameter 'fats'"),
        (lambda **p: cross(**p), GRID | {"x": [1]}, {}, "Unknown parameter.*'x'"),
        (cross, {"fast": [2]}, {}, "missing a required argument: 'slow'"),
        (Locked, GRID, {}, "The strategy for fast=3, slow=9 cannot be pickled.*lock"),
        (cross(2, 9), GRID, {}, "Pass a strategy's class"),
        (lambda fast, slow: None, GRID, {}, "make returned None for fast=2, slow=6"),
        (lambda digest: None, {"digest": [1]}, {}, "name of a column"),
        (cross, {"fast": {2, 3}, "slow": [9]}, {}, "Put them in a list"),
        (cross, {"fast": range(2000), "slow": range(2000)}, {}, "4,000,000 trials.*samples="),
        (cross, {"fast": stats.randint(1, 9), "slow": [9]}, {}, "is a distribution"),
        (cross, [(2, 9)], {}, "not a dict of parameters"),
        (cross, GRID, {"samples": 0}, "samples is 0"),
        (cross, GRID, {"start": "2023-03-01"}, "Did you mean 'start_date'"),
        (cross, GRID, {"start_date": "2031-01-01"}, "2031-01-01"),
        (cross, GRID, {"cash": -1}, "cash is -1"),
        (cross, GRID, {"rules": "qka"}, "rules is 'qka'"),
        (cross, GRID, {"memory_limit": "1KB"}, "memory_limit"),
        (cross, GRID, {"executor": 4}, "not a concurrent.futures.Executor"),
    ],
)
def test_mistakes_are_refused_before_any_work(data, tmp_path, make, grid, options, message):
    with (
        mock.patch("liushui._sweep.execution.dispatch.Dispatcher.run") as run,
        pytest.raises(ls.Error, match=message),
    ):
        ls.sweep(data, make, grid, out=tmp_path / "out", **options)
    assert not run.called
    assert not (tmp_path / "out").exists()


def test_summary_and_notebook_table(data, capsys):
    result = ls.sweep(
        data, lambda name, top: ls.Rotation("close", top), {"name": "<b>[red]", "top": [1, 2]}
    )
    result.summary()
    printed = capsys.readouterr().out
    assert "Sweep of 2 trials, 2023-03-01 to 2023-06-20" in printed
    assert "<b>[red]" in printed
    assert f"Deflated Sharpe ratio: {result.overfitting()['deflated_sharpe']:.2f}" in printed
    assert "&lt;b&gt;[red]" in result._repr_html_()


@pytest.mark.parametrize("windows", [[20_000, 5], [5, 300, 20_000]])
def test_the_figure_in_a_sweeps_refusal_is_enough(data, windows):
    def sweep(limit):
        return ls.sweep(data, make, {"window": windows}, memory_limit=limit)

    def make(window):
        return ls.Rotation(f"ts_mean(close, {window}) + close", 2)

    with pytest.raises(ls.Error, match="needs") as refusal:
        sweep("1KB")
    assert not any(sweep(re.search(r"needs (\S+B)", str(refusal.value))[1]).table["error"])
