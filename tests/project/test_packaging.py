"""The ways of getting liushui: the CMake package, a wheel, and pip from a git URL."""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

import harness
import liushui as ls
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
    pin = f"pyarrow=={native._PYARROW_SERIES}.*"
    assert pin in project["build-system"]["requires"]
    assert pin in project["project"]["dependencies"]
    assert native.core.arrow_version().startswith(native._PYARROW_SERIES + ".")


def test_another_pyarrow_series_gets_a_clear_error():
    script = """
import pyarrow, liushui
pyarrow.__version__ = "19.0.1"
try:
    liushui.Data
except liushui.Error as error:
    print(error)
"""
    message = call(sys.executable, "-c", script)
    assert "pyarrow 19.0.1 is installed" in message
    assert "pip install" in message


def test_the_cpp_example_builds_outside_the_tree_and_agrees_with_python(tmp_path, monkeypatch):
    cmake = Path(sys.executable).with_name("cmake")
    prefix, source, build = tmp_path / "prefix", tmp_path / "source", tmp_path / "build"
    shutil.copytree(ROOT / "examples/cpp", source)
    call(cmake, "--install", ROOT / "build/dev", "--component", "engine", "--prefix", prefix)
    call(cmake, "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    call(cmake, "--build", build)
    market.write_market(tmp_path / "datadir", symbols=70, sessions=200)

    program = build / "average_cross"
    bars = market.bars_folder(tmp_path / "datadir")
    printed = call(program, bars, env={"LIUSHUI_CACHE": str(tmp_path / "cache")})

    monkeypatch.chdir(tmp_path)
    example = runpy.run_path(str(ROOT / "examples/average_cross.py"))
    bt = harness.backtest(example["data"], example["AverageCross"](), cash=1_000_000)
    assert len(bt.fills) > 100
    assert f"digest: {bt.digest}\n" in printed
    if sys.platform == "linux":
        assert "libpython" not in call("ldd", program)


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
