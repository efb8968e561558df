"""Work 7: an average cross in Python over the whole market, against AKQuant and Hikyuu."""

from dataclasses import dataclass, replace

from bench import floors, rows, scaling, speed
from bench.datasets import MARKET, part_of_market
from bench.fairness import require_same_work, require_similar_count
from bench.jobs.protocol import Request
from bench.peers import AKQUANT, HIKYUU
from bench.runner import MEGABYTE, SLOW_ROUNDS, Job, Measurement, interleave

LOOP, ARRAYS = "7. Python loop over every symbol", "7. Python with NumPy masks"
# AKQuant's time for a bar grows with the symbols held, so the whole market is out of reach.
FEW, MORE = part_of_market(10), part_of_market(80)


@dataclass(frozen=True)
class SizeRow:
    """Neither side's memory is scaled, even where the peer ran only a part of the market."""

    ours: Measurement
    theirs: Measurement

    table = "Memory beside the peers"

    @property
    def met(self) -> bool:
        ours, theirs = self.measurements
        return ours.growth_mb < theirs.growth_mb and _peak_mb(ours) < _peak_mb(theirs)

    @property
    def measurements(self) -> list[Measurement]:
        return [self.ours, self.theirs]

    def cells(self) -> rows.Cells:
        ours, theirs = self.measurements
        return {
            "Work": f"{LOOP}, {ours.job.dataset.name}",
            "Peer": f"{theirs.job.label}, {theirs.job.dataset.name}",
            "Resident growth": _against(ours.growth_mb, theirs.growth_mb),
            "Peak, with imports": _against(_peak_mb(ours), _peak_mb(theirs)),
            "Result": rows.verdict(self.met),
        }


def python_cross(rounds: int) -> list[rows.Row]:
    _write_hikyuu_store()
    # Rehearsing the others would hide growth of memory. AKQuant's smaller run is only timed.
    jobs = [
        Job(
            "Hikyuu", "with_hikyuu.cross", MARKET, HIKYUU, most_rounds=SLOW_ROUNDS, rehearsed=False
        ),
        Job("AKQuant", "with_akquant.cross", FEW, AKQUANT, most_rounds=SLOW_ROUNDS),
        Job("AKQuant", "with_akquant.cross", MORE, AKQUANT, most_rounds=1, rehearsed=False),
        Job("cold", "with_liushui_python.loop", FEW, most_rounds=1, rehearsed=False),
        Job("cold", "with_liushui_python.loop", MARKET, rehearsed=False),
        Job("cold", "with_liushui_python.arrays", MARKET, rehearsed=False),
        Job("the loop alone", "bare_python.loop", MARKET, most_rounds=SLOW_ROUNDS),
        Job("the masks alone", "bare_python.arrays", MARKET, most_rounds=SLOW_ROUNDS),
    ]
    hikyuu, few, more, ours_on_few, loop, arrays, bare_loop, bare_arrays = interleave(jobs, rounds)
    require_same_work(arrays, loop)
    require_similar_count(loop, hikyuu)
    require_similar_count(ours_on_few, few)
    akquant = min(map(_scaled_to_market, (few, more)), key=lambda measured: measured.seconds)
    return [
        speed.Row(LOOP, loop, akquant, 1, aim=10),
        speed.Row(LOOP, loop, hikyuu, 1, aim=10),
        speed.Row(ARRAYS, arrays, hikyuu, 1, aim=10),
        floors.Row(LOOP, loop, bare_loop),
        floors.Row(ARRAYS, arrays, bare_arrays),
        SizeRow(loop, more),
        SizeRow(loop, hikyuu),
        scaling.Row("7. AKQuant", "symbols", few, more, has_target=False),
    ]


def _write_hikyuu_store() -> None:
    if not Request(str(MARKET.prepare()), "").beside("hikyuu").exists():
        job = Job("writing Hikyuu's store", "hikyuu_store.write", MARKET, HIKYUU, rehearsed=False)
        interleave([job], 1)


def _scaled_to_market(measured: Measurement) -> Measurement:
    job = measured.job
    factor = MARKET.symbols / job.dataset.symbols
    samples = [
        replace(each, seconds=factor * each.seconds, unit=f"{each.unit} in {job.dataset.name}")
        for each in measured.samples
    ]
    label = f"{job.label}, {factor:g} × {job.dataset.symbols} symbols"
    return Measurement(replace(job, label=label), samples)


def _peak_mb(measured: Measurement) -> float:
    return max(sample.peak_resident for sample in measured.samples) / MEGABYTE


def _against(ours: float, theirs: float) -> str:
    return f"{ours:,.0f} MB against {theirs:,.0f} MB, {theirs / ours:.1f}×"


WORKS: dict[str, rows.Part] = {"7": python_cross}
