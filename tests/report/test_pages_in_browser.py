"""Every kind of page, in a real browser."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from browser import (
    PHONE,
    assert_sound,
    chromium,
    figures,
    number,
    opened,
    panel,
    rows,
    traces,
    wait_until_drawn,
)
from liushui._ingest.demo.market import write_market
from liushui._results.result import record_of
from sample_bars import A, bars, long_table, walk

RED, GREEN = "rgb(209, 59, 59)", "rgb(22, 146, 95)"
MARKUP = "</script><img src=x onerror=alert(1)><b>\"'&amp;{{7*7}}%{y}<!--"
SCORE = "rank(ts_mean(close / delay(close, 10), 3))"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    datadir = tmp_path_factory.mktemp("datadir")
    write_market(datadir, symbols=24, sessions=300)
    return ls.Data(datadir=datadir)


@pytest.fixture(scope="module")
def saved(data, tmp_path_factory):
    """A run whose bars have gone, with the figures that it had while they were there."""
    root = tmp_path_factory.mktemp("saved")
    copy = ls.Data(datadir=shutil.copytree(data.datadir, root / "datadir"))
    strategy = ls.Rotation(SCORE, top=5, every=5)
    bt = harness.backtest(copy, strategy, cash=1e6, benchmark="600000.SH")
    bt.save(root / "run")
    shutil.rmtree(copy.datadir)
    run = ls.load(root / "run")
    pages = {name: run.report(None, root / f"{name}.html", language=name) for name in ("en", "zh")}
    return SimpleNamespace(bt=bt, pages=pages)


@pytest.fixture(scope="module")
def english(browser, saved):
    with opened(browser, saved.pages["en"]) as page:
        yield page


def assert_shows_metrics(page, metrics):
    shown = [(key, text) for key, text in figures(page) if key in metrics]
    assert {key for key, _ in shown} == set(metrics)
    for key, text in shown:
        expected = "–" if np.isnan(metrics[key]) else round(metrics[key], 2)
        assert (text if text == "–" else number(text)) == expected, key


def test_a_run_fits_a_phone_and_shows_its_metrics(browser, saved):
    """In English. The walk-forward's page holds a run's, and shows the same in Chinese."""
    with opened(browser, saved.pages["en"], PHONE) as page:
        assert_sound(page)
        assert page.locator(".chart").count() == 11
        assert_shows_metrics(page, saved.bt.metrics)


def test_the_curves_are_the_runs(english, saved):
    bt = saved.bt
    assert_sound(english)
    assert_shows_metrics(english, bt.metrics)
    equity, benchmark, excess = traces(panel(english, "Net value"))
    assert equity["x"] == list(bt.results.index.strftime("%Y-%m-%d"))
    assert equity["y"] == pytest.approx(list(bt.results.total / 1e6), abs=1e-8)
    assert benchmark["y"][-1] == pytest.approx(1 + bt.metrics["benchmark_return_pct"] / 100)
    assert excess["y"][-1] * 100 == pytest.approx(bt.metrics["excess_return_pct"], abs=1e-6)
    (drawdown,) = traces(panel(english, "Drawdown"))
    assert min(drawdown["y"]) * 100 == pytest.approx(bt.metrics["max_drawdown_pct"], abs=1e-6)
    worst = rows(panel(english, "Worst drawdowns"))
    assert number(worst[0][0]) == round(bt.metrics["max_drawdown_pct"], 2)
    assert max(number(row[-1]) for row in worst) == bt.metrics["longest_drawdown_days"]
    (months,) = traces(panel(english, "Monthly return (%)"))
    cells = [cell for year in months["z"] for cell in year if cell is not None]
    assert cells == pytest.approx(list(bt.monthly_returns * 100), abs=1e-8)


def test_the_log_scale_switches(english):
    chart = panel(english, "Net value")
    for label in ("Log", "Linear"):
        chart.get_by_role("button", name=label, exact=True).click()
        assert chart.locator(".chart").evaluate("c => c.layout.yaxis.type") == label.lower()


def test_the_trade_list_sorts_searches_and_pages(english, saved):
    fills, table = saved.bt.fills, panel(english, "Fills")
    assert [row[1] for row in rows(table)] == list(fills.symbol[:15])
    table.get_by_role("button", name="Next").click()
    assert [row[1] for row in rows(table)] == list(fills.symbol[15:30])
    for ascending in (True, False):
        table.get_by_role("button", name="Shares").click()
        expected = fills.shares.sort_values(ascending=ascending)[:15]
        assert [number(row[3]) for row in rows(table)] == list(expected)
    symbol = fills.symbol.mode()[0]
    sales = fills[(fills.symbol == symbol) & (fills.side == "sell")]
    table.get_by_role("searchbox").fill(f"SELL {symbol.lower()}")
    assert table.locator("output").inner_text().endswith(f" of {len(sales)}")
    assert [number(row[3]) for row in rows(table)] == sorted(sales.shares, reverse=True)[:15]
    table.get_by_role("searchbox").fill("no such symbol")
    assert (rows(table), table.locator("output").inner_text()) == ([], "Nothing matches")


def test_candles_and_marks_outlive_the_datadir(english, saved, data):
    fills, chart = saved.bt.fills, panel(english, "Most traded symbols")
    ranked = (fills.shares * fills.price).groupby(fills.symbol).sum().nlargest(6).index
    assert chart.locator(".views button").all_inner_texts() == list(ranked)
    chart.get_by_role("button", name=ranked[1]).click()
    candles, *marks = traces(chart)
    stored = pd.read_parquet(data.datadir / f"synthetic/1d/bfq/{ranked[1]}.parquet")
    for name in ("open", "high", "low", "close"):
        assert candles[name] == list(stored[name][stored.volume > 0])
    for side, mark in zip(("buy", "sell"), marks, strict=True):
        own = fills[(fills.symbol == ranked[1]) & (fills.side == side)]
        assert mark["x"] == list(own.date.dt.strftime("%Y-%m-%d"))
        assert mark["y"] == pytest.approx(list(own.price))


def test_refusals_warnings_and_the_setup_are_shown(english, saved):
    bt = saved.bt
    counts = bt.orders.reason[bt.orders.status != "filled"].value_counts()
    listed = rows(panel(english, "Orders that were not wholly filled"))
    assert [number(row[1]) for row in listed] == list(counts) != []
    assert english.locator("#warnings li").all_inner_texts() == bt.warnings != []
    assert english.locator("#warnings").evaluate("box => box.offsetTop") < 400
    setup = dict(figures(english.locator("#setup")))
    assert (setup["digest"], setup["commission_rate"]) == (bt.digest, "0.00025")
    assert setup["fingerprint"] == record_of(bt).manifest["data"]["fingerprint"]
    assert SCORE in english.inner_text("#setup")


def test_the_engine_section_comes_from_the_saved_run(english, saved):
    stats = saved.bt.stats
    steps = english.locator(".flow li b").all_inner_texts()
    assert steps == [
        "Scan",
        "Shuffle",
        "Along each symbol",
        "Shuffle",
        "Across each date",
        "Replay",
    ]
    assert "ts_mean" in english.inner_text(".flow")
    for row, stage in zip(rows(panel(english, "Measured stages")), stats["stages"], strict=True):
        assert [number(cell) for cell in row[1:]] == [
            round(stage["seconds"], 3),
            stage["rows"],
            round(stage["bytes"] / 2**20, 2),
            stage["cache_hits"],
            stage["cache_misses"],
            round(stage["spilled_bytes"] / 2**20, 2),
        ]
    assert dict(figures(english.locator("#engine")))["memory_limit"] == "256.0 MB"
    used = float(english.get_by_role("meter").get_attribute("aria-valuenow"))
    assert used == round(100 * stats["peak_bytes"] / 2**28, 1)


def test_red_is_up_in_chinese_until_the_reader_swaps_it(browser, english, saved):
    def rising(page):
        text, candle = page.locator("td.up").first, page.locator(".chart .boxlayer .box").first
        trace = page.evaluate(
            "[...document.querySelectorAll('.chart')].map(c => c.data[0]).find(t => t.increasing)"
        )
        assert candle.count() == 1
        assert text.inner_text().startswith("+")
        channels = tuple(bytes.fromhex(trace["increasing"]["fillcolor"][1:]))
        return {text.evaluate("cell => getComputedStyle(cell).color"), f"rgb{channels}"}

    assert rising(english) == {GREEN}
    with opened(browser, saved.pages["zh"]) as page:
        assert_sound(page)
        assert rising(page) == {RED}
        page.click("#swap-colors")
        wait_until_drawn(page)
        assert rising(page) == {GREEN}


class Hold(ls.Strategy):
    def __init__(self, weight=0.9, note=None):
        self.weight, self.note = weight, note

    def on_bar(self, date):
        self.target(dict.fromkeys(self.symbols, self.weight))


def assert_stays_text(page, *places):
    assert_sound(page)
    assert page.locator("img, main b:not(.flow b), svg a, svg tspan[style]").count() == 0
    assert page.title() == page.inner_text("h1") == MARKUP
    for place in places:
        assert any(MARKUP in text for text in page.locator(place).all_text_contents()), place


def test_markup_in_a_title_symbol_or_parameter_stays_text(browser, tmp_path):
    frame = long_table({MARKUP: walk(1)})
    data = ls.Data.from_frame(frame, indicators={MARKUP: "close"})
    bt = harness.backtest(data, Hold(note=MARKUP))
    with opened(browser, bt.report(MARKUP, tmp_path, language="en"), PHONE) as page:
        places = ("#trades td", "#trades h3", "#holdings svg text", "#setup dt", "#setup dd")
        assert_stays_text(page, *places)


ONE_BAR = ls.Rules(fill="close")


@pytest.mark.parametrize(
    ("closes", "weight", "sayings"),
    [
        ([10, 11, 10.5], 0, ["made no trade", "placed no order", "never fell", "no benchmark"]),
        ([10], 0.5, ["Sessions: 1", "Every order was wholly filled", "no benchmark"]),
    ],
    ids=["no trades", "one bar"],
)
def test_a_slight_run_gives_a_sensible_page(browser, tmp_path, closes, weight, sayings):
    data = ls.Data.from_frame(long_table({A: bars(closes)}))
    bt = harness.backtest(data, Hold(weight), ONE_BAR)
    with opened(browser, bt.report(None, tmp_path, language="en"), PHONE) as page:
        assert_sound(page)
        assert_shows_metrics(page, bt.metrics)
        text = page.inner_text("body")
        assert [saying for saying in sayings if saying not in text] == []


def test_a_million_fills_make_a_small_page_that_says_what_it_left_out(browser, tmp_path):
    # The largest page: as many sessions as the exchanges have had, and prices of many digits.
    write_market(tmp_path / "datadir", symbols=128, sessions=8500)
    data = ls.Data(adjust="hfq", datadir=tmp_path / "datadir", cache_dir=tmp_path / "cache")
    # Run once, not through the harness: this is about the page, and the run is large.
    bt = ls.Backtest(data, ls.Rotation("close", top=128), ls.Rules.frictionless()).run(cash=1e11)
    count = bt.metrics["total_trades"]
    assert count >= 1_000_000
    path = bt.report(None, tmp_path / "large.html", language="en")
    assert path.stat().st_size < 10_000_000
    assert len(pd.read_parquet(tmp_path / "large.fills.parquet", columns=["shares"])) == count
    with opened(browser, path) as page:
        note = panel(page, "Fills").locator(".note").inner_text()
        assert f"last 10,000 of {count:,} fills" in note
        assert "large.fills.parquet" in note
        assert "Only 2,500 bars" in panel(page, "Most traded symbols").inner_text()
        commission, *_ = traces(panel(page, "Costs so far (yuan)"))
        assert commission["x"][-1] == f"{bt.results.index[-1]:%Y-%m-%d}"
        assert_shows_metrics(page, bt.metrics)
        # Time on the processor, since other tests may be running.
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")
        used = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
        assert 0 < used["ThreadTime"] < 6


def test_the_factor_page(browser, data, tmp_path):
    factors = {MARKUP: "-close / delay(close, 5)", "size": "amount", "flat": "close * 0"}
    study = ls.analyze(data, factors, horizons=[1, 5], quantiles=3)
    with opened(browser, study.report(MARKUP, tmp_path, language="en"), PHONE) as page:
        assert page.title() == MARKUP
        assert page.locator("img").count() == 0
        listed = rows(panel(page, "By horizon"))
        assert [(row[0], int(row[1])) for row in listed] == list(study.table.index)
        expected = [("–" if np.isnan(ic) else f"{ic:.4f}") for ic in study.table.rank_ic]
        assert [row[2] for row in listed] == expected
        best = study.table.rank_ic_t.xs(1, level="horizon").abs().idxmax()
        spread = traces(panel(page, "Growth of each quantile").first)[-1]
        assert spread["y"] == pytest.approx(list(study.growth(best, 1).long_short), abs=1e-8)
        assert_sound(page)


def momentum(top, days, label=""):
    return ls.Rotation(f"close / delay(close, {days})", top=top, every=5)


def test_the_sweep_page(browser, data, tmp_path):
    grid = {"days": [5, 10, 20], "top": [0, 2, 4], "label": [MARKUP]}
    sweep = ls.sweep(data, momentum, grid, cash=1e6)
    with opened(browser, sweep.report(MARKUP, tmp_path, language="en"), PHONE) as page:
        assert_stays_text(page, "#trials td", "#parameters dd")
        (cells,) = traces(panel(page, "Plain Sharpe ratio by parameter"))
        scores = sweep.ranked().pivot(index="days", columns="top", values="plain_sharpe_ratio")
        assert (cells["y"], cells["x"]) == (["5", "10", "20"], ["2", "4"])
        np.testing.assert_allclose(cells["z"], scores, atol=1e-8)
        shown, luck = dict(figures(page)), sweep.overfitting()
        for key in ("deflated_sharpe", "overfitting_probability", "loss_probability"):
            assert number(shown[key]) == round(100 * luck[key], 2)
        assert (shown["trials"], shown["failed"]) == ("9", "3")
        assert "top is 0" in page.inner_text("#failures")


def test_the_walk_forward_page(browser, data, tmp_path):
    grid = {"days": [5, 20], "top": [3]}
    walked = ls.walk_forward(
        data, momentum, grid, train=120, test=60, cash=1e6, benchmark="600000.SH"
    )
    with opened(browser, walked.report(None, tmp_path, language="zh"), PHONE) as page:
        assert_sound(page)
        assert_shows_metrics(page, walked.metrics)
        assert page.locator(".chart").count() == 12
        first, days = walked.table.test_start[0], walked.table.days[0]
        start, strategy, settings = rows(page.locator("#setup"))[0]
        assert (start, strategy) == (f"{first:%Y-%m-%d}", "Rotation")
        assert f"score = close / delay(close, {days}); top = 3" in settings
        assert not re.search(r"\{|00:00:00", page.inner_text("#setup"))
        returns = [number(row[-1]) for row in rows(page.locator("#windows"))]
        assert returns == [round(value, 2) for value in walked.table.test_return_pct]


def test_the_audit_page(browser, saved, data, tmp_path):
    audit = ls.audit(ls.Backtest(data, saved.bt.strategy), cash=1e6)
    with opened(browser, audit.report(MARKUP, tmp_path, language="en"), PHONE) as page:
        assert_stays_text(page)
        changes = [number(row[1]) for row in rows(panel(page, "Figures"))]
        assert changes == [round(value, 2) for value in audit.table.change_pct]
        ends = [100 * (trace["y"][-1] - 1) for trace in traces(panel(page, "Net value"))]
        assert ends == pytest.approx(list(audit.table.total_return_pct), abs=1e-6)
