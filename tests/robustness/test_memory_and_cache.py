"""One memory limit covers a run, and the cache is never wrong."""

import os
import random
import re
import shutil
import time

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import liushui as ls
from liushui._base.arguments import parse_bytes
from liushui._base.native import core
from sample_bars import A, B, assert_same, bars, days, rotation, store, stored, walk, walks

MB = 1024**2


def copies(datadir, count, frame, folder="baostock/1d/bfq", **options):
    content = frame.to_parquet(**options)
    symbols = dict.fromkeys(f"{600000 + number}.SH" for number in range(count))
    store(datadir, symbols, folder, write=lambda _, path: path.write_bytes(content))
    return datadir


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    return copies(tmp_path_factory.mktemp("wide"), 300, walk(1, 1250, "2019-01-02"))


class Calls(ls.Strategy):
    def __init__(self, call):
        self.call = call

    def on_bar(self, date):
        self.call(self, date)


@pytest.mark.parametrize("threads", [1, 2])
def test_300_symbols_by_1250_days_run_in_5_megabytes(wide, tmp_path, threads):
    data, closes = ls.Data(datadir=wide, cache_dir=tmp_path), []
    for _ in ("cold", "warm"):
        strategy = Calls(lambda s, _: closes.append(s.get("close").iloc[-1]))
        run = ls.Backtest(data, strategy).run(memory_limit="5MB", threads=threads)
        assert 0 < run.stats["peak_bytes"] <= 5 * MB
    assert_same(closes, [*walk(1, 1250).close] * 2)


def minute_bars(sessions):
    clock = pd.timedelta_range("09:31:00", periods=240, freq="min").to_numpy()
    index = pd.DatetimeIndex((days(sessions).to_numpy()[:, None] + clock).ravel(), name="date")
    closes = 10 + np.random.default_rng(1).random(len(index)).round(2) / 10
    return bars(closes, index).drop(columns="preclose")


SHAPES = {
    "tiny": lambda path: copies(path, 1, walk(1, 5)),
    "two groups": lambda path: copies(path, 70, walk(1, 300), compression="zstd"),
    "text, descending": lambda path: copies(path, 3, walk(1, 3000)[::-1].astype(str)),
    "row groups": lambda path: copies(path, 3, walk(1, 1000), row_group_size=10),
    "minutes": lambda path: copies(path, 2, minute_bars(150), "baostock/1m/bfq"),
}
PLANS = {
    "plain": ("close", {}),
    "long windows": ("rank(ts_std(close, 900)) + ts_mean(volume, 2000) + daily(high)", {}),
    "late start": ("ema(close, 5) / delay(low, 3)", {"start_date": "2023-03-06", "threads": 1}),
    "set partitions": ("close + open", {"partition_rows": 500, "threads": 2}),
}


def figure_needed(action):
    with pytest.raises(ls.Error, match="too small") as caught:
        action(memory_limit="1KB")
    return re.search(r"needs ([\d.]+ ?[KMG]?B)", str(caught.value))[1]


@pytest.mark.filterwarnings("ignore:ex_dates_unknown")
@pytest.mark.parametrize("shape", SHAPES)
def test_the_figure_in_a_refusal_is_enough(tmp_path, shape):
    datadir, period = SHAPES[shape](tmp_path), "1m" if shape == "minutes" else "1d"
    for plan, (expr, options) in PLANS.items():

        def fresh(name, plan=plan):
            cache = tmp_path / plan / name
            return ls.Data(
                datadir=datadir, period=period, cache_dir=cache, accept="ex_dates_unknown"
            )

        def run(memory_limit, expr=expr, options=options):
            backtest = ls.Backtest(fresh("run"), ls.Rotation(expr, 50, every=5))
            return backtest.run(cash=1e7, memory_limit=memory_limit, **options)

        def compute(memory_limit, expr=expr, options=options):
            return fresh("compute").compute(expr, memory_limit=memory_limit, **options)

        needed = figure_needed(run)
        tight = run(needed)
        assert tight.stats["peak_bytes"] <= parse_bytes(needed), plan
        assert tight.digest == run("1GB").digest, plan
        assert_same(compute(figure_needed(compute)), compute("1GB"))


def test_unusually_many_ex_dates_take_a_second_figure(tmp_path):
    """They cannot be counted until the files are read, which the first refusal does not do."""
    data = ls.Data(datadir=copies(tmp_path, 70, bars([10] * 1000, preclose=9.99)))

    def run(memory_limit):
        return ls.Backtest(data, ls.Rotation("close", 5)).run(memory_limit=memory_limit)

    first = figure_needed(run)
    second = figure_needed(lambda memory_limit: run(first))
    assert any("more than twice a month" in warning for warning in run(second).warnings)


def test_results_spill_and_come_back_whole(wide):
    backtest = ls.Backtest(ls.Data(datadir=wide), ls.Rotation("close", 300, every=25))
    run = backtest.run(cash=1e8, memory_limit="5MB")
    assert run.stats["peak_bytes"] <= 5 * MB
    assert run.stats["spilled_bytes"] > MB
    assert len(run.positions) == 300 * 1249
    values = run.positions.groupby("date").value.sum()
    np.testing.assert_allclose(values, run.results.value[1:], rtol=1e-12)


def test_a_history_that_cannot_fit_raises_and_shorter_ones_still_work(wide):
    def look(strategy, date):
        before = strategy.window("close", 5)
        with pytest.raises(ls.Error, match="memory_limit"):
            strategy.window("close", 1240)
        assert_same(strategy.window("close", 5), before)
        assert strategy.window("high", 20).shape == (20, 300)

    start = days(1250, "2019-01-02")[-3]
    run = ls.Backtest(ls.Data(datadir=wide), Calls(look)).run(
        start_date=start, memory_limit="2.5MB"
    )
    assert len(run.results) == 3
    assert run.stats["peak_bytes"] <= 2.5 * MB


@pytest.mark.parametrize("limit", ["lots", "-5MB", "0", 0, None, 2.5])
def test_a_limit_must_be_a_size(tmp_path, limit):
    with pytest.raises(ls.Error, match="memory_limit is"):
        stored(tmp_path, walks()).compute("close", memory_limit=limit)


@pytest.fixture
def data(tmp_path):
    return stored(tmp_path / "bars", walks(300), cache_dir=tmp_path / "cache")


def run(data, **options):
    return ls.Backtest(data, rotation()).run(**options)


def entries(tmp_path):
    return sorted(path for path in (tmp_path / "cache").rglob("*") if path.is_file())


def test_a_warm_run_reuses_every_tile(data):
    cold, warm = run(data).stats, run(data, partition_rows=3).stats
    assert (cold["tile_files_reused"], warm["tile_files_built"]) == (0, 0)
    assert warm["tile_files_reused"] == cold["tile_files_built"] > 0
    assert run(data, start_date="2023-06-01").stats["tile_files_built"] == 0


def test_a_changed_file_is_noticed_at_equal_size_and_time_and_rebuilds_its_group(tmp_path):
    options = {"compression": None, "use_dictionary": False, "write_statistics": False}
    data = ls.Data(datadir=copies(tmp_path, 70, walk(1), **options))
    cold = run(data).stats["tile_files_built"]
    path = tmp_path / "baostock/1d/bfq/600069.SH.parquet"
    before = path.stat()
    time.sleep(0.02)  # file systems keep time coarsely
    walk(2).to_parquet(path, **options)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    stats = run(data).stats
    assert stats["tile_files_built"] == stats["tile_files_reused"] == cold / 2
    assert_same(data.compute("close")["600069.SH"], walk(2).close)


def test_other_readings_of_one_file_never_share_an_entry(tmp_path):
    store(tmp_path, {A: bars([20, 10]).drop(columns="preclose")})

    def yesterday(bonus, adjust):
        action = pd.DataFrame({"symbol": [A], "ex_date": days(2)[1:], "bonus": [bonus]})
        store(tmp_path, {"actions": action}, "reference")
        return ls.Data(datadir=tmp_path, adjust=adjust).compute("delay(close, 1)").iloc[1, 0]

    readings = [(1, "bfq"), (1, "hfq"), (1, "qfq"), (3, "qfq"), (3, "bfq"), (1, "bfq")]
    assert [yesterday(*reading) for reading in readings] == [10, 20, 10, 5, 5, 10]


def test_an_appended_bar_is_seen_by_the_same_object(tmp_path):
    data = stored(tmp_path, {A: bars([1, 2]), B: bars([3, 4])})
    data.compute("close")
    store(tmp_path, {A: bars([1, 2, 5])})
    assert_same(data.compute("close").T, [[1, 2, 5], [3, 4, np.nan]])


def flip(content, chance):
    place = chance.randrange(len(content))
    return (
        content[:place] + bytes([content[place] ^ 1 << chance.randrange(8)]) + content[place + 1 :]
    )


DAMAGE = {
    "deleted": None,
    "emptied": lambda content, _: b"",
    "truncated": lambda content, chance: content[: chance.randrange(len(content))],
    "one bit flipped": flip,
    "zeroed": lambda content, _: bytes(len(content)),
    "extended": lambda content, _: content + b"more",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_recomputed(data, tmp_path, damage):
    digest, chance = run(data).digest, random.Random(damage)
    assert len(entries(tmp_path)) > 3
    for path in entries(tmp_path) * 2:
        if DAMAGE[damage] is None:
            path.unlink()
        else:
            path.write_bytes(DAMAGE[damage](path.read_bytes(), chance))
        assert run(data, partition_rows=chance.choice([None, 1, 50])).digest == digest
    assert run(data).stats["tile_files_repaired"] == 0


def test_an_entry_under_anothers_name_is_recomputed(data, tmp_path):
    digest, paths = run(data).digest, entries(tmp_path)
    contents = [path.read_bytes() for path in paths]
    for path, content in zip(paths, contents[1:] + contents[:1], strict=True):
        path.write_bytes(content)
    assert run(data).digest == digest


@pytest.mark.parametrize("threads", [1, 2])
def test_the_cache_may_be_deleted_in_mid_run(data, tmp_path, threads):
    def backtest(deletes):
        def trade(strategy, date):
            if deletes and date.day == 15:
                shutil.rmtree(tmp_path / "cache", ignore_errors=True)
            strategy.target({(strategy.get("mine") / strategy.get("close")).idxmax(): 0.5})

        strategy = Calls(trade)
        strategy.indicators = {"mine": lambda bars: bars.high}
        return ls.Backtest(data, strategy).run(threads=threads, partition_rows=8)

    disturbed = backtest(deletes=True)
    assert disturbed.digest == backtest(deletes=False).digest
    assert disturbed.stats["tile_files_repaired"] > 0


@pytest.mark.parametrize("threads", [1, 2])
def test_a_column_is_read_only_where_it_is_asked_for(tmp_path, threads):
    frame = walk(1, 640)
    data = stored(tmp_path, {A: frame})

    def read_highs(dates):
        seen = []
        strategy = Calls(lambda s, date: date in dates and seen.append(s.get("high")[A]))
        bt = ls.Backtest(data, strategy).run(threads=threads, partition_rows=32)
        assert_same(seen, frame.high[dates])
        return bt.stats["tile_bytes_read"]

    column_bytes = 4 * len(frame)
    seldom = frame.index[[0, 200, 223, 224, 300, 639]]
    assert read_highs(frame.index) - read_highs(seldom) > column_bytes / 3


def test_the_cache_folder_comes_from_the_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("LIUSHUI_CACHE", str(tmp_path / "cache"))
    stored(tmp_path, walks()).compute("close")
    assert entries(tmp_path)


def test_a_yarn_container_keeps_its_cache_in_the_applications_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("LIUSHUI_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LOCAL_DIRS", f"{tmp_path}/disk-1,{tmp_path}/disk-2")
    monkeypatch.delenv("CONTAINER_ID", raising=False)
    assert core.Cache(None).folder.parent == tmp_path / "home/liushui"
    monkeypatch.setenv("CONTAINER_ID", "container_1_0001_01_000001")
    assert core.Cache(None).folder.parent == tmp_path / "disk-1/liushui-cache"


def test_a_cache_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(ls.Error, match="taken"):
        stored(tmp_path, walks(), cache_dir=tmp_path / "taken").compute("close")


def spoil(path, group, column):
    metadata = pq.read_metadata(path)
    chunk = metadata.row_group(group).column(metadata.schema.names.index(column))
    with path.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)


def test_a_column_that_is_not_needed_is_never_read(tmp_path):
    frame = walk(1).assign(turn=1.5)
    spoil(copies(tmp_path, 1, frame) / "baostock/1d/bfq/600000.SH.parquet", 0, "turn")
    data = ls.Data(datadir=tmp_path)
    assert "turn" not in run(data).stats["columns"]
    with pytest.raises(ls.Error, match=r"600000\.SH\.parquet is not a readable"):
        data.compute("turn")


@pytest.mark.parametrize(("step", "late_group"), [(1, 5), (-1, 0)], ids=["rising", "falling"])
def test_row_groups_of_later_years_are_never_read(tmp_path, step, late_group):
    frame = walk(1, 600)
    copies(tmp_path, 1, frame[::step], row_group_size=100)
    spoil(tmp_path / "baostock/1d/bfq/600000.SH.parquet", late_group, "close")
    data = ls.Data(datadir=tmp_path)
    assert_same(data.compute("close", end_date="2023-12-01").iloc[:, 0], frame.close[:"2023-12-01"])
    with pytest.raises(ls.Error, match=r"600000\.SH\.parquet is not a readable"):
        data.compute("close")


@pytest.mark.parametrize("name", core.instruction_sets())
def test_an_instruction_set_can_be_forced(data, monkeypatch, name):
    monkeypatch.setenv("LIUSHUI_ISA", name.upper())
    assert run(data).stats["instruction_set"] == name


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("LIUSHUI_ISA", "sse9", "runs only: baseline"),
        ("LIUSHUI_CACHE_MB", "10GB", "not a number"),
        ("LIUSHUI_CACHE_MB", "-1", "not a number"),
    ],
)
def test_a_bad_variable_is_named(data, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ls.Error, match=f"{variable} is '{value}'.*{message}"):
        run(data)
