"""Time against size: about ten times the symbols, the sessions or the fills."""

from dataclasses import dataclass

from bench.datasets import MARKET, Dataset, part_of_market
from bench.rows import Cells, Part, timing, verdict
from bench.runner import SLOW_ROUNDS, Job, Measurement, interleave

# As in the memory rows, where ten times the sessions may take fifteen times as long.
ALLOWANCE = 1.5
NARROW = part_of_market(MARKET.symbols // 10)
LONG = Dataset("Long 500", NARROW.symbols, 10 * MARKET.sessions, has_gaps=True)


@dataclass(frozen=True)
class Row:
    work: str
    grown: str  # symbols, sessions or fills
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
            "Work": self.work,
            "Size": f"{small:,} to {large:,} {self.grown}, {large / small:.1f}×",
            "Smaller": timing(self.small),
            "Larger": timing(self.large),
            "Time": f"{self.ratio:.1f}×",
        }
        target = {"At most": f"{self.most_ratio:.1f}×", "Result": verdict(self.met)}
        return cells | target if self.has_target else cells


def growth(rounds: int) -> list[Row]:
    """Work 3 is measured cold and work 4 warm, so that both the shuffle and the bar loop count."""
    jobs = [
        job
        for dataset in (MARKET, LONG, NARROW)
        for job in (
            Job("cold", "with_liushui.rotation", dataset),
            Job("warm", "with_liushui.rich_signals", dataset, warm=True),
        )
    ]
    jobs.append(Job("warm", "with_liushui.busy_signals", NARROW, warm=True))
    wide_3, wide_4, long_3, long_4, base_3, base_4, busy = interleave(
        jobs, min(rounds, SLOW_ROUNDS)
    )
    return [
        Row("3. `Rotation`", "symbols", base_3, wide_3),
        Row("3. `Rotation`", "sessions", base_3, long_3),
        Row("4. `Signals`", "symbols", base_4, wide_4),
        Row("4. `Signals`", "sessions", base_4, long_4),
        Row("4. `Signals`, with windows of 1 and 2", "fills", base_4, busy),
    ]


WORKS: dict[str, Part] = {"scaling": growth}
