"""The sweep of 1,000 pairs of windows: against vectorbt, and on two cores against one."""

from collections.abc import Callable

from bench.datasets import SMALL, Dataset
from bench.peers import VECTORBT
from bench.runner import Job, interleave
from bench.speed import Row, _require_same_work, _require_similar_count


def window_pairs(rounds: int, dataset: Dataset = SMALL) -> list[Row]:
    jobs = [
        Job("vectorbt by pair, 50 × 20", "with_vectorbt_sweep.pair_by_pair", dataset, VECTORBT),
        Job("vectorbt broadcast, 50 × 20", "with_vectorbt_sweep.broadcast", dataset, VECTORBT),
        Job("cold, two cores", "with_liushui_sweep.on_two_cores", dataset),
        Job("cold, one core", "with_liushui_sweep.on_one_core", dataset),
    ]
    by_pair, broadcast, two_cores, one_core = interleave(jobs, rounds)
    _require_same_work(broadcast, by_pair)
    _require_same_work(one_core, two_cores)
    _require_similar_count(two_cores, by_pair)
    vectorbt = min(by_pair, broadcast, key=lambda measured: measured.seconds)
    return [
        Row("6. Sweep of 1,000 pairs", two_cores, vectorbt, 20),
        Row("6. Two cores against one", two_cores, one_core, 1.7),
    ]


WORKS: dict[str, Callable[[int], list[Row]]] = {"6": window_pairs}
