"""The page of `ls.audit`."""

from pathlib import Path

import pandas as pd

from liushui._base.formats import CHANGE, METRICS, PROFIT
from liushui._report import charts
from liushui._report.blocks import Block, Chart, Column, Fact, Page, Section, Table
from liushui._report.html import OutputPath, choose_path, write_html
from liushui._report.language import Words
from liushui._report.parts import by_session, columns_of, period
from liushui._research.audit import Audit

_HEADLINES = ("as run", "no costs", "doubled costs", "a day's delay", "10x capital")


def write_audit_page(
    audit: Audit, title: str | None, output_path: OutputPath, language: str | None
) -> Path:
    words, table = Words(language), audit.table
    title = str(title or audit.name)
    names = [words.label("audit", case) for case in table.index]
    headlines = [
        Fact(words("audit.headline", case=name), value, CHANGE, case)
        for name, (case, value) in zip(names, table["total_return_pct"].items(), strict=True)
        if case in _HEADLINES
    ]
    curves = by_session(audit.curves[table.index]).set_axis(names, axis=1)
    sections = [
        Section("cases", words("audit.cases"), _cases(table.set_axis(names), curves, words))
    ]
    subtitles = [period(curves.index, words), words("audit.purpose")]
    page = Page(words("audit.kind"), title, subtitles, headlines, sections, audit.warnings)
    return write_html(page, words, choose_path(output_path, title))


def _cases(table: pd.DataFrame, curves: pd.DataFrame, words: Words) -> list[Block]:
    changes = table["change_pct"].iloc[1:]
    effects = charts.ranking(changes, charts.by_sign(changes, words), "+,.2f")
    base, *others = curves.columns
    traces = [charts.line(base, curves[base], line={"color": charts.INK, "width": 2.2}, zorder=1)]
    traces += charts.lines(curves[others].items())
    columns = [
        Column(words("audit.case"), table.index),
        Column(words("audit.change"), table["change_pct"], PROFIT),
        *columns_of(table, METRICS, "metrics", words),
    ]
    return [
        Chart(words("run.equity"), charts.net_values(traces), 400, span=4),
        Chart(words("audit.effects"), effects, 400, span=2),
        Table(words("audit.figures"), columns, note=words("audit.note")),
    ]
