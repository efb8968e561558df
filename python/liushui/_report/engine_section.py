"""How the engine ran a backtest, from the `stats` that are saved with it."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from liushui._base.formats import COUNT, SHARE, size
from liushui._report import charts
from liushui._report.blocks import (
    Block,
    Chart,
    Column,
    Fact,
    Flow,
    Listing,
    Meter,
    Section,
    Step,
    Table,
)
from liushui._report.language import Words
from liushui._report.parts import columns_of

_MEGABYTE = 1 << 20
_MEASURES = {
    "seconds": "{:,.3f}",
    "rows": COUNT,
    "bytes": "{:,.2f}",
    "cache_hits": COUNT,
    "cache_misses": COUNT,
    "spilled_bytes": "{:,.2f}",
}
_RESOURCES = ("threads", "partition_rows", "instruction_set")


def engine(stats: Mapping[str, Any], words: Words) -> Section:
    """Only `peak_bytes` is promised to be in `stats`, so each panel is drawn if its part is."""
    blocks: list[Block] = []
    if "plan_stages" in stats:
        blocks.append(
            Flow(words("engine.plan"), _steps(stats, words), note=words("engine.plan_note"))
        )
    if stats.get("stages"):
        blocks += _measured(pd.DataFrame(stats["stages"]), words)
    blocks.append(_memory(stats, words))
    if stats.get("plan"):
        blocks.append(Listing(words("engine.explain"), stats["plan"]))
    return Section("engine", words("engine.engine"), blocks)


def _steps(stats: Mapping[str, Any], words: Words) -> list[Step]:
    def shuffle(way: str) -> Step:
        return Step(words("engine.shuffle"), [words(f"engine.{way}")], is_shuffle=True)

    scanned = [words("run.symbol_count", count=stats["symbols"]), ", ".join(stats["columns"])]
    steps = [Step(words("engine.scan"), scanned), shuffle("cached")]
    for number, stage in enumerate(stats["plan_stages"]):
        if number:
            steps.append(shuffle("pipelined"))
        counts = stage["operators"].items()
        operators = ", ".join(name if count == 1 else f"{name} ({count})" for name, count in counts)
        steps.append(Step(words(f"engine.by_{stage['axis']}"), [operators]))
    replayed = [words("engine.bars", count=stats["rows"]), words("engine.replay_steps")]
    return [*steps, Step(words("engine.replay"), replayed)]


def _measured(stages: pd.DataFrame, words: Words) -> list[Block]:
    names = [words.label("engine", name) for name in stages["name"]]
    shown = stages.assign(**{name: stages[name] / _MEGABYTE for name in ("bytes", "spilled_bytes")})
    columns = [Column(words("engine.stage"), names), *columns_of(shown, _MEASURES, "engine", words)]
    times = charts.ranking(stages["seconds"].set_axis(names), charts.BLUE, ",.3f")
    return [
        Table(words("engine.stages"), columns),
        Chart(words("engine.time"), times, 190, span=3),
    ]


def _memory(stats: Mapping[str, Any], words: Words) -> Meter:
    peak, limit = stats["peak_bytes"], stats.get("memory_limit")
    facts = [Fact(words("engine.peak"), size(peak), key="peak_bytes")]
    if limit:
        facts += [
            Fact(words("engine.limit"), size(limit), key="memory_limit"),
            Fact(words("engine.used"), peak / limit, SHARE),
        ]
    facts += [Fact(words(f"engine.{name}"), stats[name]) for name in _RESOURCES if name in stats]
    return Meter(words("engine.memory"), peak / limit if limit else 0, facts, span=3)
