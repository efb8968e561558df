"""A factor build on Spark, against Spark SQL's window functions and against one process."""

from bench.harness.datasets import MARKET
from bench.harness.fairness import require_same_work
from bench.harness.rows import Row
from bench.harness.runner import SLOW_ROUNDS, Job, interleave
from bench.suites.speed import SpeedRow

BENCHMARK = "The rotation's score to Parquet, on Spark"
JOBS = [
    Job("Spark SQL", "liushui.spark_factors.in_sql", MARKET, most_rounds=SLOW_ROUNDS),
    Job("local[2]", "liushui.spark_factors.on_spark", MARKET),
    Job("without Spark", "liushui.spark_factors.alone", MARKET),
]


def factor_build(rounds: int) -> list[Row]:
    in_sql, on_spark, alone = interleave(JOBS, rounds)
    require_same_work(on_spark, in_sql)
    require_same_work(alone, in_sql)
    return [SpeedRow(BENCHMARK, on_spark, in_sql, 3), SpeedRow(BENCHMARK, on_spark, alone, None)]
