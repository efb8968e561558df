"""`liushui run` of a TOML file, and `liushui report`."""

import json
import pickle
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import harness
import liushui as ls
from liushui._cli import app
from liushui._cli.blanks import fill_blanks
from liushui._cli.run_file import read_run_file
from liushui._ingest.demo.market import write_market

DOCS = Path(__file__).parents[2] / "docs"
SIMPLE = '[rotation]\nscore = "close"\ntop = 2\n'


@pytest.fixture(scope="module")
def datadir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("datadir")
    write_market(folder, symbols=12, sessions=160)
    return folder


@pytest.fixture(autouse=True)
def _workplace(datadir, tmp_path, monkeypatch):
    shutil.copytree(datadir, tmp_path / "datadir")
    monkeypatch.chdir(tmp_path)


def liushui(*arguments):
    return CliRunner().invoke(app, list(arguments))


def run(text, *options, name="run.toml"):
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return liushui("run", name, *options)


def figures_of(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_the_manuals_run_file_gives_the_python_runs_numbers():
    (text, *_) = re.findall(
        r"```toml\n(.*?)```", (DOCS / "reference/cli.md").read_text("utf-8"), re.DOTALL
    )
    data = ls.Data(indicators={"momentum": "close / delay(close, 20)"})
    strategy = ls.Rotation("momentum", top=5, every="week", universe="not is_st")
    options = {"cash": 1e6, "start_date": "2020-03-02", "benchmark": "600000.SH"}
    bt = harness.backtest(data, strategy, ls.Rules(slippage=0.002), **options)
    printed = figures_of(run(text, "--json"))
    assert bt.metrics["total_trades"] > 0
    assert (printed["digest"], printed["metrics"]) == (bt.digest, bt.metrics)
    assert f"{bt.metrics['total_return_pct']:+.2f}%" in run(text).stdout


def test_signals_with_paths_from_the_files_own_folder():
    Path("策略").mkdir()
    days = pd.bdate_range("2020-01-02", periods=160)
    levels = pd.Series(range(100, 260), days)
    levels.rename_axis("date").rename("close").to_csv("策略/index.csv")
    text = """
        [data]
        datadir = "../datadir"
        symbols = ["sh.600000", "000001.SZ"]
        [signals]
        entry = "close > ts_mean(close, 5)"
        exit = "close < ts_mean(close, 5)"
        amount = 20_000
        [rules]
        volume_limit = false
        [run]
        benchmark = "index.csv"
        end_date = 20200601
    """
    strategy = ls.Signals("close > ts_mean(close, 5)", "close < ts_mean(close, 5)", 20_000)
    data, rules = ls.Data(["sh.600000", "000001.SZ"]), ls.Rules(volume_limit=None)
    bt = harness.backtest(data, strategy, rules, end_date="2020-06-01", benchmark=levels)
    assert figures_of(run(text, "--json", name="策略/均线.TOML"))["metrics"] == bt.metrics


def test_a_table_becomes_a_field():
    Path("scores.csv").write_text("symbol,date,value\n000002.SZ,2020-01-02,1\n")
    text = '[tables]\nmodel = { path = "scores.csv", fill = "forward" }\n'
    run(text + SIMPLE.replace("close", "model"), "--save", "run")
    assert set(ls.load("run").fills.symbol) == {"000002.SZ"}


def test_a_table_may_name_its_column():
    rows = "000001.SZ,2020-01-02,1,\n000002.SZ,2020-01-02,,1\n"
    Path("scores.csv").write_text(f"symbol,date,value,other\n{rows}")
    text = '[tables]\nmodel = { path = "scores.csv", fill = "forward", column = "other" }\n'
    run(text + SIMPLE.replace("close", "model"), "--save", "run")
    assert set(ls.load("run").fills.symbol) == {"000002.SZ"}


def test_a_url_is_not_taken_for_a_path_in_the_files_folder():
    url = "hdfs://localhost:1/datadir"
    Path("run.toml").write_text(f'[data]\ndatadir = "{url}"\n{SIMPLE}')
    assert read_run_file(Path("run.toml")).data.datadir == ls.Data(datadir=url).datadir


def test_a_grid_varies_arguments_indicators_and_blanks():
    Path("run.toml").write_text("""
        [indicators]
        slow = "ts_mean(close, {days})"
        base = "close"
        [rotation]
        score = "base / slow"
        top = 2
        [grid]
        days = [5, 10]
        top = [1, 3]
        base = ["open", "high"]
    """)
    described = read_run_file(Path("run.toml"))
    make = pickle.loads(pickle.dumps(described.make))
    varied = harness.backtest(described.data, make(days=10, top=3, base="high"))
    assert (
        varied.digest
        == harness.backtest(ls.Data(), ls.Rotation("high / ts_mean(close, 10)", 3)).digest
    )
    assert "{days} has no value" in liushui("run", "run.toml").stderr


def test_a_blank_that_holds_a_sum_is_used_as_a_whole():
    text = SIMPLE.replace("close", "{gain} / open") + '[parameters]\ngain = "close - open"'
    expected = harness.backtest(ls.Data(), ls.Rotation("(close - open) / open", top=2))
    assert figures_of(run(text, "--json"))["digest"] == expected.digest


@pytest.mark.parametrize(
    ("text", "value", "filled"),
    [
        ("{x} ** 2", -2, "(-2) ** 2"),
        ("not {x} and c", "a or b", "not (a or b) and c"),
        ("f(1 - {x})", "a + b", "f(1 - (a + b))"),
        ("{x} * 2", 1.5, "1.5 * 2"),
        ("ts_corr({x}, 5)", "a, b", "ts_corr(a, b, 5)"),
        ("a {x} b", ">=", "a >= b"),
        ("a {x}", "- b", "a - b"),
        ("{x}(close, 5) * 2", "-ts_mean", "-ts_mean(close, 5) * 2"),
        ('name == "a-{x}-b"', "c d", 'name == "a-c d-b"'),
    ],
)
def test_only_a_blank_that_is_an_operand_is_bracketed(text, value, filled):
    assert fill_blanks(text, {"x": value}) == filled


def test_rules_take_slippage_in_ticks_and_by_kind():
    Path("run.toml").write_text(f"""{SIMPLE}
        [rules]
        named_prices = true
        risk_free = 0.01
        slippage = {{ stock = {{ ticks = 2 }}, fund = 0.002 }}
    """)
    slippage = {"stock": ls.ticks(2), "fund": 0.002}
    expected = ls.Rules(slippage=slippage, named_prices=True, risk_free=0.01)
    assert read_run_file(Path("run.toml")).rules == expected


def test_a_file_saved_on_windows_runs():
    text = f"# 动量\n{SIMPLE}".replace("\n", "\r\n")
    assert figures_of(run(text.encode("utf-8-sig"), "--json")) == figures_of(run(SIMPLE, "--json"))


def test_json_has_null_for_a_figure_that_is_not_a_number():
    printed = figures_of(run(f"{SIMPLE}[run]\nend_date = 2020-01-02", "--json"))
    assert printed["metrics"]["annual_volatility_pct"] is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "either a [rotation] or a [signals]"),
        (f"{SIMPLE}[signals]", "either a [rotation] or a [signals]"),
        (f"cash = 5\n{SIMPLE}", "cash must be inside a section"),
        (f"{SIMPLE}[rule]", "Did you mean 'rules'?"),
        (f"{SIMPLE}evry = 5", "[rotation]: unknown key 'evry'. Did you mean 'every'?"),
        ('[rotation]\nscore = "close"', "top is missing"),
        ('[rotation]\nscore = "clsoe"\ntop = 1', "close"),
        ("[rotation]\nscore = “close”", "line 2"),
        (f"# café\n{SIMPLE}".encode("cp1252") + b"\xff\xd8", "Save it as UTF-8"),
        (f"{SIMPLE}[rules]\nslippage = '0.1%'", "must be a number"),
        (f"{SIMPLE}[rules]\nvolume_limit = true", "must be a number"),
        (f"{SIMPLE}[rules]\nrisk_free = true", "must be a number"),
        (f"{SIMPLE}[rules]\nslippage.fund.ticks = true", "slippage.fund.ticks must be a number"),
        (f"{SIMPLE}accept = true", "must name doubts"),
        (f"{SIMPLE}accept = ['bars_ends']", "Did you mean 'bars_end'?"),
        (f"{SIMPLE}[run]\ncash = true", "must be a number"),
        (f"{SIMPLE}[run]\nstart_date = 'spring'", "not a date"),
        (f"{SIMPLE}[run]\nbenchmark = 300", "benchmark must be"),
        (f"{SIMPLE}[data]\nsymbols = [600000]", "must be text"),
        (f"{SIMPLE}[data]\ndatadir = 5", "in quotes"),
        (SIMPLE + '[data]\ndatadir = "D:\\temp\\bars"', "Windows path in single quotes"),
        (f"{SIMPLE}[data]\ndatadir = 'nowhere'", "nowhere"),
        (f"{SIMPLE}[indicators]\nx = ['os.system', 'close']", "must be an expression"),
        (f"{SIMPLE}[tables]\nx = 'scores.csv'", "fill ="),
        (f"{SIMPLE}[parameters]\ntop = 5", "[parameters]: unknown key 'top'"),
        (f"{SIMPLE}[grid]\ntop = 5", "must be a list"),
    ],
)
def test_a_mistake_in_the_file_is_one_line(text, message):
    result = run(text)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in line


def test_a_stray_argument_is_a_usage_error():
    assert [run(SIMPLE, extra).exit_code for extra in ("other.toml", "--jsno")] == [2, 2]


def test_a_saved_run_is_reported_after_its_data_has_gone():
    options = ("--save", "run", "--report", "now.html", "--language", "zh", "--json")
    printed = figures_of(run(SIMPLE, *options))
    shutil.rmtree("datadir")
    result = liushui(
        "report", printed["saved"], "-o", "later/", "--title", "run", "--language", "zh"
    )
    later = Path(result.stdout.removesuffix("\n"))
    assert later.parent.name == "later"
    first, second = (
        re.sub("<footer.*</footer>", "", page.read_text("utf-8"))
        for page in (Path(printed["report"]), later)
    )
    assert '"type":"candlestick"' in second
    assert len({first, second}) == 1


def test_a_path_that_cannot_be_written_does_not_cost_the_figures():
    result = run(SIMPLE, "--save", "datadir")
    assert (result.exit_code, "Total return" in result.stdout) == (1, True)
    assert "left as it is" in result.stderr


def test_report_of_a_run_file_says_what_to_do():
    Path("run.toml").write_text(SIMPLE)
    assert "liushui run --report" in liushui("report", "run.toml").stderr


def test_report_of_a_file_says_what_a_saved_run_is():
    Path("page.html").touch()
    assert "a folder with a manifest.json" in liushui("report", "page.html").stderr


def test_a_blank_may_stand_for_a_count():
    text = SIMPLE.replace("2", '"{n}"') + "[parameters]\nn = 2"
    assert figures_of(run(text, "--json")) == figures_of(run(SIMPLE, "--json"))


@pytest.mark.parametrize("name", ["run.toml.txt", "study.ipynb"])
def test_a_file_of_another_kind_is_not_run_as_python(name):
    (line,) = run(SIMPLE, name=name).stderr.splitlines()
    assert "end in .py or .toml" in line


def test_factor_takes_a_reports_options_as_the_other_commands_do():
    done = liushui("factor", "close", "--horizons", "1", "--report", "v1.0/")
    (page,) = Path("v1.0").absolute().glob("*.html")
    assert done.stdout.endswith(f"Report: {page}\n")
    assert liushui("factor", "close", "--language", "cn").exit_code == 2
