"""The page of `ls.analyze`."""

from pathlib import Path

import numpy as np
import pandas as pd

from liushui._base.formats import COUNT, FINE, RATIO, RETURN, SHARE, TEXT
from liushui._report import charts
from liushui._report.blocks import Block, Chart, Column, Fact, Facts, Figure, Page, Section, Table
from liushui._report.html import OutputPath, choose_path, write_html
from liushui._report.language import Words
from liushui._report.parts import by_session, columns_of, setting_facts, short_names
from liushui._research.factors.result import FactorStudy

_MOST_CHARTED, _MOST_RANKED = 3, 20  # factors with a section each, and in the ranking
_MOST_HORIZONS, _MOST_CURVES = 4, 10
_SMALL_RETURN = "{:+z.3%}"
_FORMS = {
    "factor": TEXT,
    "horizon": COUNT,
    "year": TEXT,
    "rank_ic": FINE,
    "rank_ic_ir": RATIO,
    "rank_ic_t": RATIO,
    "ic": FINE,
    "ic_ir": RATIO,
    "ic_t": RATIO,
    "top_excess": _SMALL_RETURN,
    "bottom_excess": _SMALL_RETURN,
    "long_short": _SMALL_RETURN,
    "long_short_annual": RETURN,
    "long_short_t": RATIO,
    "top_turnover": SHARE,
    "bottom_turnover": SHARE,
    "coverage": SHARE,
    "dates": COUNT,
}
_HEADLINES = ("rank_ic", "rank_ic_ir", "rank_ic_t", "long_short_annual", "top_turnover", "coverage")


def write_factor_page(
    study: FactorStudy, title: str | None, output_path: OutputPath, language: str | None
) -> Path:
    words, settings, horizon = Words(language), study.settings, study.horizons[0]
    first = study.table[study.table.index.get_level_values("horizon") == horizon].droplevel(1)
    order = first["rank_ic_t"].abs().sort_values(ascending=False, kind="stable").index
    strongest = first.loc[order]
    is_single = len(order) == 1
    title = str(title or (order[0] if is_single else words("factor.count", count=len(order))))
    tested = strongest.index[strongest["dates"] > 0]
    sections = [Section("overview", words("factor.overview"), _overview(study, strongest, words))]
    sections += [
        Section(f"factor-{number}", factor, _details(study, factor, words))
        for number, factor in enumerate(tested[:_MOST_CHARTED], 1)
    ]
    sections.append(Section("setup", words("page.setup"), _setup(study, words)))
    subtitles = [
        words("page.period", first=settings["start_date"], last=settings["end_date"]),
        words("run.symbol_count", count=settings["symbols"]),
        words(f"factor.{'headlines' if is_single else 'of_best'}", horizon=horizon, name=order[0]),
    ]
    headlines = [
        Fact(words(f"factor.{key}"), strongest[key].iloc[0], _FORMS[key], key) for key in _HEADLINES
    ]
    page = Page(words("factor.kind"), title, subtitles, headlines, sections, study.warnings)
    return write_html(page, words, choose_path(output_path, title))


def _overview(study: FactorStudy, strongest: pd.DataFrame, words: Words) -> list[Block]:
    table, many = study.table.reset_index(), len(strongest) > 1
    columns = columns_of(table if many else table.drop(columns="factor"), _FORMS, "factor", words)
    blocks: list[Block] = [Table(words("factor.figures"), columns, note=words("factor.note"))]
    ics = strongest["rank_ic"].dropna().head(_MOST_RANKED)
    if len(ics) > 1:
        ics = ics.set_axis(short_names(list(ics.index)))
        figure = charts.ranking(ics, charts.by_sign(ics, words), ".4f")
        note = words("factor.ranking_note", count=min(_MOST_CHARTED, len(ics)))
        height = 40 + 24 * max(len(ics), 3)
        blocks.append(Chart(words("factor.ranking"), figure, height, note=note))
    return blocks


def _details(study: FactorStudy, factor: str, words: Words) -> list[Block]:
    labels = {horizon: words("factor.bars", horizon=horizon) for horizon in study.horizons}
    drawn = dict(list(labels.items())[:_MOST_HORIZONS])
    growth = {label: _growth(study, factor, horizon, words) for horizon, label in drawn.items()}
    quantiles = [
        charts.bars(label, study.by_quantile.T[factor, horizon].add_prefix("Q"), color)
        for (horizon, label), color in zip(labels.items(), charts.palette(), strict=False)
    ]
    ic_sums = charts.lines(
        (label, by_session(study.rank_ic[factor, horizon].fillna(0).cumsum()))
        for horizon, label in drawn.items()
    )
    decay = [charts.bars(words("factor.rank_ic"), study.decay.T[factor])]
    by_lag = charts.by_category(decay, ".4~f", ".4f", words("factor.lag"))
    years = study.by_year.loc[factor].reset_index()
    return [
        Chart(
            words("factor.growth"), [*growth.items()], 320, note=words("factor.growth_note"), span=4
        ),
        Chart(
            words("factor.quantiles"), charts.by_category(quantiles, ".3~%", "+.3%"), 320, span=2
        ),
        Chart(words("factor.ic_sum"), charts.over_time(ic_sums, ",.2~f", ",.2f"), span=4),
        Chart(words("factor.decay"), by_lag, span=2),
        Table(words("run.yearly"), columns_of(years, _FORMS, "factor", words)),
    ]


def _growth(study: FactorStudy, factor: str, horizon: int, words: Words) -> Figure:
    levels = by_session(study.growth(factor, horizon))
    spread = levels.pop("long_short")
    places = np.linspace(0, study.quantiles - 1, min(study.quantiles, _MOST_CURVES)).round()
    names = levels.columns[places.astype(int)]
    colors = charts.gradient(len(names))
    traces = [charts.line(n, levels[n], color) for n, color in zip(names, colors, strict=True)]
    traces.append(charts.line(words("factor.long_short"), spread, charts.INK))
    return charts.net_values(traces)


def _setup(study: FactorStudy, words: Words) -> list[Block]:
    definitions = [
        Column(words("factor.factor"), study.factors),
        Column(words("factor.expression"), study.factors.values()),
    ]
    return [
        Table(words("factor.definitions"), definitions, span=4),
        Facts(words("page.setup"), setting_facts(study.settings, words), span=2),
    ]
