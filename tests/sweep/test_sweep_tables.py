"""Tables, other symbols, expression objects and persisted indicators in sweeps."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import liushui as ls
from sample_bars import SYMBOLS, days, long_table, store, stored, walk, walks
from sweep_samples import GRID, cross, digests_alone, sets_of

INDEX = "000300.SH"


def scores(seed):
    rows = pd.MultiIndex.from_product([SYMBOLS, days(60)], names=["symbol", "date"]).to_frame(False)
    return rows.assign(value=np.random.default_rng(seed).normal(size=len(rows)).round(3))


class Top(ls.Strategy):
    def __init__(self, top):
        self.top = top

    def on_bar(self, date):
        self.target(dict.fromkeys(self.get("score").nlargest(self.top).index, 0.4))


def test_tables_reach_threads_and_workers(tmp_path):
    def make(top, native):
        return ls.Rotation("score", top) if native else Top(top)

    data = stored(tmp_path, walks(), tables={"score": ls.Table(scores(0), fill="none")})
    result = ls.sweep(data, make, {"top": [1, 2], "native": [True, False]}, threads=1)
    assert list(result.table.digest) == digests_alone(data, make, sets_of(result))
    assert result.table.digest.nunique() == 4


def test_a_changed_table_file_is_noticed(tmp_path):
    def sweep(seed):
        scores(seed).to_csv(tmp_path / "scores.csv", index=False)
        table = ls.Table(tmp_path / "scores.csv", fill="none")
        data = ls.Data(datadir=tmp_path, tables={"score": table})
        return ls.sweep(data, ls.Rotation, {"score": "score", "top": 1}, out=tmp_path / "out")

    store(tmp_path, walks())
    with warnings.catch_warnings(action="error"):
        first, _ = sweep(0), sweep(0)
    with pytest.warns(UserWarning, match="The data changed"):
        assert sweep(1).table.digest[0] != first.table.digest[0]


def test_a_changed_stored_table_is_noticed(tmp_path):
    def sweep(seed):
        table = pa.Table.from_pandas(scores(seed)).replace_schema_metadata({"liushui.fill": "none"})
        pq.write_table(table, tmp_path / "tables" / "score.parquet")
        return ls.sweep(data, ls.Rotation, {"score": "score", "top": 1}, out=tmp_path / "out")

    data = stored(tmp_path, walks())
    (tmp_path / "tables").mkdir()
    first = sweep(0)
    with pytest.warns(UserWarning, match="The data changed"):
        assert sweep(1).table.digest[0] != first.table.digest[0]


@pytest.mark.parametrize("name", ["level", "last", "new"])
def test_a_trials_tuple_is_computed_as_it_would_be_alone(tmp_path, name):
    def make(window):
        strategy = ls.Rotation(f"{name} / close", 1)
        strategy.indicators = {name: ("sma", window)}
        return strategy

    indicators = {"level": ("sma", 2), "own": lambda bars: bars.level, "last": "close"}
    data = stored(tmp_path, walks(), indicators=indicators)
    with ThreadPoolExecutor(1) as pool:
        result = ls.sweep(data, make, {"window": [3, 8]}, executor=pool)
    assert list(result.table.digest) == digests_alone(data, make, sets_of(result))
    assert result.table.digest.nunique() == 2


def test_a_changed_index_is_noticed(tmp_path):
    def make(window):
        timing = f'where(of("{INDEX}", close > ts_mean(close, {window})), 1, 0)'
        return ls.Rotation("close", 2, exposure=timing)

    data, digests = stored(tmp_path, walks(), source="baostock"), set()
    for seed in (7, 8):
        store(tmp_path, {INDEX: walk(seed)}, "vendor/1d/bfq")
        result = ls.sweep(data, make, {"window": [3]}, out=tmp_path / "out")
        assert list(result.table.digest) == digests_alone(data, make, sets_of(result))
        digests.update(result.table.digest)
    assert len(digests) == 2


class Timed(ls.Strategy):
    """Asks for the index only as it runs."""

    def __init__(self, data, ask):
        self.data, self.ask = data, ask

    def on_start(self):
        self.rising = self.data.compute(self.ask())[SYMBOLS[0]]

    def on_bar(self, date):
        self.target({SYMBOLS[0]: 0.5 if self.rising[date] == 1 else 0})


ASKS = {
    "as text": lambda: 'of("000300.SH", close > open)',
    "put together": lambda: f'of("{INDEX}", close > open)',
    "as an object": lambda: (ls.col("close") > ls.col("open")).of(INDEX),
}


@pytest.mark.parametrize("ask", ASKS)
@pytest.mark.parametrize("in_frame", [False, True])
def test_a_changed_index_that_running_code_asks_for_is_noticed(tmp_path, ask, in_frame):
    def sweep(seed):
        if in_frame:
            data = ls.Data.from_frame(long_table(walks() | {INDEX: walk(seed)}), symbols=SYMBOLS)
        else:
            store(tmp_path, {INDEX: walk(seed)}, "vendor/1d/bfq")
            data = stored(tmp_path, walks(), source="baostock")
        make, sets = partial(Timed, data), [{"ask": ASKS[ask]}]
        with ThreadPoolExecutor(1) as pool:
            result = ls.sweep(data, make, sets, out=tmp_path / "out", executor=pool)
        assert list(result.table.digest) == digests_alone(data, make, sets)
        return result.table.digest[0], (tmp_path / "out" / "trials.log").stat().st_size

    first = sweep(7)
    assert sweep(7) == first
    assert sweep(8)[0] != first[0]


def test_expression_objects_are_parameters_and_indicators(tmp_path):
    def make(field, top):
        strategy = ls.Rotation("own", top)
        strategy.indicators = {"own": field / ls.col("open")}
        return strategy

    data = stored(tmp_path, walks())
    sets = [{"field": ls.col(name), "top": 1} for name in ("close", "volume")]
    for _ in range(2):
        result = ls.sweep(data, make, sets, out=tmp_path / "out")
        assert list(result.table.digest) == digests_alone(data, make, sets)
    assert result.overfitting()["trials"] == 2


def test_trials_replace_persisted_indicators(tmp_path):
    def make(fast, slow, native):
        strategy = cross(fast, slow)
        strategy.indicators |= {} if native else {"unused": lambda bars: bars.close}
        return strategy

    plain = stored(tmp_path, walks())
    data = ls.Data(datadir=tmp_path, indicators={"fast": "open", "more": lambda bars: bars.close})
    with pytest.warns(UserWarning, match="does not keep more"):
        data.persist()
    result = ls.sweep(data, make, GRID | {"native": [True, False]}, threads=1, out=tmp_path / "out")
    assert list(result.table.digest) == digests_alone(plain, make, sets_of(result))


def test_a_tables_column_and_partitions_are_part_of_the_data(tmp_path):
    def sweep(column):
        table = ls.Table(folder, fill="snapshot", column=column)
        data = ls.Data(datadir=tmp_path, tables={"score": table})
        result = ls.sweep(data, ls.Rotation, {"score": "score", "top": 1}, out=tmp_path / "out")
        assert list(result.table.digest) == digests_alone(data, ls.Rotation, sets_of(result))
        return result.table.digest[0]

    store(tmp_path, walks())
    folder = tmp_path / "scores"
    rows = pd.DataFrame({"symbol": SYMBOLS, "date": "2023-03-06", "a": [1, 2, 3], "b": [3, 2, 1]})
    rows.to_parquet(folder, partition_cols=["date"])
    (folder / "_SUCCESS").touch()
    with warnings.catch_warnings(action="ignore"):
        digests = {sweep("a"), sweep("b")}
        (folder / "date=2023-03-06").rename(folder / "date=2023-03-20")
        assert len(digests | {sweep("b")}) == 3
