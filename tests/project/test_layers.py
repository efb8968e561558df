"""The folders stay tidy, and the checks of the package's layers catch what they are meant to."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from manual import ROOT


@pytest.mark.parametrize("folder", ["python/liushui", "tests"])
def test_a_top_folder_has_at_most_five_loose_python_files(folder):
    assert 1 <= len(list((ROOT / folder).glob("*.py"))) <= 5


@pytest.fixture
def package(tmp_path):
    """A copy of the package, which a test may spoil."""
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(ROOT / "python/liushui", tmp_path / "liushui", ignore=ignored)


def check_layers(package):
    # Without the site module's hooks, an editable install cannot redirect to the real package.
    script = Path(sys.executable).with_name("lint-imports")
    command = [sys.executable, "-S", script, "--no-cache", "--config", ROOT / "pyproject.toml"]
    path = os.pathsep.join([str(package.parent), *filter(None, sys.path)])
    environment = os.environ | {"PYTHONPATH": path, "COLUMNS": "200"}
    return subprocess.run(
        command, cwd=package.parent, env=environment, capture_output=True, text=True
    )


def check_privacy(package):
    command = [sys.executable, ROOT / "tools/check_privacy.py", package]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_package_passes_both_checks(package):
    for done in (check_layers(package), check_privacy(package)):
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("code", ["import liushui._data", "def f():\n    import liushui._data"])
def test_the_layer_check_fails_on_an_upward_import(package, code):
    (package / "_fs/upward.py").write_text(f"{code}\n")
    done = check_layers(package)
    assert done.returncode == 1
    assert "liushui._fs.upward -> liushui._data" in done.stdout


@pytest.mark.parametrize(
    ("user", "code", "allowed"),
    [
        ("low", "thing._secret", True),
        ("high", "thing.shown", True),
        ("high", "thing._secret", False),
        ("high", "from liushui.low.owner import _helper", False),
    ],
)
def test_the_privacy_check_judges_a_use(tmp_path, user, code, allowed):
    for name in ("low", "high"):
        (tmp_path / name).mkdir()
    (tmp_path / "low/owner.py").write_text("def _helper(self):\n    self._secret = self.shown = 1")
    (tmp_path / user / "user.py").write_text(code)
    done = check_privacy(tmp_path)
    assert (done.returncode == 0) == allowed
    assert ("is private to low" in done.stderr) != allowed
