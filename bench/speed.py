"""The speed works: who runs against whom, and the ratio that liushui must reach."""

from collections.abc import Callable
from dataclasses import dataclass

from bench.datasets import MARKET, RAW_MARKET, SMALL, Dataset
from bench.errors import BenchError
from bench.peers import POLARS, QKA, VECTORBT
from bench.runner import Job, Measurement, interleave

QKA_ROUNDS = 3
# liushui counts money in millionths of a yuan and QKA in floats; that adds up over the fills.
CASH_TOLERANCE = 0.05


@dataclass(frozen=True)
class Row:
    work: str
    ours: Measurement
    theirs: Measurement
    must_reach: float

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def met(self) -> bool:
        return self.ratio >= self.must_reach


def idle_callback(rounds: int) -> list[Row]:
    jobs = [
        Job("QKA", "with_qka.idle", SMALL, QKA, most_rounds=QKA_ROUNDS),
        Job("cold", "with_liushui_qka.idle", SMALL),
    ]
    qka, cold = interleave(jobs, rounds)
    _require_same_work(cold, qka)
    return [Row("1. `on_bar` calling `get`", cold, qka, 60)]


def scripted_cross(rounds: int) -> list[Row]:
    jobs = [
        Job("QKA", "with_qka.cross", SMALL, QKA, most_rounds=QKA_ROUNDS),
        Job("cold", "with_liushui_qka.cross", SMALL),
        Job("cold", "with_liushui_qka.cross_with_values", SMALL),
    ]
    qka, unchanged, rewritten = interleave(jobs, rounds)
    _require_same_work(unchanged, qka)
    _require_same_work(rewritten, qka)
    return [
        Row("2. QKA script, unchanged", unchanged, qka, 12),
        Row("2. Rewritten with `values`", rewritten, qka, 100),
    ]


def rotation(rounds: int) -> list[Row]:
    return [row for dataset in (MARKET, RAW_MARKET) for row in _rotation_on(dataset, rounds)]


def signals(rounds: int) -> list[Row]:
    return [_signals_on(dataset, rounds) for dataset in (MARKET, RAW_MARKET)]


def _rotation_on(dataset: Dataset, rounds: int) -> list[Row]:
    jobs = [
        Job("Polars from files", "with_polars.from_files", dataset, POLARS),
        Job("Polars in memory", "with_polars.in_memory", dataset, POLARS),
        Job("cold", "with_liushui.rotation", dataset),
        Job("warm", "with_liushui.rotation", dataset, warm=True),
    ]
    from_files, in_memory, cold, warm = interleave(jobs, rounds)
    _require_same_work(in_memory, from_files)
    _require_same_work(warm, cold)
    return [Row("3. `Rotation`", cold, from_files, 2), Row("3. `Rotation`", warm, in_memory, 5)]


def _signals_on(dataset: Dataset, rounds: int) -> Row:
    jobs = [
        Job("vectorbt in memory", "with_vectorbt.signals", dataset, VECTORBT),
        Job("cold", "with_liushui.signals", dataset),
        Job("warm", "with_liushui.signals", dataset, warm=True),
    ]
    vectorbt, cold, warm = interleave(jobs, rounds)
    _require_same_work(warm, cold)
    _require_similar_count(warm, vectorbt)
    return Row("4. `Signals`", warm, vectorbt, 8)


def _require_same_work(measured: Measurement, reference: Measurement) -> None:
    expected = reference.samples[0]
    for sample in measured.samples:
        if sample.count != expected.count or not abs(sample.cash - expected.cash) <= CASH_TOLERANCE:
            raise BenchError(
                f"{measured.job.function} ({measured.job.label}) gave {sample.work} and cash "
                f"{sample.cash:.4f}, but {reference.job.label} gave {expected.work} and cash "
                f"{expected.cash:.4f}"
            )


def _require_similar_count(measured: Measurement, reference: Measurement) -> None:
    """Market rules refuse some trades that a peer without them makes, but only a few."""
    ours, theirs = measured.samples[0], reference.samples[0]
    if abs(ours.count - theirs.count) > 0.1 * theirs.count:
        raise BenchError(f"liushui made {ours.work}, but {reference.job.label} made {theirs.work}")


WORKS: dict[str, Callable[[int], list[Row]]] = {
    "1": idle_callback,
    "2": scripted_cross,
    "3": rotation,
    "4": signals,
}
