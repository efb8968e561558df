"""The ways of getting liushui: the CMake package, a wheel, and pip from a git URL."""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pandas as pd
import pyarrow
import pytest

import harness
import liushui as ls
from liushui import _datadir
from liushui._base import native
from liushui._ingest.demo import market

ROOT = Path(__file__).parents[2]


def call(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_versions_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert ls.__version__ == native.core.version() == project["project"]["version"]
    pin = "pyarrow=={}.{}.*".format(*native.core.arrow_version().split("."))
    assert pin in project["build-system"]["requires"]
    assert pin in project["project"]["dependencies"]


@pytest.mark.parametrize("engine_loads", [True, False])
def test_another_pyarrow_series_gets_a_clear_error(engine_loads):
    script = f"""
import sys, pyarrow, liushui
pyarrow.__version__ = "19.0.1"
if not {engine_loads}:
    sys.modules["liushui._core"] = None
try:
    liushui.Data
except liushui.Error as error:
    print(error)
"""
    message = call(sys.executable, "-c", script)
    assert "pyarrow 19.0.1 is installed" in message
    assert "pip install 'pyarrow=={}.{}.*'".format(*pyarrow.__version__.split(".")) in message


@pytest.fixture(scope="module")
def cpp_example(tmp_path_factory):
    """The example's program, built outside the tree against the installed engine."""
    cmake, folder = Path(sys.executable).with_name("cmake"), tmp_path_factory.mktemp("cpp")
    prefix, source, build = folder / "prefix", folder / "source", folder / "build"
    shutil.copytree(ROOT / "examples/cpp", source)
    call(cmake, "--install", ROOT / "build/dev", "--component", "engine", "--prefix", prefix)
    call(cmake, "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    call(cmake, "--build", build)
    return build / "average_cross"


def run_both(program, folder):
    """The Python twin's run on ./datadir, once the program has agreed with it on `folder`."""
    printed = call(program, folder, env={"LIUSHUI_CACHE": str(Path("cache").absolute())})
    example = runpy.run_path(str(ROOT / "examples/average_cross.py"))
    bt = harness.backtest(example["data"], example["AverageCross"](), cash=1_000_000)
    assert len(bt.fills) > 100
    assert f"digest: {bt.digest}\n" in printed
    return bt


def test_the_cpp_example_builds_outside_the_tree_and_agrees_with_python(
    cpp_example, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    market.write_market(Path("datadir"), symbols=70, sessions=200)
    run_both(cpp_example, market.bars_folder(Path("datadir")))
    if sys.platform == "linux":
        assert "libpython" not in call("ldd", cpp_example)


def test_the_cpp_example_takes_a_datadirs_dividends_listings_and_calendar(
    cpp_example, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    market.write_market(Path("datadir"), symbols=30, sessions=200)
    folder = Path("datadir/synthetic").rename("datadir/vendor") / "1d/bfq"
    stocks = {file.stem: pd.read_parquet(file) for file in folder.iterdir()}
    days = stocks["600000.SH"].index
    held = run_both(cpp_example, "datadir").positions.query("date == @days[150]")
    gone = held.symbol.iloc[0]

    # A holding's bars end, which only the listings explain, and the exchanges close for eight
    # weeks, which only the calendar does.
    stocks[gone] = stocks[gone][: days[150]]
    for symbol, bars in stocks.items():
        later = bars.index >= days[40]
        bars.index = pd.DatetimeIndex(
            bars.index.where(~later, bars.index + pd.Timedelta(weeks=8)), name="date"
        )
        bars.to_parquet(folder / f"{symbol}.parquet")
    sessions = stocks["600000.SH"].index.union(stocks["000001.SZ"].index)
    _datadir.write_calendar("datadir", pd.DataFrame({"date": sessions}))
    listings = pd.DataFrame({"symbol": list(stocks), "list_date": "2010-01-04"})
    listings.loc[listings.symbol == gone, "delist_date"] = sessions[151]
    _datadir.write_securities("datadir", listings)
    without_dividends = run_both(cpp_example, "datadir")
    assert "delisted" in set(without_dividends.events.kind)

    falls = {
        symbol: (bars.close.shift() - bars.preclose).round(2) for symbol, bars in stocks.items()
    }
    cash = pd.concat(falls, names=["symbol", "ex_date"]).rename("cash")
    _datadir.write_actions("datadir", cash[cash > 0].reset_index())
    with_dividends = run_both(cpp_example, "datadir")
    assert "dividend" in set(with_dividends.events.kind)
    assert with_dividends.digest != without_dividends.digest


def sharing_ccache(folder):
    """Puts a build's files at the relative paths of `make build`'s, where ccache knows them."""
    strict = "ON" if os.environ.get("CI") else "OFF"
    return {
        "TMPDIR": str(folder),
        "CCACHE_BASEDIR": str(folder),
        "SKBUILD_BUILD_DIR": "build/dev",
        "CMAKE_ARGS": f"-DLIUSHUI_WARNINGS_AS_ERRORS={strict}",
    }


@pytest.mark.install
def test_a_wheel_built_from_git_runs_the_demo_in_a_new_environment(tmp_path):
    """These are the two halves of `pip install git+...`."""
    venv.create(tmp_path / "env", with_pip=True)
    programs = tmp_path / "env/bin"
    # Without the checkout's own tools, as a user would be.
    path = [part for part in os.get_exec_path() if not Path(part).is_relative_to(ROOT)]
    env = os.environ | {"PATH": os.pathsep.join(path)}
    build = ["wheel", "--no-deps", "--wheel-dir", tmp_path, f"git+{ROOT.as_uri()}"]
    call(programs / "pip", *build, env=env | sharing_ccache(tmp_path))
    (wheel,) = tmp_path.glob("liushui-*.whl")
    call(programs / "pip", "install", "--no-compile", wheel, cwd=tmp_path, env=env)

    assert "Total return" in call(programs / "liushui", "demo", cwd=tmp_path, env=env)
    if sys.platform == "linux":
        (extension,) = (tmp_path / "env/lib").glob("*/site-packages/liushui/_core*.so")
        arrow = [line for line in call("ldd", extension).splitlines() if "libarrow" in line]
        assert arrow
        assert all(str(tmp_path / "env") in line for line in arrow)
