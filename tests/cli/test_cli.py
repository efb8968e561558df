import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import liushui as ls
from liushui._ingest.demo.market import write_market

# Reports each run and summary, so that the tests do not depend on a summary's wording.
PRELUDE = """\
import liushui as ls

class Idle(ls.Strategy):
    def on_start(self):
        print("<run>")

    def on_bar(self, date):
        self.get("close")

class Announced(ls.Backtest):
    def summary(self):
        print("<summary>")
        return super().summary()

data = ls.Data()
"""


@pytest.fixture
def liushui(tmp_path):
    """Runs the command in an empty folder, with a cache and a temporary folder of its own."""
    (tmp_path / "temp").mkdir()
    environment = {
        **os.environ,
        "LIUSHUI_CACHE": str(tmp_path / "cache"),
        "TMPDIR": str(tmp_path / "temp"),
        "PYTHONIOENCODING": "utf-8",
    }

    def call(*arguments, **variables):
        return subprocess.run(
            [sys.executable, "-m", "liushui", *arguments],
            cwd=tmp_path,
            env={**environment, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )

    return call


@pytest.fixture
def run_script(liushui, tmp_path):
    write_market(tmp_path / "datadir", symbols=3, sessions=30)

    def call(source, *arguments, **variables):
        (tmp_path / "script.py").write_bytes(source.encode() if isinstance(source, str) else source)
        return liushui("run", "script.py", *arguments, **variables)

    return call


def output_of(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def error_line_of(result):
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith("liushui: error: ")
    return line


def test_version(liushui):
    assert output_of(liushui("--version")) == f"liushui {ls.__version__}\n"


def test_demo_says_it_is_synthetic_and_leaves_only_its_report(liushui, tmp_path):
    notice, *summary, last = output_of(liushui("demo")).splitlines()
    assert "synthetic" in notice
    assert "%" in "".join(summary)
    page = Path(last.removeprefix("Report: "))
    assert set(tmp_path.rglob("*")) == {tmp_path / "temp", tmp_path / "reports", page}
    assert '"type":"candlestick"' in page.read_text("utf-8")


def test_demo_results_follow_the_seed(liushui):
    first, other = (liushui("demo", "--json", "--seed", seed) for seed in "12")
    assert "seed 1" in first.stderr
    assert json.loads(output_of(first))["digest"] != json.loads(output_of(other))["digest"]


def test_demo_keeps_its_market_in_datadir(liushui, tmp_path):
    assert "kept" in output_of(liushui("demo", "--datadir", "行情 data"))
    assert (
        len(list(tmp_path.glob("行情 data/synthetic/1d/bfq/*.parquet"))) == 306
    )  # stocks, funds, an index


def test_demo_never_replaces_a_file(liushui, tmp_path):
    mine = tmp_path / "mine/synthetic/1d/bfq/600000.SH.parquet"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "already holds files" in error_line_of(liushui("demo", "--datadir", "mine"))
    assert list(mine.parent.iterdir()) == [mine]
    assert mine.read_text() == "mine"


def test_demo_refuses_a_datadir_that_is_a_file(liushui, tmp_path):
    (tmp_path / "notes.txt").touch()
    assert "notes.txt" in error_line_of(liushui("demo", "--datadir", "notes.txt"))


def test_a_script_runs_as_main_and_gets_every_argument(run_script):
    result = run_script("import sys; print(__name__, *sys.argv)", "--help", "-x", "5", "--version")
    assert output_of(result) == "__main__ script.py --help -x 5 --version\n"


def test_an_option_after_a_script_that_does_not_know_it_is_pointed_out(run_script):
    (note,) = run_script("OWN = '--save'", "--report=out.html", "--save").stderr.splitlines()
    assert "--report goes to script.py" in note


def test_a_script_imports_its_neighbours(liushui, tmp_path):
    folder = tmp_path / "strategies"
    folder.mkdir()
    (folder / "neighbour.py").write_text("WINDOW = 20")
    (folder / "script.py").write_text("import neighbour; print(neighbour.WINDOW)")
    assert output_of(liushui("run", "strategies/script.py")) == "20\n"


@pytest.mark.parametrize(
    "ending",
    ["", "bt.run()", "bt.run().summary()", "alias = bt", "raise SystemExit(0)"],
)
def test_a_backtest_is_run_once_and_summarised_once(run_script, ending):
    output = output_of(run_script(f"{PRELUDE}bt = Announced(data, Idle())\n{ending}"))
    assert (output.count("<run>"), output.count("<summary>")) == (1, 1)


def test_every_backtest_is_summarised(run_script):
    script = f"{PRELUDE}one = Announced(data, Idle())\ntwo = Announced(data, Idle()).run()"
    output = output_of(run_script(script))
    assert (output.count("<run>"), output.count("<summary>")) == (2, 2)


def test_json_has_a_line_for_each_backtest_and_sends_the_scripts_output_to_stderr(
    liushui, run_script
):
    run_script(f"{PRELUDE}one = Announced(data, Idle())\ntwo = Announced(data, Idle()).run(5000)")
    result = liushui("run", "--json", "script.py")
    runs = [json.loads(line) for line in output_of(result).splitlines()]
    assert [run["metrics"]["final_equity"] for run in runs] == [100_000, 5000]
    assert result.stderr.count("<run>") == 2
    assert "leaves 2" in liushui("run", "--save", "run", "script.py").stderr


def test_a_reader_that_leaves_early_causes_no_traceback(tmp_path):
    write_market(tmp_path / "datadir", symbols=3, sessions=30)
    (tmp_path / "run.toml").write_text('[rotation]\nscore = "close"\ntop = 1')
    command = [sys.executable, "-m", "liushui", "run", "run.toml", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait(120)) == (b"", 1)


@pytest.mark.parametrize(
    "source",
    [
        "print('均线')\n".encode("utf-8-sig"),
        "if True:\r\n    print('均线')\r\n".encode(),
        "# -*- coding: gbk -*-\r\nprint('均线')\r\n".encode("gbk"),
    ],
    ids=["bom", "crlf", "gbk"],
)
def test_scripts_saved_on_windows_run(run_script, source):
    assert output_of(run_script(source)) == "均线\n"


def test_text_that_the_console_cannot_show_is_escaped(run_script):
    assert output_of(run_script("print('均')", PYTHONIOENCODING="ascii")) == "\\u5747\n"


@pytest.mark.parametrize("name", ["missing.py", "temp"])
def test_an_unreadable_script_is_one_line(liushui, name):
    assert f"cannot read the script {name}" in error_line_of(liushui("run", name))


def test_a_liushui_error_is_one_line(run_script):
    script = f"{PRELUDE}bt = ls.Backtest(ls.Data(['603999.SH']), Idle())"
    assert "603999.SH" in error_line_of(run_script(script))


@pytest.mark.parametrize("exception", ["ValueError", "EOFError", "BrokenPipeError"])
def test_a_strategys_exception_keeps_its_traceback(run_script, exception):
    result = run_script(f"""{PRELUDE}
class Broken(ls.Strategy):
    def on_bar(self, date):
        raise {exception}("my mistake")

bt = ls.Backtest(data, Broken())
""")
    assert result.returncode == 1
    assert "in on_bar" in result.stderr
    assert f"{exception}: my mistake" in result.stderr
    assert "_cli" not in result.stderr


def test_a_syntax_error_names_its_line(run_script):
    result = run_script("window = 20\nif window\n")
    assert result.returncode == 1
    assert 'script.py", line 2' in result.stderr
    assert "SyntaxError" in result.stderr


def test_a_script_that_exits_with_a_failure_keeps_its_code(run_script):
    result = run_script(f"{PRELUDE}bt = Announced(data, Idle())\nraise SystemExit(3)")
    assert (result.returncode, result.stdout) == (3, "")


def test_ctrl_c_exits_with_130(run_script):
    result = run_script(f"""{PRELUDE}
import signal

# A test run started in the background inherits an ignored SIGINT.
signal.signal(signal.SIGINT, signal.default_int_handler)

class Interrupted(ls.Strategy):
    def on_bar(self, date):
        signal.raise_signal(signal.SIGINT)

bt = ls.Backtest(data, Interrupted())
""")
    assert result.returncode == 130
    assert "Traceback" not in result.stderr
