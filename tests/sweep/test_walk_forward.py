"""`ls.walk_forward`: its windows, its choices and its one account."""

import multiprocessing
import queue
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
import scenario
from liushui._scope.cutoff import cut_off
from sample_bars import A, C, bars, days, long_table, stored, walks
from sweep_samples import GRID, Cross, cross, digests_alone, sets_of

DAYS = days(80)
DATES = ["train_start", "train_end", "test_start", "test_end"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("bars"), walks(80))


def places(result):
    return [[DAYS.get_loc(day) for day in row] for row in result.table[DATES].to_numpy()]


def test_rolling_and_expanding_windows(data):
    rolling = ls.walk_forward(data, cross, GRID, train=30, gap=2, test=20)
    assert places(rolling) == [[0, 29, 32, 51], [20, 49, 52, 71], [40, 69, 72, 79]]
    assert list(rolling.results.index) == list(DAYS[32:])
    span = {"start_date": DAYS[5], "end_date": DAYS[74]}
    expanding = ls.walk_forward(data, cross, GRID, train=30, test=20, expanding=True, **span)
    assert places(expanding) == [[5, 34, 35, 54], [5, 54, 55, 74]]


@pytest.mark.parametrize("make", [cross, Cross])
def test_each_window_takes_the_best_of_single_runs(data, make):
    result = ls.walk_forward(data, make, GRID, train=30, test=17, by="total_return_pct", threads=1)
    for window, sweep in zip(result.table.itertuples(), result.sweeps, strict=True):
        span = {"start_date": window.train_start, "end_date": window.train_end}
        runs = [ls.Backtest(data, make(**each)).run(**span) for each in sets_of(sweep)]
        assert list(sweep.table.digest) == [run.digest for run in runs]
        gains = [run.metrics["total_return_pct"] for run in runs]
        assert {"fast": window.fast, "slow": window.slow} == sets_of(sweep)[np.argmax(gains)]
        assert window.train_score == window.train_return_pct == max(gains)
    assert len(result.table[["fast", "slow"]].drop_duplicates()) > 1
    growth = (1 + result.table.test_return_pct / 100).prod()
    assert growth == pytest.approx(result.metrics["final_equity"] / 100_000, rel=1e-12)


def test_parameters_that_never_change_give_the_plain_backtest(data):
    grid = {"score": ["close / ts_mean(close, 3)"], "top": [1], "every": [7]}
    result = ls.walk_forward(data, ls.Rotation, grid, train=20, test=10, cash=3e5)
    plain = ls.Rotation("close / ts_mean(close, 3)", 1, 7)
    assert result.digest == harness.backtest(data, plain, cash=3e5, start_date=DAYS[20]).digest


def test_a_switch_is_traded_and_paid_for():
    """A rises in the first training window and C in the second. Then nothing moves."""
    closes = {A: [9.7, 9.7, 9.7] + [10] * 9, C: [19.5] * 7 + [20] * 5}
    frames = {
        symbol: bars(prices).assign(is_a=float(symbol == A)) for symbol, prices in closes.items()
    }
    result = ls.walk_forward(
        ls.Data.from_frame(long_table(frames)),
        lambda sign: ls.Rotation(f"{sign} * is_a", top=1, every=99, exposure=0.5),
        {"sign": [1, -1]},
        train=4,
        test=4,
        by="total_return_pct",
        rules=scenario.free(commission_rate=0.001),
    )
    assert list(result.table.sign) == [1, -1]
    assert result.fills[["date", "symbol", "side", "shares"]].to_numpy().tolist() == [
        [DAYS[5], A, "buy", 5000],
        [DAYS[9], A, "sell", 5000],
        [DAYS[9], C, "buy", 2400],
    ]
    assert result.metrics["final_equity"] == 100_000 - 50 - 50 - 48
    assert list(result.table.test_return_pct) == pytest.approx([-0.05, -98 / 99_950 * 100])


def test_training_never_sees_what_follows_it():
    """Even through Python indicators that read their whole series, of the data or the trial."""

    def z_score(bars):
        return (bars.close - bars.close.mean()) / bars.close.std()

    def make(level):
        if level:
            return ls.Signals(f"z < {level}", f"z > {level}", 20_000)
        strategy = ls.Signals("own < 0", "own > 0", 20_000)
        strategy.indicators = {"own": z_score}
        return strategy

    def data_of(frames):
        return ls.Data.from_frame(
            long_table(frames), indicators={"z": z_score}, accept="looks_ahead"
        )

    whole, grid = walks(80), {"level": [-0.5, 0, 0.5]}
    result = ls.walk_forward(data_of(whole), make, grid, train=30, gap=1, test=25, threads=1)
    for window, sweep in zip(result.table.itertuples(), result.sweeps, strict=True):
        past = data_of({symbol: frame[: window.train_end] for symbol, frame in whole.items()})
        span = {"start_date": window.train_start, "end_date": window.train_end}
        assert list(sweep.table.digest) == digests_alone(past, make, sets_of(sweep), **span)
        leaky = digests_alone(data_of(whole), make, sets_of(sweep), **span)
        assert list(sweep.table.digest) != leaky


def test_a_strategy_that_computes_for_itself_cannot_see_past_its_training(data):
    class Hindsight(ls.Strategy):
        def on_start(self):
            self.bars = len(data.compute("close"))

        def on_bar(self, date):
            if not self.broker.positions:
                self.order(A, 100 * self.bars)

    class Known(Hindsight):
        def on_start(self):
            self.bars = 30

    with ThreadPoolExecutor(1) as pool:
        result = ls.walk_forward(data, Hindsight, [{}], train=30, test=50, executor=pool, cash=1e6)
    expected = digests_alone(data, Known, [{}], end_date=DAYS[29], cash=1e6)
    assert list(result.sweeps[0].table.digest) == expected


def on_a_new_thread(work):
    found = []
    thread = threading.Thread(target=lambda: found.append(work()))
    thread.start()
    thread.join()
    return found[0]


def in_a_pool(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def in_an_older_thread(work):
    """It is started by the first trial of a process, and serves all the later ones."""
    if not hasattr(threading, "requests"):
        threading.requests = requests = queue.SimpleQueue()

        def serve():
            for task, answer in iter(requests.get, None):
                answer.put(task())

        threading.Thread(target=serve, daemon=True).start()
    threading.requests.put((work, answer := queue.SimpleQueue()))
    return answer.get()


def sessions_seen(data, hand_over, **options):
    """By each action, in each of two training windows."""

    class Spy(ls.Strategy):
        def on_start(self):
            seen = hand_over(
                lambda: [
                    len(data.compute("close")),
                    len(data.get()),
                    data.batches("close").read_all().num_rows // 3,
                    len(ls.Data(datadir=data.datadir).compute("close")),
                ]
            )
            raise ls.Error(str(seen))

        def on_bar(self, date):
            pass

    def make(spying):
        return Spy() if spying else cross(2, 6)

    result = ls.walk_forward(data, make, {"spying": [False, True]}, train=30, test=25, **options)
    return [sweep.table.error[1].partition(" (")[0] for sweep in result.sweeps]


@pytest.mark.parametrize("hand_over", [on_a_new_thread, in_a_pool, in_an_older_thread])
def test_no_thread_of_a_worker_sees_the_test_window(data, hand_over):
    assert sessions_seen(data, hand_over, threads=1) == [str([30] * 4), str([55] * 4)]


@pytest.mark.parametrize("hand_over", [on_a_new_thread, in_a_pool])
def test_nor_does_a_thread_that_a_trial_starts_on_an_executor(data, hand_over):
    with ThreadPoolExecutor(1) as executor:
        assert sessions_seen(data, hand_over, executor=executor) == [str([30] * 4), str([55] * 4)]


def test_a_cut_off_binds_only_the_work_that_is_handed_over_under_it(data):
    def count():
        return len(data.compute("close"))

    with ThreadPoolExecutor(1) as older, ThreadPoolExecutor(1) as newer:
        begun = threading.Event()
        bystander = older.submit(lambda: begun.wait() and count())
        with cut_off(int(DAYS[9].timestamp())):
            begun.set()
            assert bystander.result() == 80
            assert [pool.submit(count).result() for pool in (older, newer)] == [10, 10]
        assert [pool.submit(count).result() for pool in (older, newer)] == [80, 80]


def test_a_cut_off_follows_work_into_a_process_pool(data):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with cut_off(int(DAYS[9].timestamp())):
            assert len(pool.submit(data.compute, "close").result()) == 10
        assert len(pool.submit(data.compute, "close").result()) == 80


def test_a_program_that_a_trial_runs_does_not_see_the_test_window(data):
    def in_a_program(_):
        code = "import liushui, sys; print(len(liushui.Data(datadir=sys.argv[1]).compute('close')))"
        return int(subprocess.check_output([sys.executable, "-c", code, data.datadir]))

    assert sessions_seen(data, in_a_program, threads=1) == ["30", "55"]


def test_windows_of_minute_bars_are_whole_sessions():
    times = [day + pd.Timedelta(at) for day in DAYS[:9] for at in ("10:30:00", "15:00:00")]
    frame = bars(10 + np.arange(18) % 4 / 10, pd.DatetimeIndex(times, name="date"))
    data = ls.Data.from_frame(long_table({A: frame}), period="60m")
    result = ls.walk_forward(data, cross, {"fast": [2], "slow": [3]}, train=4, test=3)
    assert places(result) == [[0, 3, 4, 6], [3, 6, 7, 8]]
    alone = digests_alone(data, cross, [{"fast": 2, "slow": 3}], end_date=DAYS[3])
    assert list(result.sweeps[0].table.digest) == alone


def test_out_an_executor_and_saving(data, tmp_path, capsys):
    options = {"train": 30, "test": 25, "out": tmp_path / "out"}
    with ThreadPoolExecutor(1) as pool:
        first = ls.walk_forward(data, cross, GRID, executor=pool, **options)
    # The pool has shut down, and would refuse any trial.
    again = ls.walk_forward(data, cross, GRID, executor=pool, **options)
    assert again.table.equals(first.table)
    assert ls.load(again.save(tmp_path / "saved")).digest == first.digest
    assert ls.walk_forward(data, cross, GRID, train=30, test=25).digest == first.digest
    assert again.summary() == first.metrics
    assert f"{DAYS[55]:%Y-%m-%d}" in capsys.readouterr().out
    assert "test_return_pct" in again._repr_html_()


def test_failed_training_trials_are_reported(data):
    result = ls.walk_forward(data, cross, {"fast": [0, 2], "slow": [9]}, train=30, test=25)
    assert list(result.table.fast) == [2, 2]
    assert result.warnings[-1].startswith("2 of the training trials failed")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": 78, "gap": 2}, "80 sessions.*leave none to test on"),
        ({"train": "1y"}, "train, in sessions, is '1y'"),
        ({"test": 0}, "test, in sessions, is 0"),
        ({"gap": -1}, "gap, in sessions, is -1"),
        ({"expanding": "no"}, "True or False"),
        ({"by": "sharpe"}, "not a column"),
        ({"grid": {}}, "The grid is empty"),
        ({"grid": {"fast": [0], "slow": [9]}}, "Training from 2023-03-01 to .*No trial finished"),
    ],
)
def test_mistakes(data, options, message):
    with pytest.raises(ls.Error, match=message):
        ls.walk_forward(data, cross, **({"grid": GRID, "train": 30, "test": 10} | options))
