"""Spark on two cores of this machine."""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

CORES = 2


def session() -> "SparkSession":
    """It lasts as long as the process, so a rehearsal warms it."""
    from pyspark.sql import SparkSession

    keep_to_the_cores()
    os.environ.update(
        PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost"
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.local.dir": os.path.abspath("spark"),
    }
    return SparkSession.builder.master(f"local[{CORES}]").config(map=settings).getOrCreate()


def keep_to_the_cores() -> None:
    """Threads and child processes, the JVM too, inherit it."""
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < CORES:
        raise SystemExit(f"this needs {CORES} cores, but may use only {len(allowed)}")
    os.sched_setaffinity(0, allowed[:CORES])
