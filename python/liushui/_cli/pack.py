"""`liushui pack`: packs the environment for Spark's executors."""

import platform
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from liushui._cli.failures import failures_reported
from liushui._cli.shared import option

app = typer.Typer()


@app.command("pack")
def pack_environment(
    path: Annotated[Path, typer.Argument(metavar="ARCHIVE", help="The .tar.gz to write.")],
    include: Annotated[
        list[str] | None, option("PACKAGE", "Another installed package that tasks import.")
    ] = None,
) -> None:
    """Pack liushui and what it needs for Spark's executors, and print spark-submit's options.

    Example:

    liushui pack environment.tar.gz --include scikit-learn
    """
    with failures_reported():
        from liushui.spark._pack import PYTHON, pack

        archive = pack(path, include=include or [])
        print(
            f"Packed {archive.stat().st_size / (1 << 20):.0f} MB. Each node needs {PYTHON} "
            f"on {platform.system()} {platform.machine()}, with C and C++ libraries no older than "
            "this machine's.\nGive spark-submit these options, and in client mode also "
            f"--conf spark.pyspark.driver.python={shlex.quote(sys.executable)}",
            file=sys.stderr,
        )
        python = "spark.pyspark.python=./environment/bin/python"
        print(f"--archives {archive.as_uri()}#environment --conf {python}")
