"""Prints what building and running the package need, from pyproject.toml."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
    print(*project["build-system"]["requires"], *project["project"]["dependencies"], sep="\n")
