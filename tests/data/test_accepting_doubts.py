"""Doubts on the command line, in run files and in order lists."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import liushui as ls
from liushui._cli import app
from order_lists import plan, rows
from scenario import DAYS, A, B, bar, bars, order, target

CODE = "reorganisation"
# The new shares of an ST stock went to its creditors, and nothing says so.
MARKET = [
    bars(A, *[bar(p, preclose=p) for p in (6.37, 6.37, 6.37, 4.36, 4.36, 4.36)], is_st=1.0),
    bars(B, *[bar(2.0, preclose=2.0)] * 6),
]
RUN_FILE = '[rotation]\nscore = "close"\ntop = 1\n'
SCRIPT = 'import liushui as ls\nbt = ls.Backtest(ls.Data(), ls.Rotation("close", top=1)).run()\n'
ACCOUNT = f"--holdings held.csv --date {DAYS[5]:%Y-%m-%d}"


@pytest.fixture
def liushui(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = Path("datadir/mine/1d/bfq")
    folder.mkdir(parents=True)
    for own in MARKET:
        own.drop(columns="symbol").set_index("date").to_parquet(folder / f"{own.symbol[0]}.parquet")
    Path("run.toml").write_text(RUN_FILE)
    Path("script.py").write_text(SCRIPT)
    Path("held.csv").write_text(f"symbol,shares\n{A},1000\ncash,5000\n")
    return lambda line: CliRunner().invoke(app, line.split())


@pytest.mark.parametrize(
    "line",
    [
        "run {} --json run.toml",
        "run {} --json script.py",
        f"orders {{}} --json run.toml {ACCOUNT}",
        f"orders {{}} --json script.py {ACCOUNT}",
    ],
)
def test_a_command_stops_at_a_doubt_unless_it_is_accepted(liushui, line):
    stopped = liushui(line.format(""))
    assert (stopped.exit_code, stopped.stdout) == (1, "")
    first, doubt, mend, last = stopped.stderr.splitlines()
    assert first.startswith("liushui: error: ")
    assert doubt.startswith(f"{CODE}: ")
    assert f"{A} on {DAYS[3]:%Y-%m-%d}" in doubt
    assert mend.startswith("  To mend it: ")
    assert f"--accept {CODE}" in last
    assert liushui(line.format("--accept bars_end")).exit_code == 1
    done = liushui(line.format(f"--accept bars_end,{CODE}"))
    assert done.exit_code == 0, done.stderr
    assert json.loads(done.stdout)["warnings"][0].startswith(f"{CODE}: ")


@pytest.mark.parametrize("text", ["{1}\n{0}", "{0}{1}", "{0}[data]\n{1}", "{0}[grid]\n{1}"])
def test_a_run_file_accepts_doubts_in_any_section(liushui, text):
    Path("run.toml").write_text(text.format(RUN_FILE, f'accept = ["{CODE}"]'))
    done = liushui("run run.toml --json")
    assert done.exit_code == 0, done.stderr
    assert json.loads(done.stdout)["warnings"][0].startswith(f"{CODE}: ")


@pytest.mark.parametrize(
    "command", ["run run.toml", "explain close", "factor close", f"orders run.toml {ACCOUNT}"]
)
def test_a_misspelt_doubt_is_named(liushui, command):
    done = liushui(f"{command} --accept reorganization")
    assert done.exit_code == 1
    assert f"Did you mean '{CODE}'?" in done.stderr


def test_a_doubt_about_a_holding_stops_an_order_list_or_heads_its_warnings():
    steps = {0: order(A, 1_000), 5: target({})}
    with pytest.raises(ls.DataError) as raised:
        plan(MARKET, steps, {A: 1_000})
    assert raised.value.doubts[["code", "symbol", "date"]].to_numpy().tolist() == [
        [CODE, A, DAYS[3]]
    ]
    late = plan(MARKET, steps, {A: 1_000}, date=DAYS[9], accept=[CODE])
    assert [warning.code for warning in late.warnings[:2]] == [CODE, "stale_session_over"]
    assert rows(late) == [(A, "sell", 1_000)]


def test_a_doubt_about_a_stock_that_is_neither_held_nor_listed_only_warns():
    result = plan(MARKET, {0: order(A, 1_000), 3: target({}), 5: order(B, 100)})
    assert rows(result) == [(B, "buy", 100)]
    assert any(warning.startswith(f"In the replay: {CODE}: ") for warning in result.warnings)


def test_a_doubt_about_a_stock_that_is_listed_stops_the_list():
    with pytest.raises(ls.DataError, match=f"{CODE}: .*{A}"):
        plan(MARKET, {0: order(A, 1_000), 3: target({}), 5: order(A, 100)})
