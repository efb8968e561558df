"""Expressions built in Python with `ls.col`, and `Data.batches`."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

import harness
import liushui as ls
from sample_bars import NAN, SYMBOLS, A, B, C, assert_same, bars, days, long_table, stored, walks

close, opens, volume = ls.col("close"), ls.col("open"), ls.col("volume")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    frames = {symbol: frame.assign(**{"p/e ttm": 3, "not": 4}) for symbol, frame in walks().items()}
    frames[B] = frames[B].assign(volume=lambda own: own.volume.mask(own.index.day == 15, 0))
    indicators = {"mean": close.ts_mean(3)}
    return stored(tmp_path_factory.mktemp("walks"), frames, indicators=indicators)


@pytest.mark.parametrize(
    ("built", "text"),
    [
        (close.ts_mean(5) / opens, "ts_mean(close, 5) / open"),
        (close - (opens - 1), "close - (open - 1)"),
        (1 - close / (2 * opens), "1 - close / (2 * open)"),
        (3 / (close + opens) * -0.1, "3 / (close + open) * -0.1"),
        ((-close) ** 2, "close ** 2"),
        (-(close**2), "-close ** 2"),
        ((close**2) ** 0.25, "pow(pow(close, 2), 0.25)"),
        ((-2) ** (close > opens), "pow(-2, close > open)"),
        (abs(close - opens), "abs(close - open)"),
        (close * np.float64(1 / 3) + np.int64(2), "close * (1 / 3) + 2"),
        (np.float64(1e-7) * close.delay(np.int64(2)), "1e-7 * delay(close, 2)"),
        (~((close > opens) & (volume >= 3e6)) | (close == 40), "close <= open or volume < 3e6"),
        ((close > opens) == (volume != 3e6), "(close > open) == (volume != 3e6)"),
        ((close > opens).where(close, 0), "where(close > open, close, 0)"),
        (close.ts_corr(volume, 5).rank(mask=volume > 1e6), None),
        (close.neutralize(against=[volume.log()]), "neutralize(close, against=[log(volume)])"),
        (close.of(A), f"of('{A}', close)"),
        (ls.col("mean") + ls.col("p/e ttm") + ls.col("not"), "ts_mean(close, 3) + 3 + 4"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_object_means_what_its_text_does(data, built, text):
    expected = data.compute(text or "rank(ts_corr(close, volume, 5), mask=volume > 1e6)")
    assert_same(data.compute(built), expected)
    assert_same(data.compute(str(pickle.loads(pickle.dumps(built)))), expected)


def test_objects_go_wherever_text_does(data):
    rising = close > ls.col("mean")
    for built, written in [
        (ls.Signals(rising, ~rising, 9000), ls.Signals("close > mean", "close <= mean", 9000)),
        (ls.Rotation(-volume, 1, universe=rising), ls.Rotation("-volume", 1, universe=str(rising))),
    ]:
        bt = harness.backtest(data, built)
        assert len(bt.fills) > 0
        assert bt.digest == ls.Backtest(data, written).run().digest


def test_pythons_own_logic_is_refused_rather_than_misread():
    for misuse in [lambda: close > 1 and opens > 1, lambda: 1 < close < 2, lambda: not close]:
        with pytest.raises((ls.Error, TypeError), match="&"):
            misuse()


def test_an_unknown_method_suggests_a_near_one():
    with pytest.raises(AttributeError, match="ts_mean"):
        close.ts_meen(5)


def test_a_name_stays_a_name(data):
    with pytest.raises(ls.Error, match="close \\+ open"):
        data.compute(ls.col("close + open"))


def test_batches_hold_one_row_for_each_traded_bar(data):
    reader = data.batches(["close", "mean", "rank(volume)", close.delay(1)], partition_rows=7)
    assert isinstance(reader, pa.RecordBatchReader)
    names = ["close", "mean", "rank(volume)", "delay(close, 1)"]
    assert reader.schema.names == ["date", "symbol", *names]
    rows = reader.read_pandas().astype({"symbol": str})
    traded = data.compute("close").stack().dropna().index
    assert list(zip(rows.date, rows.symbol, strict=True)) == list(traded)
    for name in names:
        assert_same(rows[name], harness.compute(data, name).stack().reindex(traded))


def test_batches_take_names_of_ones_own_and_dates(data):
    first, last = days(12)[[9, 11]]
    rows = data.batches({"动量 5": "delta(close, 5)", "same": close.delta(5)}, first, last)
    rows = rows.read_pandas()
    expected = data.compute("delta(close, 5)")[first:last].stack().dropna()
    assert_same(rows["动量 5"], expected)
    assert_same(rows["same"], expected)


def test_batches_hand_back_the_callers_spelling(data):
    own = ls.Data(["sh.600000", "000001.XSHE"], datadir=data.datadir)
    assert own.batches(["close"]).read_all()["symbol"].to_pylist()[:2] == own.symbols


def test_readers_outlive_their_data_and_may_be_left_unfinished():
    frame = bars([1, 2, 3]).reset_index().assign(symbol=C)
    first, second = (ls.Data.from_frame(frame).batches(["close"], partition_rows=1) for _ in "12")
    kept = first.read_next_batch()
    assert second.read_all()["close"].to_pylist() == [1, 2, 3]
    first.close()
    del first
    assert kept["close"].to_pylist()[0] == 1


def test_batches_stay_within_the_memory_limit():
    frames = {
        symbol: bars(np.arange(4000) % 7 + 90, days(4000, "2006-01-04")) for symbol in SYMBOLS
    }
    data = ls.Data.from_frame(long_table(frames))
    factors = {f"c{number}": f"close + {number}" for number in range(100)}
    sizes = [batch.nbytes for batch in data.batches(factors, memory_limit="4MB")]
    assert max(sizes) < 4 * 2**20 < sum(sizes) / 2


def test_a_python_indicator_is_batched_too(tmp_path):
    indicators = {"before": lambda own: own.close.shift()}
    data = stored(tmp_path, {A: bars([20, 10], preclose=[20, 10])}, indicators=indicators)
    assert_same(data.batches(["before"]).read_pandas()["before"], [NAN, 10])


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["close", "clse"], {}, "Did you mean 'close'"),
        ({"date": "close"}, {}, "date"),
        (["close", "close"], {}, "close"),
        ([5], {}, "5"),
        (ls.factors.alpha158(), {"memory_limit": "100KB"}, "memory_limit"),
    ],
)
def test_bad_requests_are_refused_before_the_first_batch(data, names, options, message):
    with pytest.raises(ls.Error, match=message):
        data.batches(names, **options)
