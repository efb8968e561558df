"""A sweep of over a minute on Spark, against the same sweep on the same cores without it."""

import math
from dataclasses import dataclass, replace

from bench.harness.datasets import SMALL
from bench.harness.fairness import require_same_work
from bench.harness.rows import Cells, timing, verdict
from bench.harness.runner import Job, Measurement, interleave

MOST_SLOWDOWN = 1.3
LEAST_SECONDS = 60
AIMED_SECONDS = 75
FIRST_PAIRS = 2000
MOST_ROUNDS = 2  # a round takes three minutes

THREADS = Job("two threads", "liushui.spark_sweep.on_threads", SMALL, warms_up=False)
SPARK = Job("local[2]", "liushui.spark_sweep.on_spark", SMALL, warms_up=False)


@dataclass(frozen=True)
class SlowdownRow:
    spark: Measurement
    threads: Measurement

    table = "A sweep on Spark"

    @property
    def slowdown(self) -> float:
        return self.spark.seconds / self.threads.seconds

    @property
    def met(self) -> bool:
        return self.slowdown <= MOST_SLOWDOWN and self.threads.seconds >= LEAST_SECONDS

    @property
    def measurements(self) -> list[Measurement]:
        return [self.spark, self.threads]

    def cells(self) -> Cells:
        return {
            "Data": self.spark.job.dataset.name,
            "Work done": self.spark.samples[0].work,
            "Spark": timing(self.spark),
            "Without": timing(self.threads),
            "Slowdown": f"{self.slowdown:.2f}×",
            "Target": f"at most {MOST_SLOWDOWN}× of {LEAST_SECONDS} s or more",
            "Result": verdict(self.met),
        }


def on_spark(rounds: int) -> list[SlowdownRow]:
    rounds = min(rounds, MOST_ROUNDS)
    threads = _first_long_run()
    jobs = [replace(SPARK, size=threads.job.size), replace(threads.job, most_rounds=rounds - 1)]
    spark, again = interleave(jobs, rounds)
    threads.samples.extend(again.samples)
    require_same_work(spark, threads)
    return [SlowdownRow(spark, threads)]


def _first_long_run() -> Measurement:
    """Sweeps more and more pairs on threads, until a sweep takes long enough on this machine."""
    pairs = FIRST_PAIRS
    while True:
        (measured,) = interleave([replace(THREADS, size=pairs)], 1)
        if measured.seconds >= LEAST_SECONDS:
            return measured
        pairs = math.ceil(pairs * AIMED_SECONDS / measured.seconds)
