"""The memory rows. A bound must hold on every run, so each reports its worst one."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.datasets import LONG_MINUTES, MARKET, MINUTES, SMALL
from bench.runner import Job, Measurement, interleave

MEGABYTE = 2**20
MOST_TIME_RATIO = 15


@dataclass(frozen=True)
class Row:
    work: str
    measured: Measurement
    most_growth_mb: int
    tenth: Measurement | None = None  # the same job on a tenth of the sessions

    @property
    def limit_mb(self) -> int:
        return int(str(self.measured.job.memory_limit).removesuffix("MB"))

    @property
    def peak_mb(self) -> float:
        return max(sample.peak_bytes for sample in self.measured.samples) / MEGABYTE

    @property
    def growth_mb(self) -> float:
        return max(sample.resident_growth for sample in self.measured.samples) / MEGABYTE

    @property
    def time_ratio(self) -> float | None:
        return self.measured.seconds / self.tenth.seconds if self.tenth else None

    @property
    def met(self) -> bool:
        return (
            self.peak_mb <= self.limit_mb
            and self.growth_mb <= self.most_growth_mb
            and (self.time_ratio is None or self.time_ratio <= MOST_TIME_RATIO)
        )


def small(rounds: int) -> list[Row]:
    (cold,) = interleave([Job("cold", "with_liushui_qka.idle", SMALL, memory_limit="5MB")], rounds)
    return [Row("1. `on_bar` calling `get`", cold, 30)]


def market(rounds: int) -> list[Row]:
    jobs = [
        Job("cold", "with_liushui.rotation", MARKET, memory_limit="64MB"),
        Job("warm", "with_liushui.rotation", MARKET, warm=True, memory_limit="64MB"),
    ]
    return [Row("3. `Rotation`", measured, 80) for measured in interleave(jobs, rounds)]


def minutes(rounds: int) -> list[Row]:
    jobs = [
        Job("cold", "with_liushui.rotation_each_session", dataset, memory_limit="64MB")
        for dataset in (MINUTES, LONG_MINUTES)
    ]
    short, long = interleave(jobs, rounds)
    work = "3. `Rotation`, `every=240`"
    return [Row(work, short, 80), Row(work, long, 80, tenth=short)]


CHECKS: dict[str, Callable[[int], list[Row]]] = {
    "memory-small": small,
    "memory-market": market,
    "memory-minutes": minutes,
}
