"""Securities, actions, benchmarks and rule tables, as people and spreadsheets save them."""

import io
import re

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import liushui as ls
from liushui._datadir.reference import read_actions
from sample_bars import A, B, assert_same, bars, store, stored

ACTIONS = """symbol,name,ex_date,cash,bonus
000001.SZ,平安银行,2023-03-03,0.25,1
600519.SH,贵州茅台,2023-03-06,25.911,0
"""
SECURITIES = """symbol,name,list_date,delist_date
000001.SZ,平安银行,1991-04-03,2023-03-07
300750.SZ,宁德时代,2018-06-11,
"""
BENCHMARK = """date,close
2023-03-01,4000
2023-03-02,4100.5
2023-03-06,5000
"""
STAMP_DUTY = """exchange,code,from,to,buy,sell
SZ,000001,2023-03-01,2023-03-31,0.002,0
"""


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def in_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


def decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


SAVED = {
    "plain": lambda text: text,
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "GBK": lambda text: text.encode("gbk"),
    "Excel's Unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";"),
    "decimal commas": decimal_commas,
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "padded": lambda text: text.replace(",", " , "),
    "title": lambda text: "导出 2023-03-31\n\n" + text,
    "empty rows and columns": each_line(lambda line: line + ",,\n,,,"),
    "header as words": in_header(lambda line: line.replace("_", " ").title()),
    "header repeated": lambda text: text + text.partition("\n")[0],
    "slashed dates": lambda text: text.replace("-0", "/").replace("-", "/"),
    "compact dates": lambda text: text.replace("-", ""),
    "Chinese dates": lambda text: re.sub(r"(\d+)-0?(\d+)-0?(\d+)", r"\1年\2月\3日", text),
    "full width": lambda text: re.sub(r"[\dA-Z.]", lambda c: chr(ord(c[0]) + 0xFEE0), text),
    "zeros lost": lambda text: text.replace("000001.SZ", "1"),
    "zeros protected": lambda text: text.replace("000001.SZ", '="000001"'),
}


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


class Buy(ls.Strategy):
    def on_bar(self, date):
        if date == pd.Timestamp("2023-03-01"):
            self.broker.buy(A, 20.25, 1000)


def run(folder, rules=None, benchmark=None, **tables):
    frames = {A: bars([20.25, 20.25, 10, 10]).drop(columns="preclose"), B: bars([5] * 6)}
    backtest = ls.Backtest(
        stored(folder, frames, **tables), Buy(), rules or ls.Rules.frictionless()
    )
    return backtest.run(benchmark=benchmark)


def assert_paid_and_delisted(result):
    assert_same(result.positions.shares, [1000, 1000, 2000, 2000])
    assert result.results.cash.iloc[3] == 100_000 - 20_250 + 250
    assert_same(result.results.total, [100_000] * 6)


@pytest.mark.parametrize("form", SAVED)
def test_a_table_means_the_same_however_it_was_saved(tmp_path, form):
    def file(name, text):
        return save(tmp_path / f"{name}.csv", SAVED[form](text))

    file("stamp_duty", STAMP_DUTY)
    rules = ls.Rules.frictionless(taxes=True, tables=tmp_path)
    assert_same(run(tmp_path, rules).fills.stamp_duty, [40.5])
    result = run(
        tmp_path,
        benchmark=str(file("index", BENCHMARK)),
        actions=file("actions", ACTIONS),
        securities=file("securities", SECURITIES),
    )
    assert_paid_and_delisted(result)
    assert result.metrics["benchmark_return_pct"] == 25


@pytest.mark.parametrize(
    "convert", [pd.DataFrame, pa.table, pl.from_pandas, lambda frame: frame.set_index("symbol")]
)
def test_frames_may_be_given_or_stored(tmp_path, convert):
    tables = {
        "actions": pd.read_csv(io.StringIO(ACTIONS), parse_dates=["ex_date"]),
        "securities": pd.read_csv(io.StringIO(SECURITIES), parse_dates=["delist_date"]),
    }
    assert_paid_and_delisted(run(tmp_path, **{name: convert(t) for name, t in tables.items()}))
    store(tmp_path, tables, "reference")
    assert_paid_and_delisted(run(tmp_path))


@pytest.mark.parametrize(
    ("first", "second"),
    [("2020-06-15", "2021-06-04"), ("6/15/2020", "6/4/2021"), ("43997", "44351")],
)
def test_actions_are_read_as_an_import_reads_them(tmp_path, first, second):
    """Only the first row shows that the month comes first, and a run may not hold its symbol."""
    text = f"symbol,ex_date,cash\n{A},{first},0.25元\n{B},{second},1.5\n"
    path = save(tmp_path / "actions.csv", text)
    ls.import_data(path, tmp_path / "datadir")
    for table in (path, tmp_path / "datadir/reference/actions.parquet"):
        for symbol, day, cash in [(A, "2020-06-15", 0.25), (B, "2021-06-04", 1.5)]:
            (row,) = read_actions(table, [symbol]).rows
            assert (pd.Timestamp(int(row[1]), unit="D"), row[4]) == (pd.Timestamp(day), cash)


def test_a_run_is_paid_by_actions_that_excel_dated(tmp_path):
    actions = save(tmp_path / "actions.csv", ACTIONS.replace("2023-03-03", "44988"))
    securities = save(tmp_path / "securities.csv", SECURITIES)
    assert_paid_and_delisted(run(tmp_path, actions=actions, securities=securities))


@pytest.mark.parametrize("word", ["是", "5%", "1万"])
def test_words_in_a_dated_table_stay_text(tmp_path, word):
    path = save(tmp_path / "t.csv", f"symbol,date,value\n{A},2023-03-01,{word}\n")
    data = stored(tmp_path, {A: bars([5, 5])}, tables={"t": ls.Table(path, fill="forward")})
    assert data.compute(f"t == '{word}'")[A].all()


def test_thousands_commas_are_read_where_a_decimal_point_proves_them(tmp_path):
    text = re.sub(r",(\d)(\d{3}.*)", r',"\1,\2"', BENCHMARK)
    result = run(tmp_path, benchmark=save(tmp_path / "index.csv", text))
    assert result.metrics["benchmark_return_pct"] == 25


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("actions", "", "no header line"),
        ("actions", b"PK\x03\x04", "workbook"),
        ("actions", b"PAR1 cut short", "Parquet"),
        ("actions", ACTIONS.replace("2023-03-03", "03/04/2023"), "'03/04/2023'. The order of day"),
        ("actions", ACTIONS.replace("2023-03-03", "4498"), "'4498'. That is not a date"),
        ("actions", ACTIONS.replace("0.25", "25%"), "'cash' holds '25%'"),
        ("actions", ACTIONS.encode("gbk") + b"\xd8,\xff", "is not text in UTF-8, GBK or UTF-16"),
        ("actions", ACTIONS.replace("2023-03-03", ""), "has no ex_date"),
        ("actions", ACTIONS.replace("0.25", "#DIV/0!"), "'cash' holds '#DIV/0!'"),
        ("actions", ACTIONS.replace("0.25", "0,25"), "line 2: 6 cells for 5"),
        ("actions", ACTIONS.replace("0.25", "-0.25"), "negative cash"),
        ("actions", ACTIONS.replace("cash", "cash_per_10"), "'cash_per_10', which would be ignor"),
        ("actions", ACTIONS.replace("name", "Cash"), "two 'cash' columns"),
        ("actions", ACTIONS + ACTIONS.splitlines()[1], "repeats an ex-date"),
        ("securities", SECURITIES.replace("1991", "2024"), "delisted before it is listed"),
        ("securities", SECURITIES.replace(B, A), "two different rows for 000001.SZ"),
        ("securities", SECURITIES.replace(A, ""), "without a symbol"),
        ("securities", f'symbol,list_date,name\n{B},,"a\n{A},,b\n', "quote that is never closed"),
        ("benchmark", "date;close\n2023-03-01;4,000\n2023-03-02;4,100", "'4,000'"),
        ("benchmark", "date;close\n2023-03-01;999,5\n2023-03-02;1.001", "'1.001'"),
        ("benchmark", BENCHMARK + "2023-03-06,5001", "two closes for 2023-03-06"),
        ("benchmark", BENCHMARK + "Total,13100.5", "'Total'"),
    ],
)
def test_an_ambiguous_table_is_refused_by_name(tmp_path, option, content, message):
    with pytest.raises(ls.Error, match=f"table.csv.*{message}"):
        run(tmp_path, **{option: save(tmp_path / "table.csv", content)})


def test_a_missing_table_is_named(tmp_path):
    with pytest.raises(ls.Error, match=r"Cannot read .*absent\.csv"):
        run(tmp_path, securities=tmp_path / "absent.csv")


def test_a_rule_table_with_an_unknown_column_is_refused(tmp_path):
    save(tmp_path / "stamp_duty.csv", STAMP_DUTY.replace("exchange", "exchang"))
    with pytest.raises(ls.Error, match=r"no column 'exchang'.*'exchange'"):
        ls.Rules(tables=tmp_path)
