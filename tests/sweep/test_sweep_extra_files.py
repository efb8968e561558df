"""Files that trials read beyond the sweep's own data: through `of`, or through a second Data."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import liushui as ls
from liushui import qka
from liushui._sweep.resume.log import TrialLog
from sample_bars import SYMBOLS, store, stored, walk, walks
from sweep_samples import digests_alone

INDEX = "000300.SH"
RISING = f'of("{INDEX}", close > open)'


def store_index(datadir, seed):
    store(datadir, {INDEX: walk(seed)}, "vendor/1d/bfq")


def with_index(datadir, seed, **options):
    store_index(datadir, seed)
    return stored(datadir, walks(), source="baostock", **options)


def sweep(data, make, sets, out):
    with ThreadPoolExecutor(1) as pool:
        return ls.sweep(data, make, sets, out=out, executor=pool)


class Timed(ls.Strategy):
    def __init__(self, other, text, meddle=None):
        self.other, self.text, self.meddle = other, text, meddle

    def on_start(self):
        self.rising = self.other.compute(self.text)[SYMBOLS[0]]

    def on_bar(self, date):
        self.target({SYMBOLS[0]: 0.5 if self.rising[date] == 1 else 0})

    def on_finish(self):
        if self.meddle:
            self.meddle()


@pytest.mark.parametrize("declared", [False, True])
def test_a_second_datas_changed_index_is_noticed_on_resuming(tmp_path, declared):
    def run(seed):
        indicators = {"rising": RISING} if declared else None
        make = partial(Timed, with_index(tmp_path / "other", seed, indicators=indicators))
        sets = [{"text": "rising" if declared else RISING}]
        result = sweep(data, make, sets, tmp_path / "out")
        assert list(result.table.digest) == digests_alone(data, make, sets)
        return result.table.digest[0], (tmp_path / "out" / "trials.log").stat().st_size

    data = stored(tmp_path / "own", walks())
    first = run(7)
    assert run(7) == first
    assert run(8)[0] != first[0]


@pytest.mark.parametrize("keeps", [False, True])
@pytest.mark.parametrize("changed", ["own index", "other index", "other bars"])
def test_a_file_that_changes_in_mid_sweep_stops_it(tmp_path, changed, keeps):
    data, other = with_index(tmp_path / "own", 7), with_index(tmp_path / "other", 7)
    read, meddle = {
        "own index": (data, partial(store_index, data.datadir, 8)),
        "other index": (other, partial(store_index, other.datadir, 8)),
        "other bars": (other, partial(store, other.datadir, {SYMBOLS[0]: walk(99)})),
    }[changed]
    out = tmp_path / "out" if keeps else None
    with pytest.raises(ls.Error, match="changed during the sweep"):
        sweep(data, partial(Timed, read, meddle=meddle), [{"text": RISING}], out)
    assert not keeps or (out / "trials.log").read_bytes() == b""


def test_a_native_trials_index_is_watched_too(tmp_path, monkeypatch):
    def add_and_meddle(*arguments):
        store_index(tmp_path, 8)
        return add(*arguments)

    add = TrialLog.add
    monkeypatch.setattr(TrialLog, "add", add_and_meddle)
    grid = {"score": "close", "top": [1], "exposure": f"where({RISING}, 1, 0)"}
    with pytest.raises(ls.Error, match=f"bars of {INDEX} changed during the sweep"):
        ls.sweep(with_index(tmp_path, 7), ls.Rotation, grid)


def test_a_file_that_no_trial_reads_may_change(tmp_path):
    data, sets = with_index(tmp_path, 7), [{"text": "close > open"}]
    make = partial(Timed, data, meddle=partial(store_index, tmp_path, 8))
    result = sweep(data, make, sets, tmp_path / "out")
    assert list(result.table.digest) == digests_alone(data, make, sets)


def test_an_unused_data_without_files_is_no_fault(tmp_path):
    def make():
        strategy = Timed(data, RISING)
        strategy.unused = ls.Data(datadir=tmp_path / "missing")
        return strategy

    data = with_index(tmp_path / "own", 7)
    result = sweep(data, make, [{}], None)
    assert list(result.table.digest) == digests_alone(data, make, [{}])


@pytest.mark.parametrize("keeps", [False, True])
def test_indicators_that_only_qka_knows_are_no_fault(tmp_path, keeps):
    store(tmp_path, walks(), "baostock/1d/qfq")
    store(tmp_path, {INDEX: walk(7)}, "baostock/1d/index")
    indicators = {"beta": ("qka.beta", 10)}
    data = qka.Data(SYMBOLS, datadir=tmp_path, benchmark=INDEX, indicators=indicators)
    sets = [{"score": "beta", "top": 1}]
    result = ls.sweep(data, ls.Rotation, sets, out=tmp_path / "out" if keeps else None)
    assert list(result.table.digest) == digests_alone(data, ls.Rotation, sets)


@pytest.mark.parametrize("given", [INDEX, "000300", "path"])
def test_a_changed_qka_benchmark_is_noticed_on_resuming(tmp_path, given):
    def run(seed):
        store(tmp_path, {INDEX: walk(seed)}, "baostock/1d/index")
        file = tmp_path / "baostock/1d/index" / f"{INDEX}.parquet"
        benchmark = str(file) if given == "path" else given
        indicators = {"beta": ("qka.beta", 10)}
        data = qka.Data(SYMBOLS, datadir=tmp_path, benchmark=benchmark, indicators=indicators)
        result = ls.sweep(data, ls.Rotation, sets, out=tmp_path / "out")
        assert list(result.table.digest) == digests_alone(data, ls.Rotation, sets)
        return result.table.digest[0]

    store(tmp_path, walks(), "baostock/1d/qfq")
    sets = [{"score": "beta", "top": 1}]
    assert run(7) != run(8)
