"""The factor libraries: Alpha101 against KunQuant, and Alpha158 in bounded memory."""

from bench import floors, memory, rows, speed
from bench.datasets import FACTOR_PANEL, MARKET
from bench.errors import BenchError
from bench.peers import KUNQUANT
from bench.runner import Job, interleave


def alpha101(rounds: int) -> list[rows.Row]:
    jobs = [
        Job("KunQuant in memory, compiled", "with_kunquant.alpha101", FACTOR_PANEL, KUNQUANT),
        Job("cold", "with_liushui_factors.alpha101", FACTOR_PANEL),
        Job("warm", "with_liushui_factors.alpha101", FACTOR_PANEL, warm=True),
        Job("writing as many numbers", "bare_native.filled_factors", FACTOR_PANEL),
    ]
    kunquant, _, warm, writing = interleave(jobs, rounds)
    # The two read the paper differently in places, so only the amounts can be compared.
    ours, theirs = warm.samples[0], kunquant.samples[0]
    if ours.count != theirs.count:
        raise BenchError(f"liushui computed {ours.work}, but KunQuant {theirs.work}")
    return [
        speed.Row("5. Alpha101", warm, kunquant, 1.5, aim=4),
        floors.Row("5. Alpha101", warm, writing),
    ]


def alpha158(rounds: int) -> list[memory.Row]:
    # A run writes about 13 GB.
    function = "with_liushui_factors.alpha158_to_parquet"
    job = Job("cold, one run", function, MARKET, memory_limit="512MB", most_rounds=1)
    (cold,) = interleave([job], rounds)
    # The same quarter above the limit as the other rows have. It includes the Parquet writer.
    return [memory.Row("Alpha158 to Parquet", cold, 640)]


WORKS: dict[str, rows.Part] = {"5": alpha101}
CHECKS: dict[str, rows.Part] = {"memory-factors": alpha158}
