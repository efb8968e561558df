"""`liushui explain`: shows the plan of expressions or of a run."""

import os
from pathlib import Path
from typing import Annotated

import typer

import liushui as ls
from liushui._cli.failures import failures_reported, refuse_unknown_options
from liushui._cli.run_file import is_run_file, read_run_file
from liushui._cli.script import backtests_in, run_as_main
from liushui._cli.shared import Accept, accepted_by_new_data, option

app = typer.Typer()


# Otherwise an expression such as "-returns" would be refused as an unknown option.
@app.command(context_settings={"ignore_unknown_options": True})
def explain(
    what: Annotated[
        list[str],
        typer.Argument(
            metavar="WHAT...", help="Expressions, a run's .toml or .py file, or a saved run."
        ),
    ],
    datadir: Annotated[Path, option("DIR", "The stored bars, for expressions.")] = Path("datadir"),
    source: Annotated[str | None, option("NAME", "Whose bars.")] = None,
    period: Annotated[str, option("P", "The length of a bar.")] = "1d",
    adjust: Annotated[str | None, option("A", "bfq, qfq or hfq.")] = None,
    memory_limit: Annotated[str, option("SIZE", "Such as 1GB.")] = "256MB",
    accept: Accept = None,
) -> None:
    """Show a plan's stages, columns, warm-up, cached tiles and memory; for a run, also its times.

    Example:

    liushui explain "rank(ts_std(returns, 20))"
    """
    refuse_unknown_options(what)
    with failures_reported(), accepted_by_new_data(accept):
        plans = _plans_of_file(Path(what[0])) if len(what) == 1 else None
        if plans is None:
            data = ls.Data(None, period, adjust, source, datadir=datadir)
            plans = [data.explain(what, memory_limit=memory_limit)]
        print("\n".join(plans), end="")


def _plans_of_file(path: Path) -> list[str] | None:
    """The plans of a run file, a script or a saved run, or None if `path` is none of these."""
    from liushui._base.explain import explain_run

    if is_run_file(path):
        run_file = read_run_file(path)
        options = {k: v for k, v in run_file.options.items() if k not in ("cash", "benchmark")}
        return [run_file.backtest().explain(**options)]
    if path.suffix.lower() == ".py":
        return [bt.explain() for bt in backtests_in(path, run_as_main(path, [])).values()]
    is_saved = os.path.isfile(path / "manifest.json")  # Path.is_file raises on a long expression
    return [explain_run(ls.load(path).stats)] if is_saved else None
