"""A benchmark beside its floor: the least that any engine would have to do, in the same run."""

from dataclasses import dataclass

from bench.harness.rows import Cells, timing
from bench.harness.runner import Measurement


@dataclass(frozen=True)
class FloorRow:
    benchmark: str
    ours: Measurement
    floor: Measurement

    table = "Distance from the floors"
    met = True  # there is no target

    @property
    def measurements(self) -> list[Measurement]:
        return [self.ours, self.floor]

    def cells(self) -> Cells:
        return {
            "Benchmark": self.benchmark,
            "Data": self.ours.job.dataset.name,
            "liushui": timing(self.ours),
            "Floor": timing(self.floor),
            "Distance": f"{self.ours.seconds / self.floor.seconds:.1f}×",
        }
