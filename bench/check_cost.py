"""What the checks of the data cost: the rotation against the last release that had none."""

import statistics
from dataclasses import dataclass

from bench import rows
from bench.datasets import ADJUSTED_MARKET, MARKET, RAW_MARKET, Dataset
from bench.fairness import require_similar_count
from bench.peers import UNCHECKED
from bench.runner import Job, Measurement, interleave

MOST_COST = 0.05
# The difference is smaller than the noise of one run.
ROUNDS_FOR_EACH = 4


@dataclass(frozen=True)
class Row:
    ours: Measurement
    unchecked: Measurement

    table = "Cost of the checks"

    @property
    def cost(self) -> float:
        """Neighbouring runs share the machine's mood, so each is compared with its own."""
        pairs = zip(self.ours.samples, self.unchecked.samples, strict=True)
        return statistics.median(ours.seconds / theirs.seconds for ours, theirs in pairs) - 1

    @property
    def met(self) -> bool:
        return self.cost < MOST_COST

    @property
    def measurements(self) -> list[Measurement]:
        return [self.ours, self.unchecked]

    def cells(self) -> rows.Cells:
        return {
            "Data": self.ours.job.dataset.name,
            "liushui": rows.timing(self.ours),
            "Without checks": rows.timing(self.unchecked),
            "Cost": f"{self.cost:+.1%}",
            "Must be under": f"{MOST_COST:.0%}",
            "Result": rows.verdict(self.met),
        }


def check_cost(rounds: int) -> list[Row]:
    datasets = (MARKET, RAW_MARKET, ADJUSTED_MARKET)
    return [row for dataset in datasets for row in _cost_on(dataset, rounds * ROUNDS_FOR_EACH)]


def _cost_on(dataset: Dataset, rounds: int) -> list[Row]:
    jobs = [
        Job(f"{prefix}{state}", "with_liushui.rotation", dataset, peer, warm=state == "warm")
        for prefix, peer in (("", None), ("0.1.0, ", UNCHECKED))
        for state in ("cold", "warm")
    ]
    cold, warm, unchecked_cold, unchecked_warm = interleave(jobs, rounds)
    require_similar_count(cold, unchecked_cold)
    return [Row(cold, unchecked_cold), Row(warm, unchecked_warm)]


CHECKS: dict[str, rows.Part] = {"check-cost": check_cost}
