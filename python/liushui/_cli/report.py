"""`liushui report`, and the options of every command that writes a report."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import liushui as ls
from liushui._cli.failures import failures_reported
from liushui._cli.shared import option

app = typer.Typer()


class Language(StrEnum):
    zh = "zh"
    en = "en"


LanguageOption = Annotated[
    Language | None, typer.Option(help="The report's language. By default, the system's.")
]
OutputOption = Annotated[
    str | None,  # a Path would lose the slash that marks a new folder
    typer.Option(
        "--output", "-o", metavar="HTML", help="The report's file or folder. By default, reports/."
    ),
]


@app.command()
def report(
    run: Annotated[
        Path,
        typer.Argument(metavar="RUN", help="A folder written by bt.save or liushui run --save."),
    ],
    output: OutputOption = None,
    title: Annotated[str | None, option("TEXT", "By default, the strategy's name.")] = None,
    language: LanguageOption = None,
) -> None:
    """Write a saved run's HTML report, and print its path. The run's data is not needed.

    Example: liushui report runs/momentum -o momentum.html --language zh
    """
    with failures_reported():
        if run.is_file() and run.suffix.lower() in (".py", ".toml"):
            raise ls.Error(f"{run} is not a saved run. Try: liushui run --report out.html {run}")
        print(ls.load(run).report(title, output, language=language and language.value))
