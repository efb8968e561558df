"""However bars were written they give one result, and a bad file gives a clear error."""

import random
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import harness
import liushui as ls
from sample_bars import PRICES, A, B, C, assert_same, long_table, rotation, store, stored, walks

FRAMES = walks()


@pytest.fixture(scope="module")
def digest(tmp_path_factory):
    run = harness.backtest(stored(tmp_path_factory.mktemp("plain"), FRAMES), rotation())
    assert len(run.fills) > 20
    return run.digest


def written(change=lambda frame: frame, **options):
    return lambda frame, path: change(frame).to_parquet(path, **options)


def dated(convert, name="date"):
    return written(lambda f: f.assign(**{name: convert(f.index)}).reset_index(drop=True))


def as_decimals(**options):
    def write(frame, path):
        cells = frame.map(lambda value: Decimal(f"{value:.2f}"))
        pq.write_table(pa.table(cells), path, **options)

    return write


def in_beijing(dates):
    return dates.tz_localize("Asia/Shanghai")


FORMS = {
    "microseconds": written(lambda f: f.set_axis(f.index.as_unit("us"))),
    "milliseconds": written(lambda f: f.set_axis(f.index.as_unit("ms"))),
    "seconds": written(lambda f: f.set_axis(f.index.as_unit("s"))),
    "int96 stamps": written(use_deprecated_int96_timestamps=True),
    "format 1.0": written(version="1.0", coerce_timestamps="us"),
    "date column": written(pd.DataFrame.reset_index),
    "unnamed index": written(lambda f: f.rename_axis(None)),
    "stored row numbers": written(pd.DataFrame.reset_index, index=True),
    "Beijing zone": dated(in_beijing),
    "UTC zone": dated(lambda dates: in_beijing(dates).tz_convert("UTC")),
    "New York zone": dated(lambda dates: in_beijing(dates).tz_convert("America/New_York")),
    "stamped at the close": dated(lambda dates: dates + pd.Timedelta(hours=15)),
    "date32": dated(lambda dates: dates.date),
    "text dates": dated(lambda dates: dates.strftime("%Y-%m-%d")),
    "slashed dates": dated(lambda dates: [f"{d.year}/{d.month}/{d.day}" for d in dates]),
    "zoned text": dated(lambda dates: in_beijing(dates).tz_convert("UTC").astype(str)),
    "trade_date": dated(lambda dates: dates.strftime("%Y%m%d"), "trade_date"),
    "int32 dates": dated(lambda dates: dates.strftime("%Y%m%d").astype("int32")),
    "int64 dates": dated(lambda dates: dates.strftime("%Y%m%d").astype("int64")),
    "categorical dates": dated(lambda dates: pd.Categorical(dates.strftime("%Y-%m-%d"))),
    "int64 volume": written(lambda f: f.astype({"volume": "int64"})),
    "uint32 volume": written(lambda f: f.astype({"volume": "uint32"})),
    "nullable types": written(lambda f: f.convert_dtypes()),
    "float32 prices": written(lambda f: f.astype(dict.fromkeys(PRICES, "float32"))),
    "text numbers": written(lambda f: f.astype(str)),
    "decimals": as_decimals(),
    "decimals in integers": as_decimals(store_decimal_as_integer=True),
    "row groups": written(row_group_size=7),
    "one row a group": written(row_group_size=1),
    "small pages": written(data_page_size=64, write_batch_size=5, data_page_version="2.0"),
    "byte stream split": written(use_dictionary=False, use_byte_stream_split=True),
    "no statistics": written(write_statistics=False),
    **{str(name): written(compression=name) for name in ["zstd", "gzip", "lz4", "brotli", None]},
    "descending": written(lambda f: f[::-1]),
    "descending row groups": written(lambda f: f[::-1], row_group_size=7),
    "shuffled": written(lambda f: f.sample(frac=1, random_state=1), row_group_size=9),
    "identical duplicates": written(lambda f: pd.concat([f, f[10:40]])),
    "adjacent duplicates": written(lambda f: pd.concat([f, f]).sort_index()),
    "upper case": written(lambda f: f.reset_index().rename(columns=str.upper)),
    "padded names": written(lambda f: f.reset_index().rename(columns=" {} ".format)),
    "pre_close": written(lambda f: f.rename(columns={"preclose": "pre_close"})),
    "other column order": written(lambda f: f.reset_index().iloc[:, ::-1]),
    "other columns": written(lambda f: f.assign(name="浦发", seen=f.index, none=None, yes=True)),
    "nested columns": written(
        lambda f: f.assign(a=[[1, 2]] * len(f), b=[{"close": 1.0}] * len(f)).iloc[:, ::-1]
    ),
    "Polars": lambda f, path: pl.from_pandas(f.reset_index()).write_parquet(path),
    "Polars dates": lambda f, path: (
        pl.from_pandas(f.reset_index()).cast({"date": pl.Date}).write_parquet(path)
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_one_digest(tmp_path, digest, form):
    store(tmp_path, FRAMES, write=FORMS[form])
    assert harness.backtest(ls.Data(datadir=tmp_path), rotation()).digest == digest


@pytest.mark.parametrize("form", ["float32 prices", "decimals", "text numbers", "shuffled"])
def test_prices_are_read_as_the_decimals_that_were_written(tmp_path, form):
    store(tmp_path, FRAMES, write=FORMS[form])
    close = harness.compute(ls.Data(datadir=tmp_path), "close")
    assert_same(close[B], FRAMES[B].close)
    assert_same(close.index, FRAMES[B].index)


def test_files_of_one_folder_may_differ_in_form(tmp_path, digest):
    for symbol, form in {A: "UTC zone", B: "text numbers", C: "descending"}.items():
        store(tmp_path, {symbol: FRAMES[symbol]}, write=FORMS[form])
    assert harness.backtest(ls.Data(datadir=tmp_path), rotation()).digest == digest


def test_folder_names_may_be_chinese_and_spaced(tmp_path, digest):
    datadir = tmp_path / "我的 行情 [2023] 100%"
    store(datadir, FRAMES, "通达信 导出/1d/bfq")
    data = ls.Data(datadir=str(datadir), cache_dir=tmp_path / "缓存 目录")
    assert ls.Backtest(data, rotation()).run().digest == digest
    assert any((tmp_path / "缓存 目录").iterdir())


SPELLINGS = ["600000", "sh.600000", "sh600000", "SH600000", "600000.sh", "600000.SS"]
SPELLINGS += ["600000.XSHG", "SHSE.600000", "600000.SSE", "SH#600000"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_is_accepted_and_handed_back(tmp_path, digest, spelling):
    asked = stored(tmp_path / "asked", FRAMES, symbols=[spelling, B, A])
    run = harness.backtest(asked, rotation())
    assert run.digest == digest
    assert asked.symbols == [A, B, spelling]
    assert set(run.fills.symbol) == {A, B, spelling}
    named = stored(tmp_path / "named", {A: FRAMES[A], spelling: FRAMES[C]})
    assert_same(named.compute("close")[C], FRAMES[C].close)


def cut(share):
    def write(frame, path):
        content = frame.to_parquet()
        path.write_bytes(content[: int(len(content) * share)])

    return write


def with_cell(column, value):
    return written(lambda f: f.assign(**{column: [value, *f[column].astype(type(value))[1:]]}))


def conflicting(column):
    return written(lambda f: pd.concat([f, f[5:6].assign(**{column: 12.0})]))


BAD_FILES = {
    "truncated": (cut(0.5), "truncated"),
    "last byte lost": (cut(0.9999), "truncated"),
    "no bytes": (cut(0), "empty"),
    "no rows": (written(lambda f: f[:0]), "empty"),
    "CSV": (pd.DataFrame.to_csv, "Parquet"),
    "an empty folder": (lambda _, path: path.mkdir(), "folder with no Parquet file"),
    "a broken link": (lambda _, path: path.symlink_to("gone"), "exist|No such"),
    "two closes": (conflicting("close"), "conflicting duplicate.*2023-03-08.*close"),
    "two volumes": (conflicting("volume"), "conflicting duplicate.*2023-03-08.*volume"),
    "no close": (written(lambda f: f.drop(columns="close")), "no 'close'"),
    "no open": (written(lambda f: f.drop(columns="open")), "no 'open'"),
    "no volume": (written(lambda f: f.drop(columns="volume")), "no 'volume'"),
    "no date": (written(index=False), "no 'date'"),
    "a blank date": (dated(lambda dates: dates.where(dates != dates[3])), "date"),
    "day first": (dated(lambda dates: dates.strftime("%d/%m/%Y")), "01/03/2023"),
    "epoch numbers": (dated(lambda dates: dates.asi8 // 10**9), "not a date"),
    "UTC without a zone": (dated(lambda dates: dates - pd.Timedelta(hours=8)), "UTC"),
    "a word for a price": (with_cell("close", "halted"), "'halted' is not a number"),
    "an infinite price": (with_cell("close", np.inf), "infinite on 2023-03-01"),
    "dates for prices": (written(lambda f: f.assign(close=f.index)), "dates, not numbers"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(tmp_path, fault):
    write, cause = BAD_FILES[fault]
    store(tmp_path, {A: FRAMES[A], C: FRAMES[C]})
    folder = store(tmp_path, {B: FRAMES[B]}, write=write)
    for threads in (1, 2):
        with pytest.raises(ls.Error, match=f"{B}.parquet") as caught:
            ls.Backtest(ls.Data(datadir=tmp_path), rotation()).run(threads=threads)
        caught.value.args = (str(caught.value).replace(str(folder), ""),)
        caught.match(cause)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"symbols": [A, "600001.SH"]}, "Unknown symbol '600001.SH'.*bfq.*Did you mean '600000"),
        ({"symbols": ["000001.SH"]}, "Unknown symbol '000001.SH'"),
        ({"symbols": [C, "sh.600000"]}, "named twice"),
        ({"symbols": []}, "symbols is empty"),
        ({"symbols": [600000]}, "must be text"),
        ({"period": "5m"}, "no bars in .*5m"),
        ({"source": "tushare"}, "no bars in .*tushare"),
        ({"adjust": "raw"}, "'bfq', 'qfq', 'hfq'"),
    ],
)
def test_what_is_not_stored_is_named(tmp_path, options, message):
    with pytest.raises(ls.Error, match=message):
        stored(tmp_path, FRAMES, **options).compute("close")


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("2030-01-01", None),
        (None, "1999-01-01"),
        ("2023-03-04", "2023-03-05"),
        ("2023-04-10", "2023-03-10"),
    ],
)
def test_an_empty_date_range_says_what_is_stored(tmp_path, start, end):
    with pytest.raises(ls.Error, match=r"range is empty.*bfq.*2023-03-01 to 2023-05-23"):
        ls.Backtest(stored(tmp_path, FRAMES), rotation()).run(start_date=start, end_date=end)


@pytest.mark.parametrize("form", ["row groups", "None", "zstd", "text numbers", "decimals"])
def test_random_damage_never_crashes_and_an_error_names_the_file(tmp_path, form):
    path = store(tmp_path, {A: FRAMES[A]}, write=FORMS[form]) / f"{A}.parquet"
    content, chance = path.read_bytes(), random.Random(form)
    messages = []
    for trial in range(120):
        damaged, place = bytearray(content), chance.randrange(len(content))
        if trial % 4 == 0:
            del damaged[place : place + chance.choice([1, 50, len(content)])]
        elif trial % 4 == 1:
            damaged[place : place + 8] = chance.choice([b"\xff" * 8, bytes(8), chance.randbytes(8)])
        else:
            damaged[place] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        try:
            run = ls.Backtest(ls.Data(datadir=tmp_path), rotation()).run()
        except ls.Error as error:
            messages.append(str(error))
        else:
            assert np.isfinite(run.results.total).all()
    assert len(messages) > 10
    assert [message for message in messages if A not in message] == []


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_with_checksums_a_damaged_page_gives_an_error_or_the_same_result(tmp_path, compression):
    def digest():
        return ls.Backtest(ls.Data(datadir=tmp_path), rotation()).run().digest

    write = written(compression=compression, write_page_checksum=True)
    path = store(tmp_path, FRAMES, write=write) / f"{A}.parquet"
    content, whole, chance = path.read_bytes(), digest(), random.Random(0)
    footer = pq.read_metadata(path).serialized_size + 8  # Parquet has no checksum for this part
    messages = []
    for place in chance.sample(range(len(content) - footer), 60):
        damaged = bytearray(content)
        damaged[place] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        try:
            assert digest() == whole, place
        except ls.Error as error:
            messages.append(str(error))
    assert len(messages) > 10
    assert [message for message in messages if A not in message] == []


def test_a_page_checksum_is_verified(tmp_path):
    write = written(compression=None, use_dictionary=False, write_page_checksum=True)
    path = store(tmp_path, {A: FRAMES[A]}, write=write) / f"{A}.parquet"
    closes = FRAMES[A].close.to_numpy()
    path.write_bytes(path.read_bytes().replace(closes.tobytes(), (closes + 1).tobytes()))
    with pytest.raises(ls.Error, match=f"{A}.parquet"):
        ls.Data(datadir=tmp_path).compute("close")


LONG_FORMS = {
    "pandas": lambda t: t,
    "indexed by date": lambda t: t.set_index("date"),
    "indexed by both": lambda t: t.set_index(["date", "symbol"]),
    "index kept as column": lambda t: t.set_index("date", drop=False),
    "shuffled": lambda t: t.sample(frac=1, random_state=2),
    "upper case": lambda t: t.rename(columns=str.upper),
    "padded names": lambda t: t.rename(columns=" {} ".format),
    "categorical": lambda t: t.astype({"symbol": pd.CategoricalDtype([C, "unused", A, B])}),
    "integer codes": lambda t: t.assign(symbol=t.symbol.str[:6].astype(int)),
    "float codes": lambda t: t.assign(symbol=t.symbol.str[:6].astype(float)),
    "zoned": lambda t: t.assign(date=t.date.dt.tz_localize("Asia/Shanghai")),
    "text": lambda t: t.astype(str),
    "a column of mixed remarks": lambda t: t.assign(remark=[1, "two"] * (len(t) // 2)),
    "Arrow": pa.table,
    "Arrow in chunks": lambda t: pa.Table.from_batches(pa.table(t).to_batches(17)),
    "Polars": pl.from_pandas,
    "Polars text": lambda t: pl.from_pandas(t.astype(str)),
    "Polars categorical": lambda t: pl.from_pandas(t).cast({"symbol": pl.Categorical}),
    "Polars with names": lambda t: pl.from_pandas(t.assign(name="浦发", board=t.symbol)).cast(
        {"board": pl.Categorical}
    ),
}


@pytest.mark.parametrize("form", LONG_FORMS)
def test_a_long_table_gives_the_digest_of_the_files(digest, form):
    data = ls.Data.from_frame(LONG_FORMS[form](long_table(FRAMES)))
    assert harness.backtest(data, rotation()).digest == digest


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="symbol"), "no 'symbol' column"),
        (lambda t: t.drop(columns="date"), "no 'date' column"),
        (lambda t: t.drop(columns="close"), "no 'close' column"),
        (lambda t: t[:0], "empty"),
        (lambda t: t.assign(symbol=t.symbol.where(t.index > 0)), "without a symbol"),
        (lambda t: t.assign(symbol=t.symbol.where(t.index > 0, " ")), "without a symbol"),
        (lambda t: t.assign(symbol=t.symbol.where(t.index > 0, "sz000001")), "twice"),
        (lambda t: t.assign(Symbol=t.symbol), "two 'symbol' columns"),
        (lambda t: pd.concat([t, t.close], axis=1), "two 'close' columns"),
        (lambda t: t.assign(close=[1.0, "two"] * (len(t) // 2)), "close"),
        (lambda t: pd.concat([t, t[:1].assign(close=1.0)]), f"{A}.*conflicting duplicate"),
        (lambda t: "bars.csv", "not a pandas, Polars or Arrow table"),
    ],
)
def test_a_bad_long_table_is_refused(spoil, message):
    with pytest.raises(ls.Error, match=message):
        ls.Data.from_frame(spoil(long_table(FRAMES))).compute("close")


def test_a_long_table_is_copied_and_may_hold_any_names():
    table = long_table({"a/b": FRAMES[A], "A/B": FRAMES[B], "茅台": FRAMES[C]})
    data = ls.Data.from_frame(table)
    table["close"] = 0.0
    close = harness.compute(data, "close")
    assert list(close) == ["A/B", "a/b", "茅台"]
    assert_same(close.T, [FRAMES[symbol].close for symbol in (B, A, C)])
