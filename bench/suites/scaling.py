"""Time against size: about ten times the symbols, the sessions or the fills."""

from dataclasses import dataclass

from bench.harness.datasets import MARKET, Dataset, part_of_market
from bench.harness.rows import Cells, timing, verdict
from bench.harness.runner import SLOW_ROUNDS, Job, Measurement, interleave
from bench.suites.speed import ROTATION, SIGNALS

# Ten times the size may take fifteen times as long, as in the memory rows.
ALLOWANCE = 1.5
NARROW = part_of_market(MARKET.symbols // 10)
LONG = Dataset("Long 500", NARROW.symbols, 10 * MARKET.sessions, has_gaps=True)


@dataclass(frozen=True)
class ScalingRow:
    benchmark: str
    grown: str  # what grows: "symbols", "sessions" or "fills"
    small: Measurement
    large: Measurement
    has_target: bool = True

    table = "Scaling"

    @property
    def sizes(self) -> list[int]:
        if self.grown == "fills":
            return [measured.samples[0].count for measured in self.measurements]
        return [getattr(measured.job.dataset, self.grown) for measured in self.measurements]

    @property
    def most_ratio(self) -> float:
        small, large = self.sizes
        return ALLOWANCE * large / small

    @property
    def ratio(self) -> float:
        return self.large.seconds / self.small.seconds

    @property
    def met(self) -> bool:
        return not self.has_target or self.ratio <= self.most_ratio

    @property
    def measurements(self) -> list[Measurement]:
        return [self.small, self.large]

    def cells(self) -> Cells:
        small, large = self.sizes
        cells = {
            "Benchmark": self.benchmark,
            "Size": f"{small:,} to {large:,} {self.grown}, {large / small:.1f}×",
            "Smaller": timing(self.small),
            "Larger": timing(self.large),
            "Time": f"{self.ratio:.1f}×",
        }
        target = {"At most": f"{self.most_ratio:.1f}×", "Result": verdict(self.met)}
        return cells | target if self.has_target else cells


def growth(rounds: int) -> list[ScalingRow]:
    """`Rotation` runs cold and `Signals` warm, so that both the shuffle and the bar loop count."""
    datasets = (MARKET, LONG, NARROW)
    jobs = [
        job
        for dataset in datasets
        for job in (
            Job("cold", "liushui.builtin.rotation", dataset),
            Job("warm", "liushui.builtin.signals_with_ample_cash", dataset, warm=True),
        )
    ]
    jobs.append(Job("warm", "liushui.builtin.busy_signals", NARROW, warm=True))
    *measured, busy = interleave(jobs, min(rounds, SLOW_ROUNDS))
    rotation = dict(zip(datasets, measured[::2], strict=True))
    signals = dict(zip(datasets, measured[1::2], strict=True))
    return [
        ScalingRow(ROTATION, "symbols", rotation[NARROW], rotation[MARKET]),
        ScalingRow(ROTATION, "sessions", rotation[NARROW], rotation[LONG]),
        ScalingRow(SIGNALS, "symbols", signals[NARROW], signals[MARKET]),
        ScalingRow(SIGNALS, "sessions", signals[NARROW], signals[LONG]),
        ScalingRow(f"{SIGNALS}, with windows of 1 and 2", "fills", signals[NARROW], busy),
    ]
