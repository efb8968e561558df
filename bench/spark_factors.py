"""A factor build on Spark, against Spark SQL's window functions and against one process."""

from bench import rows
from bench.datasets import MARKET
from bench.fairness import require_same_work
from bench.runner import SLOW_ROUNDS, Job, interleave
from bench.speed import Row

WORK = "Work 3's score to Parquet, on Spark"
JOBS = [
    Job("Spark SQL", "with_spark_factors.in_sql", MARKET, most_rounds=SLOW_ROUNDS),
    Job("local[2]", "with_spark_factors.on_spark", MARKET),
    Job("without Spark", "with_spark_factors.alone", MARKET),
]


def factor_build(rounds: int) -> list[rows.Row]:
    in_sql, on_spark, alone = interleave(JOBS, rounds)
    require_same_work(on_spark, in_sql)
    require_same_work(alone, in_sql)
    return [Row(WORK, on_spark, in_sql, 3), Row(WORK, on_spark, alone, None)]


WORKS: dict[str, rows.Part] = {"spark-factors": factor_build}
