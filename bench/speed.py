"""The speed works: who runs against whom, and the ratio that liushui must reach."""

from dataclasses import dataclass

from bench import floors, rows
from bench.datasets import MARKET, RAW_MARKET, SMALL, Dataset
from bench.fairness import require_same_work, require_similar_count
from bench.peers import POLARS, QKA, VECTORBT
from bench.runner import SLOW_ROUNDS, Job, Measurement, interleave

IDLE, UNCHANGED = "1. `on_bar` calling `get`", "2. QKA script, unchanged"
REWRITTEN, ROTATION, SIGNALS = "2. Rewritten with `values`", "3. `Rotation`", "4. `Signals`"


@dataclass(frozen=True)
class Row:
    work: str
    ours: Measurement
    theirs: Measurement
    must_reach: float | None
    aim: float | None = None

    table = "Speed"

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def met(self) -> bool:
        return self.must_reach is None or self.ratio >= self.must_reach

    @property
    def measurements(self) -> list[Measurement]:
        return [self.ours, self.theirs]

    def cells(self) -> rows.Cells:
        work_done = dict.fromkeys(side.samples[0].work for side in self.measurements)
        return {
            "Work": self.work,
            "Data": self.ours.job.dataset.name,
            "liushui": rows.timing(self.ours),
            "Peer": rows.timing(self.theirs),
            "Work done": "; peer ".join(work_done),
            "Ratio": f"{self.ratio:.{1 if self.ratio >= 1 else 2}f}×",
            "Must reach": f"{self.must_reach:g}×" if self.must_reach else "",
            "Aim": f"{self.aim:g}×" if self.aim else "",
            "Result": rows.verdict(self.met) if self.must_reach else "",
        }


def idle_callback(rounds: int) -> list[Row]:
    jobs = [
        Job("QKA", "with_qka.idle", SMALL, QKA, most_rounds=SLOW_ROUNDS),
        Job("cold", "with_liushui_qka.idle", SMALL),
    ]
    qka, cold = interleave(jobs, rounds)
    require_same_work(cold, qka)
    return [Row(IDLE, cold, qka, 60, aim=150)]


def scripted_cross(rounds: int) -> list[Row]:
    jobs = [
        Job("QKA", "with_qka.cross", SMALL, QKA, most_rounds=SLOW_ROUNDS),
        Job("cold", "with_liushui_qka.cross", SMALL),
        Job("cold", "with_liushui_qka.cross_with_values", SMALL),
    ]
    qka, unchanged, rewritten = interleave(jobs, rounds)
    require_same_work(unchanged, qka)
    require_same_work(rewritten, qka)
    return [
        Row(UNCHANGED, unchanged, qka, 12, aim=19),
        Row(REWRITTEN, rewritten, qka, 100, aim=300),
    ]


def script_floors(rounds: int) -> list[floors.Row]:
    """Those of works 1 and 2, apart from QKA, which takes minutes."""
    pairs = {
        IDLE: ("idle", "series", "a Series for each bar"),
        UNCHANGED: ("cross", "lookups", "pandas' look-ups by label"),
        REWRITTEN: ("cross_with_values", "arrays", "the masks alone"),
    }
    jobs = []
    for ours, bare, label in pairs.values():
        jobs.append(Job("cold", f"with_liushui_qka.{ours}", SMALL))
        jobs.append(Job(label, f"bare_python.{bare}", SMALL))
    *measured, decoding = interleave([*jobs, _decoding(SMALL)], min(rounds, SLOW_ROUNDS))
    in_python = map(floors.Row, pairs, measured[::2], measured[1::2])
    return [floors.Row(IDLE, measured[0], decoding), *in_python]


def rotation(rounds: int) -> list[rows.Row]:
    return [row for dataset in (MARKET, RAW_MARKET) for row in _rotation_on(dataset, rounds)]


def signals(rounds: int) -> list[rows.Row]:
    return [row for dataset in (MARKET, RAW_MARKET) for row in _signals_on(dataset, rounds)]


def _decoding(dataset: Dataset) -> Job:
    return Job("Arrow decoding", "bare_native.decode", dataset)


def _rotation_on(dataset: Dataset, rounds: int) -> list[rows.Row]:
    jobs = [
        Job("Polars from files", "with_polars.from_files", dataset, POLARS),
        Job("Polars in memory", "with_polars.in_memory", dataset, POLARS),
        Job("Polars in memory, without `over`", "with_polars.without_groups", dataset, POLARS),
        Job("cold", "with_liushui.rotation", dataset),
        Job("warm", "with_liushui.rotation", dataset, warm=True),
        _decoding(dataset),
        Job("two means, daily top 50", "bare_native.daily_top", dataset),
    ]
    from_files, in_memory, tuned, cold, warm, decoding, streaming = interleave(jobs, rounds)
    require_same_work(in_memory, from_files)
    require_same_work(tuned, from_files)
    require_same_work(warm, cold)
    return [
        Row(ROTATION, cold, from_files, 2, aim=3),
        Row(ROTATION, warm, in_memory, 5, aim=12),
        Row(ROTATION, warm, tuned, None),
        floors.Row(ROTATION, cold, decoding),
        floors.Row(ROTATION, warm, streaming),
    ]


def _signals_on(dataset: Dataset, rounds: int) -> list[rows.Row]:
    peer = "vectorbt in memory"
    jobs = [
        Job(peer, "with_vectorbt.signals", dataset, VECTORBT, most_rounds=SLOW_ROUNDS),
        Job("cold", "with_liushui.signals", dataset, most_rounds=SLOW_ROUNDS),
        Job("warm", "with_liushui.signals", dataset, warm=True),
        Job("two means", "bare_native.two_means", dataset, warm=True),  # leaves the cache
    ]
    vectorbt, cold, warm, streaming = interleave(jobs, rounds)
    require_same_work(warm, cold)
    require_similar_count(warm, vectorbt)
    return [Row(SIGNALS, warm, vectorbt, 8, aim=20), floors.Row(SIGNALS, warm, streaming)]


WORKS: dict[str, rows.Part] = {
    "1": idle_callback,
    "2": scripted_cross,
    "script-floors": script_floors,
    "3": rotation,
    "4": signals,
}
