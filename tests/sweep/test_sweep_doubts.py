"""Doubts and coded warnings in sweeps, and what ranks the trials."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import liushui as ls
import scenario
from liushui._backtest.run import RunSpec
from liushui._base.native import core
from liushui._base.warnings import Notice
from liushui._data.data import change_spec, spec_of
from liushui._sweep.execution.dispatch import Dispatcher
from liushui._sweep.execution.runner import Setting
from sample_bars import SYMBOLS, A, B, C, bars, long_table, stored, walks
from sweep_samples import GRID, Cross, cross


@pytest.fixture
def data(tmp_path):
    return stored(tmp_path / "datadir", walks())


def accepting(data, *codes):
    return ls.Data(datadir=data.datadir, accept=codes)


def doubt(code, *cases):
    return code, [], len(cases), [(symbol, date, "") for symbol, date in cases]


DOUBTS = {
    1: [doubt("bars_end", (B, "2023-03-09"), (A, "2023-03-20"))],
    2: [doubt("bars_end", (A, "2023-03-06")), doubt("impossible_move", (C, "2023-04-03"))],
}


def doubting(number):
    """It ends as the engine does when it has these doubts."""

    class Doubting(ls.Strategy):
        def on_bar(self, date):
            self.target({A: 0.2 + number / 10})

        def on_finish(self):
            if number in DOUBTS:
                raise core.data_error(DOUBTS[number])

    return Doubting()


def test_the_doubts_of_all_trials_end_in_one_error(data):
    with pytest.raises(ls.DataError, match=r"^2 of 4 trials .* trial 1 \(number=1\)") as caught:
        ls.sweep(data, doubting, {"number": range(4)}, threads=1)
    assert caught.value.doubts.astype(str)[["code", "symbol", "date"]].to_numpy().tolist() == [
        ["bars_end", A, "2023-03-06"],
        ["bars_end", B, "2023-03-09"],
        ["impossible_move", C, "2023-04-03"],
    ]
    assert str(caught.value).endswith("--accept bars_end,impossible_move.")
    assert (caught.value.table.error == "").tolist() == [True, False, False, True]


def test_a_doubt_of_the_users_own_stops_a_sweep_and_a_walk_forward(data):
    def make(fast, slow):
        if fast == 3:
            raise ls.DataError("These bars are odd.")
        return cross(fast, slow)

    with pytest.raises(ls.DataError, match=r"2 of 4 trials met.*\nThese bars are odd\.$"):
        ls.sweep(data, make, GRID)
    with pytest.raises(ls.DataError, match="2 of 4 trials in window 1 of 2"):
        ls.walk_forward(data, make, GRID, train=30, test=20)


@pytest.mark.parametrize("make", [cross, Cross])
def test_a_doubt_in_the_datas_indicators_stops_a_sweep(data, make):
    def doubted(bars):
        raise core.data_error([doubt("looks_ahead", (A, "2023-03-06"))])

    data = ls.Data(datadir=data.datadir, indicators={"doubted": doubted})
    with ThreadPoolExecutor(1) as pool:
        for executor in (pool, None) if make is cross else (pool,):
            with pytest.raises(ls.DataError, match="4 of 4 trials") as caught:
                ls.sweep(data, make, GRID, executor=executor)
            assert list(caught.value.doubts.code) == ["looks_ahead"]


def test_accepting_more_keeps_finished_trials_and_accepting_less_does_not(
    data, tmp_path, monkeypatch
):
    def make(fast, slow):
        if fast == 3 and "bars_end" not in spec_of(current[0]).accept:
            raise core.data_error(DOUBTS[1])
        return cross(fast, slow)

    def sweep(*codes):
        change_spec(current[0], accept=codes)
        return ls.sweep(accepting(data, *codes), make, GRID, out=tmp_path / "out")

    def watched(self, setting, trials, *more, **options):
        ran.append(list(trials))
        run(self, setting, trials, *more, **options)

    current, ran, run = [accepting(data)], [], Dispatcher.run
    monkeypatch.setattr(Dispatcher, "run", watched)
    with pytest.raises(ls.DataError, match="are kept in"):
        sweep()
    assert sweep("bars_end").overfitting()["trials"] == 4
    with pytest.raises(ls.DataError):
        sweep()
    assert ran == [[0, 1, 2, 3], [2, 3], [2, 3]]


def test_accepted_doubts_head_the_warnings(data, monkeypatch):
    def make(fast, slow):
        return cross(0 if slow == 6 else fast, slow)

    def cautions(self):
        is_test = not isinstance(self, Setting)
        return [] if is_test else [core.word_warning(DOUBTS[1][0])]

    monkeypatch.setattr(RunSpec, "cautions", cautions)
    data = accepting(data, "bars_end")
    codes = [text.code for text in ls.sweep(data, make, GRID).warnings]
    assert codes[:2] == ["bars_end", "trials_failed"]
    assert ls.walk_forward(data, make, GRID, train=30, test=20).warnings[0].code == "bars_end"


def test_warnings_keep_their_parts_through_workers_and_the_log(data, tmp_path):
    def parts(warnings):
        assert all(isinstance(text, Notice) for text in warnings)
        return [(text, text.code, text.arguments, text.total, text.cases) for text in warnings]

    alone = ls.Backtest(data, Holder()).run().warnings
    assert any(text.cases for text in alone)
    for _ in range(2):
        result = ls.sweep(data, Holder, [{}], out=tmp_path / "out", threads=1)
        assert parts(result.warnings)[-len(alone) :] == parts(alone)


class Holder(ls.Strategy):
    def on_bar(self, date):
        if not self.broker.positions:
            self.target(dict.fromkeys(SYMBOLS, 0.3))


def holding(closes):
    """A trial for each symbol, which holds it with a tenth of the cash."""
    frames = {symbol: bars(prices).assign(n=float(n)) for n, (symbol, prices) in enumerate(closes)}
    data = ls.Data.from_frame(long_table(frames))

    def make(n):
        return ls.Signals(f"n == {n}", "n < 0", amount=100_000)

    grid = {"n": range(len(closes) + 1)}
    return ls.sweep(data, make, grid, rules=scenario.free(), cash=1e6)


def test_the_default_ranking_does_not_reward_swings_when_cash_is_idle():
    """Both end 1% higher, which is under the risk-free rate. The last trial never trades."""
    drift, swing = np.linspace(10, 10.1, 121), (-1.0) ** np.arange(121) - 1
    swing[1] = 0
    result = holding([(A, (drift + 0.3 * swing).round(2)), (C, (drift + 0.02 * swing).round(2))])
    table, returns = result.table, result.returns()
    assert table.total_return_pct[0] == pytest.approx(table.total_return_pct[1])
    assert table.sharpe_ratio[1] < table.sharpe_ratio[0] < 0
    expected = (returns.mean() / returns.std() * np.sqrt(243)).fillna(0)
    assert list(table.plain_sharpe_ratio) == pytest.approx(list(expected))
    assert list(result.ranked().index) == [1, 0, 2]
    assert result.overfitting()["sharpe"] == table.plain_sharpe_ratio[1]
    assert "no_trial_gained" not in [text.code for text in result.warnings]


def test_a_sweep_says_if_no_trial_made_money():
    result = holding([(A, np.linspace(10, 9, 21).round(2))])
    assert "No trial made money." in result.warnings


def test_a_walk_forward_counts_the_windows_in_which_none_did():
    closes = [*np.linspace(10, 9, 11), *np.linspace(9.1, 11, 19)]
    data = ls.Data.from_frame(long_table({A: bars(np.round(closes, 2))}))
    result = ls.walk_forward(data, ls.Rotation, [{"score": "close", "top": 1}], train=10, test=10)
    assert "In 1 of the 2 windows, no training trial made money." in result.warnings
