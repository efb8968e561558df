"""Saves each part's results as JSON, and renders the results of several parts as Markdown."""

import json
import os
import platform
import subprocess
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.harness.rows import Cells, Row
from bench.harness.workspace import REPOSITORY, WORKSPACE

RESULTS = WORKSPACE / "results"


@dataclass(frozen=True)
class Result:
    part: str
    met: bool
    tables: dict[str, list[Cells]]
    taken: str
    datasets: list[str]
    versions: list[str]
    machine: str

    def save(self) -> None:
        RESULTS.mkdir(parents=True, exist_ok=True)
        (RESULTS / f"{self.part}.json").write_text(json.dumps(asdict(self), indent=1))


def saved_result(part: str) -> Result | None:
    path = RESULTS / f"{part}.json"
    return Result(**json.loads(path.read_text())) if path.exists() else None


def result_of(part: str, rows: Sequence[Row], rounds: int, seconds: float) -> Result:
    tables: dict[str, list[Cells]] = {}
    for row in rows:
        tables.setdefault(row.table, []).append(row.cells())
    measurements = [measured for row in rows for measured in row.measurements]
    datasets = [
        f"{each.name} is {each.symbols:,} symbols by {each.sessions:,} sessions of "
        f"{each.period} {each.adjust} bars"
        for each in (measured.job.dataset for measured in measurements)
    ]
    return Result(
        part,
        all(row.met for row in rows),
        tables,
        f"{part} at {time.strftime('%Y-%m-%d %H:%M')} on {_commit()}, "
        f"up to {rounds} rounds in {seconds:.0f} s",
        datasets,
        [measured.samples[0].versions for measured in measurements],
        f"{_processor()}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}",
    )


def render(results: Sequence[Result]) -> str:
    tables: dict[str, list[Cells]] = {}
    for result in results:
        for title, rows in result.tables.items():
            tables.setdefault(title, []).extend(rows)
    notes = [
        "- Times are medians, and memory the worst, of interleaved runs.",
        _note("Parts", (result.taken for result in results)),
        _note("Data", (each for result in results for each in result.datasets)),
        _note("Machine", (result.machine for result in results)),
        _note("Versions", (each for result in results for each in result.versions)),
    ]
    sections = (f"## {title}\n\n{_table(rows)}" for title, rows in tables.items())
    return "\n\n".join([*sections, "\n".join(notes)])


def _table(rows: Sequence[Cells]) -> str:
    header = list(dict.fromkeys(heading for row in rows for heading in row))
    body = ([row.get(heading, "") for heading in header] for row in rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *body])


def _note(topic: str, facts: Iterable[str]) -> str:
    return f"- {topic}: {'; '.join(dict.fromkeys(facts)) or 'none'}."


def _commit() -> str:
    command = ["git", "describe", "--always", "--dirty"]
    try:
        return subprocess.check_output(command, cwd=REPOSITORY, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return "an unknown commit"


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (s.partition(":") for s in lines)}
    name = facts.get("model name") or platform.processor() or "unknown processor"
    flags = facts.get("flags", "").split()
    widest = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else None
    return f"{name} ({widest})" if widest else name
