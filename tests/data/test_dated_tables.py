"""`tables`: values known from a date's close, and how long each kind of fill holds them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import harness
import liushui as ls
from sample_bars import NAN, A, B, C, assert_same, bars, days, store, stored

DAYS = days(6)  # Wednesday to Wednesday
SATURDAY = pd.Timestamp("2023-03-04")
SECTORS = [(A, DAYS[0], "银行"), (B, DAYS[0], "it's"), (C, DAYS[1], "银行"), (B, DAYS[4], "银行")]


def frame_of(rows):
    return pd.DataFrame(rows, columns=["symbol", "date", "value"])


@pytest.fixture
def datadir(tmp_path):
    store(tmp_path, {A: bars([1] * 6), B: bars([2] * 6), C: bars([3] * 6).drop(DAYS[2:4])})
    return tmp_path


def with_table(datadir, rows, fill="forward", **options):
    source = frame_of(rows) if isinstance(rows, list) else rows
    return ls.Data(datadir=datadir, tables={"t": ls.Table(source, fill=fill)}, **options)


@pytest.mark.parametrize(
    ("fill", "of_a", "of_b"),
    [
        ("forward", [NAN, 1, 1, 1, 4, 4], [7, 2, 2, 3, 3, 3]),
        ("snapshot", [NAN, 1, 1, NAN, 4, 4], [7, 2, 2, 3, NAN, NAN]),
        ("none", [NAN, 1, NAN, NAN, 4, NAN], [NAN, 2, NAN, NAN, NAN, NAN]),
    ],
)
def test_each_fill(datadir, fill, of_a, of_b):
    rows = [(A, DAYS[4], 4), (A, DAYS[1], 1), (B, DAYS[1], 2), (B, SATURDAY, 3)]
    data = with_table(datadir, [*rows, (B, pd.Timestamp("2020-01-01"), 7)], fill)
    result = harness.compute(data, "t")
    assert_same(result.T, [of_a, of_b, [NAN] * 6])
    assert_same(harness.compute(data, "t", start_date=DAYS[3]), result[3:])


@pytest.mark.parametrize("fill", ["forward", "snapshot", "none"])
def test_random_tables_against_pandas(tmp_path, fill):
    random, sessions = np.random.default_rng(8), days(120)
    symbols = [f"{600000 + lane}.SH" for lane in range(70)]
    store(tmp_path, dict.fromkeys(symbols[:-2], bars([5] * 120)))
    calendar = pd.date_range("2023-02-01", "2023-09-01", unit="ns")
    cells = pd.MultiIndex.from_product([symbols, calendar[random.random(len(calendar)) < 0.2]])
    rows = pd.Series(random.integers(0, 9, len(cells)), cells).sample(frac=0.3, random_state=1)
    wide = rows.unstack(level=0).sort_index()
    held = wide.ffill() if fill == "forward" else wide
    expected = held.reindex(sessions, method=None if fill == "none" else "ffill")[symbols[:-2]]
    data = with_table(
        tmp_path, rows.rename_axis(["symbol", "date"]).reset_index(name="value"), fill
    )
    assert_same(harness.compute(data, "t"), expected)
    assert_same(data.compute("ts_sum(t, 3)", sessions[70]), expected.rolling(3).sum()[70:])


def test_a_blank_ends_a_forward_fill(datadir):
    data = with_table(datadir, [(A, DAYS[0], 5), (A, DAYS[2], None), (A, DAYS[5], 0)])
    assert_same(harness.compute(data, "t")[A], [5, 5, NAN, NAN, NAN, 0])


def test_a_value_survives_a_suspension_but_takes_no_part_in_it(datadir):
    data = with_table(datadir, [(A, DAYS[0], 1), (C, DAYS[0], 5), (C, DAYS[2], 6)])
    assert_same(harness.compute(data, "t")[C], [5, 5, 6, 6, 6, 6])
    assert_same(harness.compute(data, "delay(t, 1)")[C], [NAN, 5, NAN, NAN, 5, 6])
    assert_same(harness.compute(data, "rank(t)")[A], [0.5, 0.5, 1, 1, 0.5, 0.5])


def test_a_snapshot_of_other_symbols_still_ends_the_last_one(datadir):
    rows = [(A, DAYS[0], 1), (B, DAYS[2], 1)]
    data = with_table(datadir, rows, "snapshot", symbols=[A])
    assert_same(harness.compute(data, "t")[A], [1, 1, NAN, NAN, NAN, NAN])


def test_an_index_has_exactly_its_members_on_every_day(tmp_path):
    random, sessions = np.random.default_rng(0), days(12)
    symbols = np.array([f"{600000 + lane}.SH" for lane in range(320)])
    lists = {day: random.choice(symbols, 300, replace=False) for day in sessions[::5]}
    rows = [(symbol, day, 1) for day, members in lists.items() for symbol in members]
    halted = bars([5] * 12, volume=[1] * 4 + [0] * 3 + [1] * 5)
    steady = bars([5] * 12)
    store(tmp_path, {symbol: halted if "7." in symbol else steady for symbol in symbols})
    member = harness.compute(with_table(tmp_path, rows, "snapshot"), "t") == 1
    assert (member.sum(axis=1) == 300).all()
    for day, members in lists.items():
        assert set(symbols[member.loc[day]]) == set(members)


def test_a_rotation_sells_what_leaves_its_universe(datadir):
    data = with_table(datadir, [(B, DAYS[0], 1), (A, DAYS[3], 1)], "snapshot")
    bt = harness.backtest(data, ls.Rotation("close", 1, universe="t"), ls.Rules.frictionless())
    trades = list(bt.fills[["date", "symbol", "side"]].itertuples(index=False, name=None))
    assert trades == [(DAYS[1], B, "buy"), (DAYS[4], B, "sell"), (DAYS[4], A, "buy")]


def test_text_is_compared_grouped_and_handed_back(datadir):
    data = with_table(datadir, SECTORS)
    assert_same(harness.compute(data, "t == '银行'")[B], [False] * 4 + [True] * 2)
    assert_same(harness.compute(data, '("it\'s" != t) * 1').iloc[0], [1, 0, NAN])
    assert_same(harness.compute(data, "cs_sum(close, group=t)")[A], [1, 4, 1, 1, 6, 6])
    assert list(data.compute("t").iloc[0].fillna("none")) == ["银行", "it's", "none"]
    assert data.batches(["t"]).read_all()["t"].to_pylist()[:3] == ["银行", "it's", None]

    class Watch(ls.Strategy):
        def on_bar(self, date):
            seen.append(self.get("t")[B])

    seen = []
    ls.Backtest(data, Watch()).run()
    assert seen == ["it's"] * 4 + ["银行"] * 2


@pytest.mark.parametrize(
    "expr", ["t + 1", "ts_mean(t, 2)", "t > '银行'", "close == '银行'", "'银行'"]
)
def test_text_is_no_number(datadir, expr):
    with pytest.raises(ls.Error, match=r"(?i)text"):
        with_table(datadir, SECTORS).compute(expr)


def test_on_minute_bars_a_row_is_known_from_its_dates_last_bar(tmp_path):
    clock = pd.to_timedelta(["10:30:00", "11:30:00", "14:00:00", "15:00:00"])
    hours = pd.DatetimeIndex([day + time for day in DAYS[:3] for time in clock], name="date")
    store(tmp_path, {A: bars([5] * 12, hours)}, "tdx/60m/qfq")
    data = with_table(tmp_path, [(A, DAYS[0], 1), (A, DAYS[1], 2)], period="60m")
    assert_same(harness.compute(data, "t")[A], [NAN] * 3 + [1] * 4 + [2] * 5)


def test_a_table_is_not_restated(tmp_path):
    store(tmp_path, {A: bars([20, 10], preclose=[20, 10])})
    assert harness.compute(with_table(tmp_path, [(A, DAYS[0], 3)]), "delay(t, 1)").iloc[1, 0] == 3


def test_a_changed_table_is_never_served_from_the_cache(datadir):
    for value, fill, expected in [(1, "forward", 2), (2, "forward", 4), (2, "none", NAN)]:
        data = with_table(datadir, [(A, DAYS[0], value)], fill, indicators={"s": "ts_sum(t, 2)"})
        data.persist("DISK_ONLY")
        assert_same(data.compute("s")[A].iloc[1], expected)


def save(datadir, name, rows, **metadata):
    (datadir / "tables").mkdir(exist_ok=True)
    facts = {f"liushui.{key}": text for key, text in metadata.items()}
    table = pa.Table.from_pandas(frame_of(rows)).replace_schema_metadata(facts)
    pq.write_table(table, datadir / "tables" / f"{name}.parquet")


def test_stored_tables_are_found_and_a_given_one_wins(datadir):
    save(datadir, "t", [(A, DAYS[0], 1), (B, DAYS[1], 2)], fill="snapshot", format="1")
    save(datadir, "申万 一级", SECTORS, fill="forward", format="1")
    data = ls.Data(datadir=datadir)
    assert_same(harness.compute(data, "t").iloc[1], [NAN, 2, NAN])
    assert_same(harness.compute(data, "rank(close, group=`申万 一级`)").iloc[1], [0.5, 1, 1])
    assert_same(with_table(datadir, [(A, DAYS[0], 9)]).compute("t").iloc[1], [9, NAN, NAN])


@pytest.mark.parametrize(
    ("metadata", "message"), [({"fill": "none", "format": "2"}, "newer liushui"), ({}, "fill")]
)
def test_a_stored_table_that_cannot_be_understood_is_refused(datadir, metadata, message):
    save(datadir, "t", [(A, DAYS[0], 1)], **metadata)
    with pytest.raises(ls.Error, match=message):
        ls.Data(datadir=datadir).compute("t")


@pytest.mark.parametrize(
    "text",
    [
        "symbol,date,value\nsz.000001,2023-03-02,1.5\n",
        "\ufeffsymbol,date,value\r\n000001.XSHE,20230302,1.5\r\n",
        "date,value,symbol,note\n2023/3/2,1.5,000001,x\n",
    ],
)
def test_a_table_may_be_a_file_as_people_save_it(datadir, text):
    (datadir / "t.csv").write_text(text, "utf-8", newline="")
    assert_same(with_table(datadir, datadir / "t.csv").compute("t")[A], [NAN] + [1.5] * 5)


def test_conditions_and_infinities_become_numbers(datadir):
    flags = with_table(datadir, [(A, DAYS[0], True), (B, DAYS[0], False)])
    assert_same(flags.compute("t + 1").iloc[0], [2, 1, NAN])
    assert with_table(datadir, [(A, DAYS[0], np.inf)]).compute("t").isna().all(axis=None)


@pytest.mark.parametrize(
    ("rows", "fill", "message"),
    [
        ([(A, DAYS[0], 1)], "ffill", "'forward', 'snapshot', 'none'"),
        (frame_of([(A, DAYS[0], 1)]).drop(columns="value"), "none", "value"),
        ([(A, DAYS[0], 1), ("sz000001", DAYS[0], 2)], "none", "000001"),
        ([(A, None, 1)], "none", "date"),
        ([(A, "soon", 1)], "none", "soon"),
        ([(None, DAYS[0], 1)], "none", "symbol"),
        ("missing.csv", "none", "missing.csv"),
    ],
)
def test_a_bad_table_is_refused(datadir, rows, fill, message):
    with pytest.raises(ls.Error, match=message):
        with_table(datadir, rows, fill).compute("t")


def test_a_table_needs_its_fill_and_a_name_of_its_own(tmp_path):
    rows, frames = frame_of([(A, DAYS[0], 1)]), {A: bars([5])}
    with pytest.raises(ls.Error, match="fill"):
        stored(tmp_path, frames, tables={"t": rows}).compute("t")
    with pytest.raises(ls.Error, match="close"):
        stored(tmp_path, frames, tables={"close": ls.Table(rows, fill="none")}).compute("close")
