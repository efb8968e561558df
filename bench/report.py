"""The results as Markdown."""

import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

from bench import memory, speed
from bench.runner import Measurement

SPEED_HEADER = ["Work", "Data", "liushui", "Peer", "Work done", "Ratio", "Must reach", "Result"]
MEMORY_HEADER = ["Work", "Data", "Limit", "`peak_bytes`", "Resident growth", "Time", "Result"]


def render(speed_rows: list[speed.Row], memory_rows: list[memory.Row], rounds: int) -> str:
    measurements = [side for row in speed_rows for side in (row.ours, row.theirs)]
    measurements += [row.measured for row in memory_rows]
    sections = []
    if speed_rows:
        sections.append(_table(SPEED_HEADER, map(_speed_cells, speed_rows)))
    if memory_rows:
        sections.append(_table(MEMORY_HEADER, map(_memory_cells, memory_rows)))
    if measurements:
        sections.append("\n".join(f"- {note}" for note in _notes(measurements, rounds)))
    return "\n\n".join(sections)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _speed_cells(row: speed.Row) -> list[str]:
    work_done = dict.fromkeys(side.samples[0].work for side in (row.ours, row.theirs))
    return [
        row.work,
        row.ours.job.dataset.name,
        f"{row.ours.seconds:.3f} s {row.ours.job.label}",
        f"{row.theirs.seconds:.2f} s {row.theirs.job.label}",
        "; peer ".join(work_done),
        f"{row.ratio:.1f}x",
        f"{row.must_reach:g}x",
        _verdict(row.met),
    ]


def _memory_cells(row: memory.Row) -> list[str]:
    time = f"{row.measured.seconds:.2f} s {row.measured.job.label}"
    if row.tenth:
        time += (
            f", {row.time_ratio:.1f}x {row.tenth.job.dataset.name}"
            f" (at most {memory.MOST_TIME_RATIO}x)"
        )
    return [
        row.work,
        row.measured.job.dataset.name,
        f"{row.limit_mb} MB",
        f"{row.peak_mb:.1f} MB" if row.peak_mb else "not reported",
        f"{row.growth_mb:.1f} MB (at most {row.most_growth_mb})",
        time,
        _verdict(row.met),
    ]


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def _notes(measurements: list[Measurement], rounds: int) -> list[str]:
    datasets = dict.fromkeys(measured.job.dataset for measured in measurements)
    sizes = (
        f"{each.name} is {each.symbols:,} symbols by {each.sessions:,} sessions of "
        f"{each.period} {each.adjust} bars"
        for each in datasets
    )
    versions = dict.fromkeys(measured.samples[0].versions for measured in measurements)
    return [
        f"Times are medians, and memory the worst, of {rounds} interleaved runs "
        f"(QKA: {min(rounds, speed.QKA_ROUNDS)}).",
        f"Data: {'; '.join(sizes)}.",
        f"Machine: {_processor()}, {os.cpu_count()} cores, {platform.system()} "
        f"{platform.machine()}, Python {platform.python_version()}.",
        f"Versions: {'; '.join(versions)}.",
    ]


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (s.partition(":") for s in lines)}
    name = facts.get("model name") or platform.processor() or "unknown processor"
    flags = facts.get("flags", "").split()
    widest = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else None
    return f"{name} ({widest})" if widest else name
