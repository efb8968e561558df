"""A resumed sweep goes by what each trial read. The right result is that of a run alone."""

import contextlib
import functools
import json
import os
import shutil
import sqlite3
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest

import liushui as ls
from liushui._sweep.execution.dispatch import Dispatcher
from sample_bars import SYMBOLS, A, days, store, stored, walk, walks
from sweep_samples import digests_alone, sets_of

INDEX = "000300.SH"


@pytest.fixture
def data(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return stored(tmp_path / "datadir", walks(), source="baostock")


@pytest.fixture
def resume(tmp_path, monkeypatch):
    """Sweeps into one folder, checks each digest, and returns the trials that it had to run."""

    def watched(self, setting, trials, callback, **more):
        ran[:] = trials
        run(self, setting, trials, callback, **more)

    def sweep(data, make, grid=({},), *, in_workers=False, **options):
        with ThreadPoolExecutor(1) as pool:
            options |= {"threads": 1} if in_workers else {"executor": pool}
            sweep.result = ls.sweep(data, make, grid, out=tmp_path / "out", **options)
        sets = sets_of(sweep.result) or [{}]
        assert list(sweep.result.table.error) == [""] * len(sets)
        assert list(sweep.result.table.digest) == digests_alone(data, make, sets)
        return list(ran)

    ran, run = [], Dispatcher.run
    monkeypatch.setattr(Dispatcher, "run", watched)
    return sweep


def weighted_by(read):
    class Weighted(ls.Strategy):
        def __init__(self, **arguments):
            self.arguments = arguments

        def on_start(self):
            self.weight = float(read(**self.arguments))

        def on_bar(self, date):
            self.target({A: self.weight})

    return Weighted


def write_text(weight, name="weight"):
    Path(name).write_text(str(weight))


def write_parquet(weight, name="weight"):
    Path(name).parent.mkdir(exist_ok=True)
    pd.DataFrame({"weight": [weight]}).to_parquet(name)


def write_bars(weight, symbol=A):
    store(Path("other"), {symbol: walk(int(weight * 10))})


def write_table(weight):
    pd.DataFrame({"symbol": [A], "date": days(1), "value": weight}).to_parquet("table.parquet")


def from_a_table():
    tables = {"w": ls.Table("table.parquet", fill="forward")}
    return ls.Data(datadir="../datadir", tables=tables).compute("w")[A].iloc[-1]


def from_a_benchmark():
    bt = ls.Backtest(ls.Data(datadir="../datadir"), ls.Rotation("close", 1)).run(benchmark=INDEX)
    return 0.5 + bt.metrics["benchmark_return_pct"] / 200


def write_index(weight):
    store(Path("../datadir"), {INDEX: walk(int(weight * 10))}, "index")


def on_a_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(Path("weight").read_text).result()


READERS = {
    "open": (write_text, lambda: Path("weight").read_text()),
    "on a thread": (write_text, on_a_thread),
    "numpy": (write_text, lambda: np.loadtxt("weight")),
    "csv": (write_text, lambda: pd.read_csv("weight", header=None).iloc[0, 0]),
    "parquet": (write_parquet, lambda: pd.read_parquet("weight").weight[0]),
    "a folder of parquet": (
        lambda weight: write_parquet(weight, f"parts/{weight}.parquet"),
        lambda: pd.read_parquet("parts").weight.max(),
    ),
    "a listing": (
        lambda weight: write_text("", f"{weight}.weight"),
        lambda: max(float(path.stem) for path in Path().glob("*.weight")),
    ),
    "a file that was absent": (
        lambda weight: weight > 0.5 and write_text(""),
        lambda: 0.8 if Path("weight").exists() else 0.3,
    ),
    "a Data of its own": (
        write_bars,
        lambda: ls.Data(datadir="other").compute("close / ts_max(close, 50)").iloc[-1, 0] / 2,
    ),
    "its table": (write_table, from_a_table),
    "a benchmark": (write_index, from_a_benchmark),
}


@pytest.mark.parametrize("way", READERS)
def test_what_a_strategy_reads_is_watched(data, resume, way):
    write, read = READERS[way]
    make = weighted_by(read)
    write(0.3)
    assert [resume(data, make), resume(data, make)] == [[0], []]
    before = resume.result.table.digest[0]
    write(0.8)
    assert [resume(data, make), resume(data, make)] == [[0], []]
    assert resume.result.table.digest[0] != before
    assert [resume.result.overfitting()[name] for name in ("trials", "compared")] == [2, 1]


def test_only_the_trials_that_read_a_file_run_again(data, resume):
    make, grid = weighted_by(lambda name: Path(name).read_text()), {"name": ["one", "two"]}
    write_text(0.3, "one")
    write_text(0.4, "two")
    assert resume(data, make, grid, in_workers=True) == [0, 1]
    times = os.stat("two")
    write_text(0.8, "two")
    os.utime("two", ns=(times.st_atime_ns, times.st_mtime_ns))
    write_text(0.3, "one")
    assert resume(data, make, grid, in_workers=True) == [1]


def test_a_variable_is_watched(data, resume, monkeypatch):
    make = weighted_by(lambda: os.getenv("WEIGHT", "0.3"))
    assert [resume(data, make), resume(data, make)] == [[0], []]
    monkeypatch.setenv("WEIGHT", "0.8")
    assert resume(data, make) == [0]


def test_what_a_module_remembers_counts_for_later_trials(data, resume, monkeypatch):
    def read(share):
        import remembering

        return remembering.WEIGHT * share

    code = "import pathlib\nWEIGHT = float(pathlib.Path('weight').read_text())"
    Path("remembering.py").write_text(code)
    monkeypatch.syspath_prepend(Path.cwd())
    for weight in (0.3, 0.8):
        write_text(weight)
        assert resume(data, weighted_by(read), {"share": [1, 0.5]}, in_workers=True) == [0, 1]
        del sys.modules["remembering"]


@pytest.mark.parametrize("cached", [False, True])
def test_what_a_python_indicator_reads_is_watched(data, cached):
    def read():
        return int(Path("weight").read_text())

    read = functools.cache(read) if cached else read
    data = ls.Data(datadir=data.datadir, indicators={"gain": lambda b: b.close.pct_change(read())})
    grid = {"score": "gain", "top": [1]}
    for lag in (2, 9):
        write_text(lag)
        if cached:
            read.cache_clear()
            read()
        result = ls.sweep(data, ls.Rotation, grid, out="../out")
        assert list(result.table.digest) == digests_alone(data, ls.Rotation, sets_of(result))


def test_a_trials_own_files_do_not_count(data, resume):
    def read(weight):
        with open("log", "a") as log, tempfile.TemporaryDirectory() as folder:
            log.write("started\n")
            write_text(weight, Path(folder, "weight"))
            return Path(folder, "weight").read_text()

    grid = {"weight": [0.3, 0.8]}
    assert [resume(data, weighted_by(read), grid) for _ in range(2)] == [[0, 1], []]


def test_a_file_that_trials_keep_for_each_other_does_not_stop_the_sweep(data, resume):
    def read(share):
        with contextlib.suppress(FileNotFoundError):
            return float(Path("weight").read_text()) * share
        write_text(0.5)
        return 0.5 * share

    assert resume(data, weighted_by(read), {"share": [1, 0.5]}) == [0, 1]


def test_a_file_that_is_edited_in_mid_sweep_stops_it(data, monkeypatch):
    def run_and_edit(*arguments, **options):
        run(*arguments, **options)
        write_text(0.8)

    run = Dispatcher.run
    monkeypatch.setattr(Dispatcher, "run", run_and_edit)
    write_text(0.3)
    with ThreadPoolExecutor(1) as pool, pytest.raises(ls.Error, match=r"^weight changed during"):
        ls.sweep(data, weighted_by(READERS["open"][1]), [{}], executor=pool)


def from_a_database():
    with contextlib.closing(sqlite3.connect("weight")) as database:
        return database.execute("select max(weight) from weights").fetchone()[0]


def write_database(weight):
    with contextlib.closing(sqlite3.connect("weight")) as database:
        database.executescript(
            f"create table if not exists weights (weight); insert into weights values ({weight})"
        )


@pytest.mark.filterwarnings("ignore:The files changed since")
@pytest.mark.parametrize(
    ("library", "write", "read"),
    [
        ("sqlite3", write_database, from_a_database),
        (
            "pyarrow",
            lambda weight: write_text(f"weight\n{weight}\n"),
            lambda: pyarrow.csv.read_csv("weight")[0][0].as_py(),
        ),
    ],
)
def test_what_cannot_be_watched_is_run_again_unless_it_is_listed(
    data, resume, library, write, read
):
    make = weighted_by(read)
    write(0.3)
    assert [resume(data, make), resume(data, make)] == [[0], [0]]
    (warning,) = [text for text in resume.result.warnings if text.code == "inputs_unseen"]
    assert warning.arguments == (library,)
    assert [resume(data, make, files=["weight"]) for _ in range(2)] == [[0], []]
    write(0.8)
    assert resume(data, make, files=["weight"]) == [0]


@pytest.mark.parametrize("persisted", [False, True])
@pytest.mark.parametrize("spelling", [f'"{INDEX}"', f'("{INDEX}")', "'sh.000300'"])
def test_an_index_is_watched_however_it_is_spelt(data, resume, spelling, persisted):
    exposure = f"where(of({spelling}, close > open), 1, 0)"
    if persisted:
        data, exposure = ls.Data(datadir=data.datadir, indicators={"e": exposure}), "e"
    sets = [{"score": "close", "top": 1, "exposure": each} for each in ("1", exposure)]
    write_index(0.3)
    if persisted:
        data.persist()
    assert [resume(data, ls.Rotation, sets) for _ in range(2)] == [[0, 1], []]
    write_index(0.8)
    assert resume(data, ls.Rotation, sets) == ([0, 1] if persisted else [1])


def test_an_index_whose_name_is_put_together_is_watched_and_may_move(data, resume, tmp_path):
    def maker(data):
        def read(code):
            return data.compute(f'of("{code:06d}.SH", close / ts_max(close, 50))').iloc[-1, 0] / 2

        return weighted_by(read)

    write_index(0.3)
    assert resume(data, maker(data), {"code": [300]}) == [0]
    write_index(0.8)
    assert resume(data, maker(data), {"code": [300]}) == [0]
    moved = ls.Data(datadir=shutil.copytree(data.datadir, tmp_path / "moved"), source="baostock")
    assert resume(moved, maker(moved), {"code": [300]}) == []


def test_a_symbol_that_was_not_found_counts(data, resume):
    def read():
        try:
            data.compute(f'of("{INDEX}", close)')
        except ls.Error:
            return 0.3
        return 0.8

    assert [resume(data, weighted_by(read)) for _ in range(2)] == [[0], []]
    write_index(0.3)
    assert resume(data, weighted_by(read)) == [0]


def test_a_damaged_list_of_inputs_costs_its_trials(data, resume, tmp_path):
    make, log = weighted_by(READERS["open"][1]), tmp_path / "out/trials.log"
    write_text(0.3)
    resume(data, make)
    log.write_bytes(log.read_bytes().replace(b'"read"', b'"reed"'))
    assert [resume(data, make) for _ in range(2)] == [[0], []]


def test_an_older_folder_is_marked_as_newer_once_it_is_added_to(data, resume, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/0.1.0/sweep", tmp_path / "out")
    with pytest.warns(UserWarning, match="changed since"):
        resume(data, ls.Rotation, [{"score": "close", "top": len(SYMBOLS)}])
    assert json.loads((tmp_path / "out/sweep.json").read_text())["format_version"] == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"files": ["absent"]}, "files names absent, but there is no such"),
        ({"files": 3}, "files has 3"),
        ({"symbols": [300]}, "symbols has 300"),
    ],
)
def test_mistakes(data, options, message):
    with pytest.raises(ls.Error, match=message):
        ls.sweep(data, ls.Rotation, [{"score": "close", "top": 1}], **options)
