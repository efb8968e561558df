"""Commands that run a backtest."""

from pathlib import Path
from typing import Annotated, Any

import typer

import liushui as ls
from liushui._cli.failures import failures_reported
from liushui._cli.script import run_as_main

app = typer.Typer()


@app.command()
def demo(
    datadir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the market here. No existing file is replaced."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Draw a different market.")
    ] = None,
) -> None:
    """Make a synthetic market and backtest a moving-average strategy on it."""
    with failures_reported():
        from liushui._demo import run_demo

        run_demo(datadir, seed)


# Options after the file are the script's own, even --help.
@app.command(context_settings={"allow_interspersed_args": False})
def run(
    file: Annotated[Path, typer.Argument(metavar="FILE.py", help="The script to run.")],
    args: Annotated[list[str] | None, typer.Argument(help="Passed on to the script.")] = None,
) -> None:
    """Run a script, then run and summarise each Backtest that it leaves in a global variable."""
    with failures_reported():
        _finish_backtests(run_as_main(file, args or []))


def _finish_backtests(script_globals: dict[str, Any]) -> None:
    # Listed first, because a running strategy may assign globals.
    backtests = [value for value in script_globals.values() if isinstance(value, ls.Backtest)]
    for bt in backtests:
        if not bt._has_run:
            bt.run()
        if not bt._summarised:
            bt.summary()
