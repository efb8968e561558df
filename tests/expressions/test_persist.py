"""Persisted indicators give the values that computing them gives, whatever befalls their tiles."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from sample_bars import assert_same, store, walk

LEVELS = ["MEMORY_ONLY", "MEMORY_AND_DISK", "DISK_ONLY"]
INDICATORS = {
    "own": "close / ts_mean(close, 5)",
    "price": "ema(close, 3)",
    "across": "rank(own) + rank(volume) / 10",
    "rising": "own > 1",
}
SYMBOLS = [f"{600000 + number}.SH" for number in range(130)]  # three groups
USES_ALL = "delay(price, 2) + across + where(rising, own, 0)"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    datadir = tmp_path_factory.mktemp("persist")
    store(datadir, {symbol: walk(seed, 70) for seed, symbol in enumerate(SYMBOLS)})
    return datadir


@pytest.fixture
def make(original, tmp_path):
    datadir = shutil.copytree(original, tmp_path / "datadir")

    def make(indicators=INDICATORS, cache="cache", **options):
        return ls.Data(
            datadir=datadir, indicators=indicators, cache_dir=tmp_path / cache, **options
        )

    return make


def run(data, score=USES_ALL, **options):
    return ls.Backtest(data, ls.Rotation(score, 5, **options)).run(cash=1e6)


def persisted_files(tmp_path):
    return set(tmp_path.glob("cache/*/persisted-*.entry"))


def operators(bt):
    return {name for stage in bt.stats["plan_stages"] for name in stage["operators"]}


@pytest.mark.parametrize("level", LEVELS)
def test_every_level_gives_the_same_bits_without_computing_again(make, tmp_path, level):
    plain, kept = make(cache="other"), make().persist(level)
    assert len(persisted_files(tmp_path)) == (0 if level == "MEMORY_ONLY" else 4 * 3)
    assert ("own in memory" in kept.explain()) == (level != "DISK_ONLY")
    bt = run(kept)
    assert bt.digest == run(plain).digest
    assert operators(bt).isdisjoint({"rank", "ema", "ts_mean"})
    assert {"rank", "ema", "ts_mean"} <= operators(run(plain))
    dates = {"start_date": "2023-04-03", "end_date": "2023-05-10"}
    assert_same(harness.compute(kept, USES_ALL, **dates), plain.compute(USES_ALL, **dates))
    assert kept.compute("rising").equals(plain.compute("rising"))


@pytest.mark.parametrize("level", LEVELS)
def test_unpersist_frees_the_tiles(make, tmp_path, level):
    data = make().persist(level)
    digest = run(data).digest
    bt = run(data.unpersist())
    assert not persisted_files(tmp_path)
    assert "rank" in operators(bt)
    assert bt.digest == digest


def test_a_changed_file_rebuilds_its_group_and_the_cross_sections(make, tmp_path):
    data = make().persist("DISK_ONLY")
    run(data)
    before = persisted_files(tmp_path)
    store(data.datadir, {SYMBOLS[70]: walk(999, 70)})
    bt = run(data)
    names = sorted(path.name.split(".")[0] for path in persisted_files(tmp_path) - before)
    assert names == [f"persisted-{n}" for n in ["across"] * 3 + ["own", "price", "rising"]]
    fields = len(set(bt.stats["columns"]) - set(INDICATORS))
    assert bt.stats["tile_files_built"] == len(names) + fields
    assert bt.digest == run(make(cache="other")).digest


@pytest.mark.parametrize("level", LEVELS)
def test_nothing_stale_is_read_after_a_file_or_a_table_changes(make, tmp_path, level):
    def write_table(value):
        table = {"symbol": SYMBOLS, "date": "2023-03-01", "value": np.arange(130.0) * value}
        pd.DataFrame(table).to_csv(tmp_path / "table.csv", index=False)

    write_table(1)
    options = {"tables": {"size": ls.Table(tmp_path / "table.csv", "forward")}}
    indicators = INDICATORS | {"sized": "across + size"}
    data = make(indicators, **options).persist(level)
    seen = [data.compute("sized")]
    for change in (lambda: write_table(2), lambda: store(data.datadir, {SYMBOLS[0]: walk(9, 71)})):
        change()
        seen.append(data.compute("sized"))
        assert not seen[-1].equals(seen[-2])
        assert seen[-1].equals(make(indicators, "other", **options).compute("sized"))


def test_a_universe_or_another_definition_is_not_served_the_persisted_values(make):
    kept, plain = make().persist(), make(cache="other")
    narrowed = {"universe": "volume > 4e6"}
    assert run(kept, "across", **narrowed).digest == run(plain, "across", **narrowed).digest
    redefined = ls.Rotation("across", 5)
    redefined.indicators = {"own": "-close"}
    digests = {ls.Backtest(data, redefined).run(cash=1e6).digest for data in (kept, plain)}
    assert len(digests) == 1
    assert run(kept, "across").digest not in digests


@pytest.mark.parametrize("damage", ["delete", "truncate", "flip"])
def test_a_damaged_tile_is_recomputed(make, tmp_path, damage):
    data = make().persist("DISK_ONLY")
    digest = run(data).digest
    for path in persisted_files(tmp_path):
        content = bytearray(path.read_bytes())
        content[-20] ^= 1
        if damage == "delete":
            path.unlink()
        else:
            path.write_bytes(content if damage == "flip" else content[: len(content) // 2])
    bt = run(data)
    assert bt.digest == digest
    assert bt.stats["tile_files_built" if damage == "delete" else "tile_files_repaired"] > 0


def test_another_object_reuses_what_is_on_disk(make, tmp_path):
    run(data := make().persist("DISK_ONLY"))
    stamps = {path: path.stat().st_ino for path in persisted_files(tmp_path)}
    for other in (make().persist("DISK_ONLY"), pickle.loads(pickle.dumps(data))):
        bt = run(other)
        assert bt.stats["tile_files_built"] == 0
        assert "rank" not in operators(bt)
    assert stamps == {path: path.stat().st_ino for path in persisted_files(tmp_path)}


@pytest.mark.parametrize("level", ["MEMORY_ONLY", "MEMORY_AND_DISK"])
def test_memory_holds_what_fits_and_yields_to_a_smaller_limit(make, level):
    many = {f"mean{n}": f"ts_mean(close, {n})" for n in range(2, 42)}
    data = make(many).persist(level, memory_limit="4MB")
    assert 0 < data.explain().count("in memory") < len(many)
    bt = ls.Backtest(data, ls.Rotation("mean10 - mean9", 5))
    roomy = bt.run(cash=1e6).digest
    assert "in memory" not in data.explain("mean10", memory_limit="2MB")
    assert bt.run(cash=1e6, memory_limit="2MB").digest == roomy
    assert bt.stats["peak_bytes"] <= 2 << 20


def test_a_python_indicator_is_never_kept(make):
    scale = [1]
    data = make(
        {"mine": lambda bars: bars.close * scale[0], "mean": "ts_mean(mine, 2)"} | INDICATORS
    )
    with pytest.warns(UserWarning, match="persist does not keep mine, mean"):
        data.persist()
    before = data.compute("mean")
    scale[0] = 2
    assert_same(data.compute("mean"), 2 * before)


def test_an_unknown_level_is_refused(make):
    with pytest.raises(ls.Error, match="level is 'DISK', but must be one of"):
        make().persist("DISK")
