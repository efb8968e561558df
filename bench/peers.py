"""The peers, each installed from PyPI into an environment of its own on first use."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.errors import BenchError
from bench.workspace import WORKSPACE, progress


@dataclass(frozen=True)
class Peer:
    name: str
    requirements: tuple[str, ...]

    def python(self) -> Path:
        """Returns the environment's interpreter, installing first if the pins have changed."""
        environment = WORKSPACE / "envs" / self.name.lower()
        python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        receipt = environment / "installed.txt"
        pins = "\n".join(self.requirements)
        if not (receipt.exists() and python.exists() and receipt.read_text() == pins):
            progress(f"installing {self.name} into {environment}")
            self._install(environment, python)
            receipt.write_text(pins)
        return python

    def _install(self, environment: Path, python: Path) -> None:
        try:
            subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
            subprocess.run(
                [python, "-m", "pip", "install", "--quiet", *self.requirements],
                stdout=sys.stderr,
                check=True,
            )
        except subprocess.CalledProcessError as error:
            raise BenchError(f"could not install {' '.join(self.requirements)}") from error


# QKA 2.0.0, of July 2026, imports requests without declaring it.
QKA = Peer("QKA", ("qka==2.0.0", "requests", "pandas==3.1.*", "dask==2026.11.*"))
POLARS = Peer("Polars", ("polars==1.44.2",))
# vectorbt 0.28 fails to import beside Plotly 7.
VECTORBT = Peer("vectorbt", ("vectorbt==0.28.5", "plotly<6", "numba==0.68.*", "pyarrow"))
# It compiles its factors with the system's g++.
KUNQUANT = Peer("KunQuant", ("KunQuant==0.1.12", "pandas", "pyarrow"))
