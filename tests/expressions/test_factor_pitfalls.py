"""Tables, readers and expression objects, in the forms that invite a silent mistake."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import liushui as ls
from liushui._base.decoder import Decoder
from sample_bars import NAN, A, B, assert_same, bars, days, store

DAYS = days(3)


@pytest.fixture
def read(tmp_path):
    store(tmp_path, {A: bars([1] * 3), B: bars([2] * 3)})

    def compute(source, expr="t", fill="forward"):
        data = ls.Data(datadir=tmp_path, tables={"t": ls.Table(source, fill=fill)})
        return data.compute(expr).iloc[-1].tolist()

    return compute


def rows(values, date=DAYS[0]):
    return pd.DataFrame({"symbol": [A, B], "date": date, "value": values})


@pytest.mark.parametrize("encoding", [None, "gbk"])
def test_text_keeps_its_spelling(read, tmp_path, encoding):
    names = ["银行Ⅱ", "白酒\uff08高端\uff09"]
    source = rows([f" {name} " for name in names])
    if encoding:
        source.to_csv(tmp_path / "t.csv", encoding=encoding)
        source = tmp_path / "t.csv"
    assert read(source) == names
    assert read(source, 't == "银行Ⅱ"') == [True, False]


@pytest.mark.parametrize("values", [[True, False], ["0101", "101"], [1.5, 2.5]])
def test_a_categorical_means_what_its_values_do(read, values):
    assert read(rows(values).astype("category")) == values


def test_a_series_of_scores_is_a_table(read):
    assert read(rows([1.5, 2.5]).set_index(["date", "symbol"])["value"].rename("p")) == [1.5, 2.5]


def test_an_infinity_in_a_file_leaves_the_rest_numbers(read, tmp_path):
    rows([-np.inf, 2.5]).to_csv(tmp_path / "t.csv")
    assert_same(read(tmp_path / "t.csv", "t * 2"), [NAN, 5])


def test_one_spoilt_cell_does_not_turn_numbers_into_text(read, tmp_path):
    rows([1.5, "#DIV/0!"]).to_csv(tmp_path / "t.csv")
    with pytest.raises(ls.Error, match="#DIV/0!"):
        read(tmp_path / "t.csv")
    rows([801010, "C39"]).to_csv(tmp_path / "t.csv")
    assert read(tmp_path / "t.csv") == ["801010", "C39"]


def test_numbers_misread_as_moments_of_1970_do_not_show_the_future(read):
    with pytest.raises(ls.Error, match="%Y%m%d"):
        read(rows([1, 2], pd.to_datetime(20990131)))
    assert read(rows([1, 2], pd.Timestamp("1970-01-01"))) == [1, 2]


def test_scores_stamped_after_the_close_do_not_vanish_in_silence(read):
    with pytest.warns(UserWarning, match="after the close"):
        assert_same(read(rows([1, 2], DAYS[2] + pd.Timedelta("16h")), fill="none"), [NAN, NAN])


@pytest.fixture
def long_reader(tmp_path):
    store(tmp_path, {f"{600000 + lane}.SH": bars([5] * 600) for lane in range(40)})
    data = ls.Data(datadir=tmp_path, cache_dir=tmp_path / "cache")
    return data.batches("close", memory_limit="2MB", partition_rows=8, threads=1)


def test_a_reader_that_failed_does_not_then_seem_finished(long_reader, tmp_path):
    long_reader.read_next_batch()
    shutil.rmtree(tmp_path)
    with pytest.raises(ls.Error):
        long_reader.read_all()
    with pytest.raises(ls.Error, match="Call batches again"):
        long_reader.read_all()


def test_threads_can_share_a_reader(long_reader, monkeypatch):
    def slowly(_decoder, values):
        time.sleep(0.02)
        return values

    monkeypatch.setattr(Decoder, "__call__", slowly)
    with ThreadPoolExecutor(3) as pool:
        counts = pool.map(lambda _: sum(map(len, long_reader)), range(3))
        assert sum(counts) == 40 * 600


def test_where_in_the_order_of_pandas_is_refused():
    close = ls.col("close")
    with pytest.raises(ls.Error, match=r"\(close > 10\).where\(close, 0\)"):
        close.where(close > 10, 0)
    assert str((close > 1).where(close > 2, 0)) == "where(close > 1, close > 2, 0)"


def test_factors_may_be_any_collection(tmp_path):
    store(tmp_path, {A: bars([1] * 3), B: bars([2] * 3)})
    indicators = {"a": "close", "b": "-close"}
    data = ls.Data(datadir=tmp_path, indicators=indicators)
    assert list(ls.analyze(data, indicators.keys(), horizons=1).factors) == ["a", "b"]
