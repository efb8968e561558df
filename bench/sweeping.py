"""The sweep of 1,000 pairs of windows: against vectorbt, and on two cores against one."""

from bench import floors, rows
from bench.datasets import SMALL, Dataset
from bench.fairness import require_same_work, require_similar_count
from bench.peers import VECTORBT
from bench.runner import SLOW_ROUNDS, Job, interleave
from bench.speed import Row

WORK = "6. Sweep of 1,000 pairs"


def window_pairs(rounds: int, dataset: Dataset = SMALL) -> list[rows.Row]:
    ways = {
        "by pair": "with_vectorbt_sweep.pair_by_pair",
        "broadcast": "with_vectorbt_sweep.broadcast",
    }
    jobs = [
        *(
            Job(f"vectorbt {way}, 50 × 20", function, dataset, VECTORBT, most_rounds=SLOW_ROUNDS)
            for way, function in ways.items()
        ),
        Job("cold, two cores", "with_liushui_sweep.on_two_cores", dataset),
        Job("cold, one core", "with_liushui_sweep.on_one_core", dataset, most_rounds=SLOW_ROUNDS),
        Job("two means for each pair", "bare_native.means_of_every_pair", dataset),
    ]
    by_pair, broadcast, two_cores, one_core, means = interleave(jobs, rounds)
    require_same_work(broadcast, by_pair)
    require_same_work(one_core, two_cores)
    require_similar_count(two_cores, by_pair)
    vectorbt = min(by_pair, broadcast, key=lambda measured: measured.seconds)
    return [
        Row(WORK, two_cores, vectorbt, 20, aim=50),
        Row("6. Two cores against one", two_cores, one_core, 1.7),
        floors.Row(WORK, two_cores, means),
    ]


WORKS: dict[str, rows.Part] = {"6": window_pairs}
