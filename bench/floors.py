"""A work beside its floor: the least that any engine would have to do, measured in the same run."""

from dataclasses import dataclass

from bench.rows import Cells, timing
from bench.runner import Measurement


@dataclass(frozen=True)
class Row:
    work: str
    ours: Measurement
    floor: Measurement

    table = "Distance from the floors"
    met = True  # there is no target

    @property
    def measurements(self) -> list[Measurement]:
        return [self.ours, self.floor]

    def cells(self) -> Cells:
        return {
            "Work": self.work,
            "Data": self.ours.job.dataset.name,
            "liushui": timing(self.ours),
            "Floor": timing(self.floor),
            "Distance": f"{self.ours.seconds / self.floor.seconds:.1f}×",
        }
