"""The public names, which are promised for ever, and what the command line loads to start."""

import importlib
import inspect
import pkgutil
import re
import subprocess
import sys

import pytest
import typer

import liushui as ls
from liushui._cli import app
from manual import PAGES

PROMISED = {
    "liushui": "Backtest Broker Data DataAccessor DataError Error MemoryLimitError Rotation Rules "
    "Signals SizingAccessor Strategy Table analyze audit check check_lookahead col factors "
    "forward_returns import_data indicator load next_orders resample spark sweep ticks "
    "update walk_forward",
    "liushui.factors": "alpha101 alpha158",
    "liushui.qka": "AlphaBeta Analysis Backtest Broker Data DataAccessor SizingAccessor Strategy",
    "liushui.spark": "compute explain pack write",
}
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES.values())


def test_no_other_module_is_public():
    modules = (module.name for module in pkgutil.walk_packages(ls.__path__, "liushui."))
    assert {name for name in modules if "._" not in name} == set(PROMISED) - {"liushui"}


@pytest.mark.parametrize("name", PROMISED)
def test_the_names_are_those_promised_and_the_manual_has_each(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == PROMISED[name].split()
    assert {own for own in dir(module) if not own.startswith("_")} == set(module.__all__)
    assert [own for own in module.__all__ if not re.search(rf"\b{own}\b", MANUAL)] == []


def test_the_manual_has_each_keyword_option():
    things = [*filter(callable, (getattr(ls, name) for name in ls.__all__ if "Error" not in name))]
    things += [ls.Backtest.run, ls.Data.compute, ls.Data.batches, ls.Data.persist]
    options = {
        name
        for thing in things
        for name, parameter in inspect.signature(thing).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY and not name.startswith("_")
    }
    assert "memory_limit" in options
    assert [name for name in options if not re.search(rf"\b{name}\b", MANUAL)] == []


def test_the_manual_lists_each_command():
    rows = re.findall(r"^\| (`.*?) \|", PAGES["cli.md"].read_text("utf-8"), re.MULTILINE)
    assert set(typer.main.get_command(app).commands) <= set(re.findall(r"`(\w+)", "".join(rows)))


def test_help_loads_no_heavy_library():
    """Any one of them would take longer than all the rest."""
    command = [sys.executable, "-X", "importtime", "-m", "liushui", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "pyarrow", "plotly", "jinja2", "pyspark"}
