"""What reports work out, where they are written, their words, and tables in notebooks."""

import re
import string
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
import liushui as ls
from liushui import qka
from liushui._base import html_tables
from liushui._base.native import core
from liushui._base.warnings import Notice, notice, wordings
from liushui._report import run_figures
from liushui._report.language import Words, read_words
from liushui._results.result import record_of
from random_markets import random_market
from sample_bars import A, B, bars, long_table, rotation, store, stored, walk, walks

ROOT = Path(__file__).parents[2]
MARKUP = "</table><script>alert('x')</script>"


class Hold(ls.Strategy):
    def on_bar(self, date):
        if not self.broker.positions:
            self.target({A: 1})


def held(closes, days=None, **options):
    """10,000 shares of a stock that starts at 10 yuan, so equity follows its price."""
    frame = bars(closes, None if days is None else pd.DatetimeIndex(days, name="date"))
    data = ls.Data.from_frame(long_table({A: frame}))
    return harness.backtest(data, Hold(), ls.Rules.frictionless(fill="close"), **options)


@pytest.fixture(scope="module")
def bt():
    return harness.backtest(ls.Data.from_frame(long_table(walks())), rotation())


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


@pytest.mark.parametrize("seed", range(4))
def test_profits_and_costs_add_up_to_the_accounts(seed):
    market = random_market(seed, sessions=60, symbols=6, index=False)
    bt = harness.backtest(market.data(), ls.Rotation("close / delay(close, 2)", 3, 3), cash=3e5)
    outcome, metrics = record_of(bt), bt.metrics
    assert not bt.events.empty
    profit = run_figures.symbols(outcome).profit.sum()
    assert profit == pytest.approx(metrics["final_equity"] - 3e5, abs=1e-6)
    paid = run_figures.costs(outcome).sum()
    for kind in ("commission", "stamp_duty", "transfer_fee"):
        assert paid[kind] == pytest.approx(metrics[f"total_{kind}"])
    assert paid.slippage == pytest.approx(metrics["total_slippage_cost"])
    assert paid.dividend_tax == pytest.approx(
        -bt.events.cash[bt.events.kind == "dividend_tax"].sum()
    )
    yearly = paid.traded / 2 / bt.results.total.mean() * 243 / len(bt.results)
    assert yearly == pytest.approx(metrics["annual_turnover"])


def test_a_year_starts_from_the_last_close_of_the_year_before():
    days = ["2022-12-28", "2022-12-29", "2022-12-30", "2023-01-03", "2023-01-04"]
    levels = pd.Series([100, 100, 110, 110, 99], pd.DatetimeIndex(days))
    outcome = record_of(held([10, 16, 12, 9, 15], days, benchmark=levels))
    years = run_figures.years(run_figures.curves(outcome), run_figures.costs(outcome))
    assert list(years.index) == [2022, 2023]
    assert list(years["return"]) == pytest.approx([0.2, 0.25])
    assert list(years.benchmark) == pytest.approx([0.1, -0.1])
    assert list(years.drawdown) == pytest.approx([12 / 16 - 1, 9 / 12 - 1])


def test_a_benchmark_that_starts_late_joins_the_curve_and_gives_no_yearly_figure():
    days = pd.bdate_range("2023-03-01", periods=4)
    bt = held([10, 20, 22, 30], days, benchmark=pd.Series([50, 55, 60], days[1:]))
    curve = run_figures.curves(record_of(bt))
    assert list(curve.benchmark) == pytest.approx([np.nan, 2, 2.2, 2.4], nan_ok=True)
    assert curve.excess.iloc[-1] == pytest.approx(0.3)
    assert bt.metrics["excess_return_pct"] == pytest.approx(30)
    assert run_figures.years(curve, run_figures.costs(record_of(bt))).benchmark.isna().all()


@pytest.mark.parametrize("adjust", [None, "qfq", "hfq"])
def test_candles_are_in_the_prices_that_the_run_saw(tmp_path, adjust):
    data = stored(tmp_path, walks(), adjust=adjust)
    dates = {"start_date": "2023-03-10", "end_date": "2023-05-10"}
    candles = record_of(harness.backtest(data, rotation(), **dates)).candles()
    for name in ("open", "high", "low", "close"):
        drawn = candles.pivot(index="date", columns="symbol", values=name)
        np.testing.assert_allclose(drawn, data.compute(name, **dates), rtol=1e-8)


@pytest.mark.parametrize(("sessions", "count"), [(2, 480), (13, 13)])
def test_many_minute_bars_become_daily_candles(tmp_path, sessions, count):
    minutes = pd.to_timedelta([*range(571, 691), *range(781, 901)], "min")
    days = pd.bdate_range("2023-03-01", periods=sessions)
    times = pd.DatetimeIndex([day + minute for day in days for minute in minutes], name="date")
    frame = bars(10 + np.arange(len(times)) % 7 / 100, times).drop(columns="preclose")
    bt = harness.backtest(ls.Data.from_frame(long_table({A: frame}), "1m"), Hold())
    candles = record_of(bt).candles()
    assert (len(candles), candles.high.max(), candles.low.min()) == (count, 10.06, 10)
    assert '"candlestick"' in bt.report(None, tmp_path).read_text("utf-8").split("<footer")[0]


def test_a_sale_in_mid_session_keeps_its_candles_in_qka(tmp_path, capsys):
    class InAndOut(qka.Strategy):
        def on_bar(self, date):
            trade = self.broker.sell if self.broker.positions else self.broker.buy
            trade(A, self.get("close")[A], 100)

    ends = [f"2023-03-0{day} {end}" for day in (1, 2) for end in ("14:00", "15:00")]
    frame = bars([10, 10.2, 10.4, 10.3], pd.DatetimeIndex(ends, name="date"))
    store(tmp_path, {A: frame}, "baostock/60m/qfq")
    data = qka.Data([A], "60m", datadir=tmp_path)
    bt = harness.backtest(data, InAndOut(), engine=qka.Backtest)
    page = Path(bt.report(None, tmp_path, language="en")).read_text("utf-8")
    (warning,) = [text for text in bt.warnings if "each minute bar as a session" in text]
    assert page.count("each minute bar as a session") == 1
    bt.summary()
    assert warning in capsys.readouterr().out
    swept = ls.sweep(data, ls.Rotation, {"score": ["close"], "top": [1]}, rules=ls.Rules.qka())
    assert warning in swept.warnings
    outcome = record_of(bt)
    assert list(outcome.candles().close) == [10, 10.2, 10.4, 10.3]
    assert list(run_figures.curves(outcome).holdings) == [0, 0]


@pytest.mark.parametrize(("kept", "shown"), [([0, 1, 2, 3], 32), ([0, 1, 3], 10)])
def test_qka_says_when_its_benchmark_return_is_not_the_benchmarks(tmp_path, kept, shown):
    class Idle(qka.Strategy):
        def on_bar(self, date):
            pass

    days = pd.bdate_range("2023-03-01", periods=4, name="date")
    store(tmp_path, {A: bars([10] * len(kept), days[kept])}, "baostock/1d/qfq")
    levels = pd.Series([100, 110, 132, 132], days)
    data = qka.Data([A], datadir=tmp_path)
    bt = harness.backtest(data, Idle(), engine=qka.Backtest, benchmark=levels)
    assert bt.metrics["benchmark_return_pct"] == pytest.approx(shown)
    assert ["+32.00%" in text for text in bt.warnings if "QKA" in text] == [True] * (shown != 32)


def test_bars_that_changed_or_went_after_the_run_are_not_drawn(tmp_path):
    bt = harness.backtest(stored(tmp_path, walks()), rotation())
    folder = store(tmp_path, {A: walk(99)})
    (folder / f"{B}.parquet").unlink()
    page = ls.load(bt.save(tmp_path / "run")).report(None, tmp_path, language="en")
    assert set(record_of(bt).candles().symbol) == {"600000.SH"}
    (named,) = re.findall(r"no candles for (.*?):", page.read_text("utf-8"))
    assert set(named.split(", ")) == {A, B}


def test_by_default_each_report_is_a_new_file_under_reports(bt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = {bt.report("../均线: A/B?") for _ in range(2)}
    assert paths == set((tmp_path / "reports").iterdir())
    assert [path.name[:7] for path in paths] == ["均线-A-B-"] * 2


def test_a_page_replaces_only_a_page(bt, tmp_path):
    page, script = tmp_path / "new/folder/page.html", tmp_path / "strategy.py"
    for title in ("first", "second"):
        assert bt.report(title, str(page)) == page
    assert list(page.parent.iterdir()) == [page]
    assert "<h1>second</h1>" in page.read_text("utf-8")
    script.write_text("mine")
    for path, message in ((script, "left as it is"), (script / "page.html", "Cannot write")):
        with pytest.raises(ls.Error, match=message):
            bt.report(None, path)
    assert script.read_text() == "mine"


def test_a_new_name_is_a_page_or_a_folder(bt, tmp_path):
    page = bt.report(None, tmp_path / "out")
    assert (page.parent, page.suffix) == (tmp_path / "out", ".html")
    with pytest.raises(ls.Error, match="A report is HTML"):
        bt.report(None, tmp_path / "out.pdf")
    assert list(tmp_path.iterdir()) == [page.parent]


def test_mistakes_are_named(bt):
    with pytest.raises(ls.Error, match="'en', 'zh'"):
        bt.report(language="cn")
    for action in ("report", "plot"):
        with pytest.raises(ls.Error, match=r"run\(\)"):
            getattr(ls.Backtest(bt.data, rotation()), action)()


@pytest.mark.parametrize(("setting", "language"), [("zh_CN.UTF-8", "zh"), ("C.UTF-8", "en")])
def test_the_language_follows_the_system(monkeypatch, setting, language):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", setting)
    assert Words(None).language == language


def test_both_languages_have_every_phrase_with_the_same_blanks():
    def blanks(text):
        return {name for _, name, _, _ in string.Formatter().parse(text) if name is not None}

    topics = {path.stem for path in (ROOT / "python/liushui/_report/words").iterdir()}
    for topic in topics:
        for name, (english, chinese) in read_words(topic).items():
            assert blanks(english) == blanks(chinese), name
    assert set(core.labels()["reason"]) - {""} <= set(read_words("reasons"))


def test_warnings_are_translated_with_their_cases():
    words = Words("zh")
    code = Notice("", "unrecognised_code", [], 3, [("X", "2024-03-04"), ("Y",)])
    assert (
        words.warning(code) == "无法识别的代码按深市主板股票交易。（共 3 例：X 2024-03-04、Y 等）"
    )
    gaps = notice("benchmark_gaps", 12)
    assert gaps == "The benchmark has no level on 12 of the sessions, where it keeps its last."
    assert words.warning(gaps) == "基准在 12 个交易日没有数据，沿用前值。"
    assert words.warning(Notice("Something {new}.", "from_later")) == "Something {new}."


def test_each_warning_has_a_translation_with_the_same_arguments():
    english = {code: pair["en"] for code, pair in wordings().items() if "en" in pair}
    english |= {code: text for code, text, _ in core.warning_kinds()}
    assert english.keys() == wordings().keys()
    for code, text in english.items():
        assert wordings()[code]["zh"].count("{}") == text.count("{}"), code


def test_plot_gives_a_plotly_figure():
    from plotly.graph_objects import Figure

    days = pd.bdate_range("2023-03-01", periods=3)
    figure = held([10, 11, 12], days, benchmark=pd.Series([5, 4, 5], days)).plot(log=True)
    assert isinstance(figure, Figure)
    assert [trace.y for trace in figure.data] == [(1, 1.1, 1.2), (1, 0.8, 1), (0, 0.3, 0.2)]
    assert figure.layout.yaxis.type == "log"


def test_a_notebook_shows_a_backtest_before_and_after_its_run(tmp_path):
    from IPython.core.formatters import HTMLFormatter

    bt = held([10, 11, 12])
    for result in (bt, ls.load(bt.save(tmp_path / "run"))):
        texts = Parsed(HTMLFormatter()(result)).texts
        assert texts[texts.index("Total return") + 1] == "+20.00%"
    assert "run()" in HTMLFormatter()(ls.Backtest(bt.data, Hold()))


def test_a_notebook_shows_data_without_reading_a_bar(tmp_path):
    folder = store(tmp_path, walks())
    for file in folder.iterdir():
        file.write_text("not Parquet")
    shown = Parsed(ls.Data(datadir=tmp_path, indicators={MARKUP: "close"})._repr_html_())
    assert {"3: 000001.SZ, 300750.SZ, 600000.SH", MARKUP} <= set(shown.texts)
    assert "no bars" in ls.Data(datadir=tmp_path / "nowhere")._repr_html_()


def test_a_compact_table_keeps_text_as_text_and_says_when_it_is_cut():
    frame = pd.DataFrame({MARKUP: MARKUP, "x": np.arange(100) / 3}, [MARKUP] * 100)
    shown = Parsed(html_tables.compact_table(MARKUP, frame))
    assert "script" not in shown.tags
    assert shown.texts.count(MARKUP) == 2 + 2 * 24
    assert {"0.3333", "Part of 100 rows × 2 columns"} <= set(shown.texts)
