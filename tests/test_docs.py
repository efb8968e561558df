"""The manual's code runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import harness
import liushui as ls
from liushui import _synthetic

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The samples of the other pages need files of the reader's own.
RUNNABLE = ["README.md", "expressions.md", "market-rules.md", "results.md", "strategies.md"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name in RUNNABLE], ids=lambda page: page.name
)
def test_the_samples_run(page, tmp_path, monkeypatch):
    _synthetic.write_market(tmp_path / "datadir", symbols=30, sessions=120)
    monkeypatch.chdir(tmp_path)
    samples = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert samples
    for sample in samples:
        names = {}
        exec(sample, names)
        if isinstance(bt := names.get("bt"), ls.Backtest):
            assert len(bt.fills) > 0
            assert harness.backtest(bt.data, bt.strategy, cash=1e6).digest == bt.digest


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
