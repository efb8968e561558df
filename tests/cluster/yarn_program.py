"""What the YARN tests give to spark-submit. Its arguments: a datadir and an output folder."""

import json
import os
import subprocess
import sys

import liushui as ls
import liushui.spark
from sweep_samples import Cross, cross

GRID = {"fast": [2, 3, 4], "slow": [6, 9], "native": [True, False]}
FACTORS = {
    "trend": "close / ts_mean(close, 10) - 1",
    "score": "ts_mean(rank(ts_corr(close, volume, 5)), 3)",
}


class FirstThree(Cross):
    def on_bar(self, date):
        rising = self.symbols[self.values("fast") > self.values("slow")]
        self.target(dict.fromkeys(rising[:3], 0.3))


def either(fast, slow, native):
    return cross(fast, slow) if native else FirstThree(fast, slow)


def whereabouts(_=None):
    from liushui._base.native import core

    others = [part for part in sys.path if "/environment/" not in part]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(others)}
    command = [sys.executable, "-c", "import liushui"]
    attempt = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    return {
        "container": os.environ.get("CONTAINER_ID"),
        "extension": core.__file__,
        "without_archive": attempt.stderr,
    }


def main(datadir, out):
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.getOrCreate()
    data = ls.Data(datadir=datadir)

    swept = ls.sweep(data, either, GRID, executor=spark, out=f"{out}/sweep")

    liushui.spark.write(liushui.spark.compute(spark, data, FACTORS), f"{out}/factors")
    scores = ls.Table(f"{out}/factors", fill="none", column="score")
    scored = ls.Data(datadir=datadir, tables={"stored": scores})
    bt = ls.Backtest(scored, ls.Rotation("stored", 5)).run()

    # A barrier runs both tasks at once, and so one on each executor.
    both = spark.sparkContext.range(2, numSlices=2).barrier()
    findings = {
        "digests": list(swept.table.digest),
        "errors": list(swept.table.error),
        "backtest": bt.digest,
        "driver": whereabouts(),
        "executors": both.mapPartitions(lambda _: [whereabouts()]).collect(),
    }
    spark.sparkContext.parallelize([json.dumps(findings)], 1).saveAsTextFile(f"{out}/findings")
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
