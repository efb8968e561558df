"""The tutorial, and the pages on orders and on checking a result, do what they say."""

import functools
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from liushui import _synthetic
from liushui._cli import app
from liushui._holdings import read_account

DOCS = Path(__file__).parents[1] / "docs"


def follow(page):
    """Runs the page's samples in order, saves those that are files, and returns its variables."""
    names = {}
    for language, text in re.findall(r"```(\w*)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S):
        if language == "python":
            exec(text, names)
        elif language == "sh":
            done = CliRunner().invoke(app, shlex.split(text)[1:])
            assert done.exit_code == 0, done.output
        elif language:
            Path({"toml": "small_caps.toml", "csv": "holdings.csv"}[language]).write_text(text)
    return names


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    smaller = functools.partial(_synthetic.write_market, symbols=60)
    monkeypatch.setattr(_synthetic, "write_market", smaller)
    names = follow("tutorial.md")
    assert not names["trials"].overfitting()["significant"]
    orders = pd.read_csv("orders.csv")
    assert orders.equals(pd.read_csv("tomorrow.csv"))
    day = "2023-02-03"
    bars = {file.stem: pd.read_csv(file, index_col="date") for file in Path("exports").iterdir()}
    last = pd.DataFrame({name: own.loc[day] for name, own in bars.items() if "turn" in own}).T
    sizes = (last["close"] * last["volume"] / last["turn"]).dropna()
    bought = set(orders.query("side == 'buy'")["symbol"])
    assert len(bought) >= 9
    assert bought <= set(sizes.nsmallest(15).index)


@pytest.fixture
def small_market(tmp_path, monkeypatch):
    _synthetic.write_market(tmp_path / "datadir", symbols=30, sessions=120)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("small_market")
def test_the_page_on_orders():
    assert len(follow("orders.md")["plan"].orders) == len(pd.read_csv("orders.csv")) >= 5
    assert read_account("holdings.csv", None).cash == 80_000


@pytest.mark.usefixtures("small_market")
def test_the_page_on_checking_a_result():
    assert str(follow("validation.md")["check"]).startswith(
        "Looks ahead. Indicator 'z' for 000001.SZ on 2020-01-02 is "
    )
