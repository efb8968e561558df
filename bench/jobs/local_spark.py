"""Spark on two cores of this machine."""

import os
import sys
from typing import TYPE_CHECKING

from bench.jobs.meter import keep_to_cores

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

CORES = 2


def session() -> "SparkSession":
    """The session lasts as long as the process, so the warm-up run pays for its start."""
    from pyspark.sql import SparkSession

    keep_to_cores(CORES)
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
