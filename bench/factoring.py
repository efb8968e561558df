"""The factor libraries: Alpha101 against KunQuant, and Alpha158 in bounded memory."""

from collections.abc import Callable

from bench import memory, speed
from bench.datasets import FACTOR_PANEL, MARKET
from bench.errors import BenchError
from bench.peers import KUNQUANT
from bench.runner import Job, interleave


def alpha101(rounds: int) -> list[speed.Row]:
    jobs = [
        Job("KunQuant in memory, compiled", "with_kunquant.alpha101", FACTOR_PANEL, KUNQUANT),
        Job("cold", "with_liushui_factors.alpha101", FACTOR_PANEL),
        Job("warm", "with_liushui_factors.alpha101", FACTOR_PANEL, warm=True),
    ]
    kunquant, _, warm = interleave(jobs, rounds)
    # The two read the paper differently in places, so only the amounts can be compared.
    ours, theirs = warm.samples[0], kunquant.samples[0]
    if ours.count != theirs.count:
        raise BenchError(f"liushui computed {ours.work}, but KunQuant {theirs.work}")
    return [speed.Row("5. Alpha101", warm, kunquant, 1.5)]


def alpha158(rounds: int) -> list[memory.Row]:
    # A run writes about 13 GB.
    function = "with_liushui_factors.alpha158_to_parquet"
    job = Job("cold, one run", function, MARKET, memory_limit="512MB", most_rounds=1)
    (cold,) = interleave([job], rounds)
    # The same quarter above the limit as the other rows have. It includes the Parquet writer.
    return [memory.Row("Alpha158 to Parquet", cold, 640)]


WORKS: dict[str, Callable[[int], list[speed.Row]]] = {"5": alpha101}
CHECKS: dict[str, Callable[[int], list[memory.Row]]] = {"memory-factors": alpha158}
