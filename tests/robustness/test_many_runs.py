"""Hundreds of backtests in one process, in turn or on threads, neither leak nor interfere."""

import ctypes
import gc
import multiprocessing
import os
import platform
import threading
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext
from unittest import mock

import pandas as pd
import pytest

import liushui as ls
from liushui._fs.scratch import temporary_root
from sample_bars import A, B, assert_same, days, long_table, rotation, store, walks

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="reads /proc and malloc")

DAYS = days(40)


class Keeps(ls.Strategy):
    """Keeps all that it is handed. Its indicator refers back to it, and its records spill."""

    def __init__(self, fails=False):
        self.fails, self.kept, self.copies = fails, [], []
        self.indicators = {"mine": ls.indicator(self.mine, unit=1), "index": f"of('{B}', close)"}

    def mine(self, bars):
        self.bars = bars
        return bars.close * 2

    def on_bar(self, date):
        if date == DAYS[5]:
            self.orders = [self.order(A, 100), self.order(B, 100, limit=0.01, until="filled")]
            self.orders += [self.order(A, 1) for _ in range(900)][:1]
        if date == DAYS[8]:
            self.positions, self.position = self.broker.positions, self.broker.positions[A]
            self.kept = [self.values("mine"), self.window("high", 5), self.symbols]
            self.kept += [self.get("index"), self.history("close", 4), self.history("low", 3).index]
            self.copies = [each.copy() for each in self.kept]
        if date == DAYS[30] and self.fails:
            raise ZeroDivisionError


def outcome(data, number):
    """Of one of several kinds of run, of which half fail, each at another stage."""
    strategy, options = [
        (rotation(), {}),
        (Keeps(), {}),
        (ls.Signals("close > delay(close, 1)", "close < delay(close, 1)", 2e4), {"threads": 1}),
        (Keeps(fails=True), {}),
        (ls.Rotation("clsoe", 1), {}),
        (rotation(), {"memory_limit": "20KB"}),
    ][number % 6]
    try:
        run = ls.Backtest(data, strategy).run(1e5 + number % 12, partition_rows=8, **options)
    except (ls.Error, ZeroDivisionError) as error:
        return type(error).__name__
    return run.digest, len(run.orders)


class Heap(ctypes.Structure):
    names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_int) for name in names.split())


def resources(cache):
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = Heap
    heap = mallinfo()
    return {
        "temporary files": len(list(temporary_root().rglob("*"))),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
        "cache files": len(list(cache.rglob("*"))),
        "objects": len(gc.get_objects()),
        "bytes": heap.uordblks + heap.hblkhd,
    }


def run_hundreds(datadir, cache):
    """Returns the outcomes, and what grew over the last 240 of them."""

    def run(count):
        frame = long_table(walks(40))
        for number in range(count):
            in_memory = number % 20 == 7
            data = (
                ls.Data.from_frame(frame)
                if in_memory
                else ls.Data(datadir=datadir, cache_dir=cache)
            )
            outcomes.append(outcome(data, number))

    outcomes = []
    run(60)
    before = resources(cache)
    run(120)
    midway = resources(cache)["bytes"]
    run(120)
    after = resources(cache)
    # A leak shows in both halves. A table that is enlarged once shows in only one.
    steady = 2 * min(midway - before["bytes"], after["bytes"] - midway)
    return outcomes, {name: now - before[name] for name, now in after.items()} | {"bytes": steady}


def use_what_was_kept(datadir, fails):
    strategy = Keeps(fails)
    run = ls.Backtest(ls.Data(datadir=datadir), strategy)
    with pytest.raises(ZeroDivisionError) if fails else nullcontext():
        run.run(partition_rows=4)
    late_uses = [
        lambda: strategy.get("close"),
        lambda: strategy.values("mine"),
        lambda: strategy.history("open", 3),
        lambda: strategy.is_last("week"),
        lambda: strategy.order(A, 100),
        lambda: strategy.target({A: 0.5}),
        lambda: strategy.order_target(A, 0.5),
        lambda: strategy.broker.buy(A, 10.0, 100),
    ]
    for use in late_uses:
        with pytest.raises(ls.Error, match="The run has ended"):
            use()
    own, alive = dict(vars(strategy)), weakref.ref(strategy)
    wanted = {name: own[name] for name in ("kept", "copies", "orders", "positions", "position")}
    bars, broker = strategy.bars, strategy.broker
    del run, own, late_uses, use
    strategy = None
    gc.collect()
    assert alive() is None
    for number in range(6):  # to reuse whatever memory was freed
        outcome(ls.Data(datadir=datadir), number)
    assert len(wanted["kept"]) == 6
    for kept, copy in zip(wanted["kept"], wanted["copies"], strict=True):
        assert_same(kept, copy)
    assert_same(bars.raw_close, walks(40)["600000.SH"].close)
    filled, waiting, refused = wanted["orders"]
    assert (filled.status, filled.filled, filled.date) == ("filled", 100, DAYS[5])
    assert (waiting.symbol, waiting.filled, refused.reason) == (B, 0, "lot")
    with pytest.raises(ls.Error, match="has ended") if waiting.status == "open" else nullcontext():
        waiting.cancel()
    assert (wanted["position"].size, wanted["positions"][A].size) == (100, 200)  # a bonus between
    assert [trade["size"] for trade in broker.trade_history] == [100]


@pytest.fixture(scope="module")
def datadir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    store(folder, walks(40))
    return folder


@pytest.fixture(scope="module")
def child():
    """A process of its own, in which freed memory is overwritten at once."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with mock.patch.dict(os.environ, MALLOC_PERTURB_="165"):
            pool.submit(int).result()
        yield lambda *call: pool.submit(*call).result()


def test_three_hundred_runs_leave_nothing_behind(child, datadir, tmp_path):
    outcomes, grown = child(run_hundreds, datadir, tmp_path)
    assert outcomes == outcomes[:12] * 25
    assert outcomes[3:6] == ["ZeroDivisionError", "Error", "MemoryLimitError"]
    assert len(set(outcomes)) == 6 + 3
    # Less than one object and one kilobyte for each run. An account alone takes 230 KB.
    assert grown.pop("objects") < 240
    assert grown.pop("bytes") < 240 * 1024
    assert grown == dict.fromkeys(grown, 0)


@pytest.mark.parametrize("fails", [False, True])
def test_what_a_strategy_kept_outlives_the_run_and_the_strategy(child, datadir, fails):
    child(use_what_was_kept, datadir, fails)


def test_runs_on_threads_give_what_they_give_alone(datadir, tmp_path, monkeypatch):
    alone = [outcome(ls.Data(datadir=datadir), number) for number in range(12)]
    monkeypatch.setenv("LIUSHUI_CACHE_MB", "0")  # so that each run evicts all that it may
    shared = ls.Data(datadir=datadir, cache_dir=tmp_path)
    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(lambda number: outcome(shared, number), range(60))) == alone * 5
    assert [path for path in tmp_path.rglob("*.*") if path.suffix != ".entry"] == []


def test_two_threads_cannot_share_one_strategy_object(datadir):
    preparing, one_is_refused = threading.Barrier(2), threading.Event()

    class Waits(ls.Strategy):
        def on_bar(self, date):
            assert one_is_refused.wait(60)

    def both_have_begun(bars):
        preparing.wait(60)
        return bars.close

    def run(strategy):
        data = ls.Data(
            [A], datadir=datadir, indicators={"x": ls.indicator(both_have_begun, unit=1)}
        )
        try:
            return len(ls.Backtest(data, strategy).run().results)
        except ls.Error as error:
            one_is_refused.set()
            return "already in a run" in str(error)

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(run, [Waits()] * 2)) == [True, len(DAYS)]


def test_results_kept_past_the_limit_on_open_files_give_a_clear_error(child, datadir):
    assert "Too many open files" in child(keep_too_many, datadir)


def keep_too_many(datadir):
    import resource

    data, kept = ls.Data(datadir=datadir), []
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    kept.append(ls.Backtest(data, Keeps()).run())
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/proc/self/fd")) + 12, limits[1]))
    try:
        with pytest.raises(ls.Error) as refusal:  # noqa: PT012
            for _ in range(20):
                kept.append(ls.Backtest(data, Keeps()).run())
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    for run in kept:
        pd.testing.assert_frame_equal(run.orders, kept[0].orders)
    return str(refusal.value)
