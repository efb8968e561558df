"""Commands that look inside the engine."""

import dataclasses
import datetime as dt
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import liushui as ls
from liushui._cli.accept import Accept, accepted_by_new_data
from liushui._cli.failures import failures_reported, refuse_unknown_options
from liushui._cli.run_file import is_run_file, read_run_file
from liushui._cli.script import backtests_in, run_as_main

app = typer.Typer()
cache_app = typer.Typer(no_args_is_help=True)
app.add_typer(
    cache_app,
    name="cache",
    help="List, measure or clear the cache.\n\nExample:\n\nliushui cache size",
)

_CacheDir = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="By default $LIUSHUI_CACHE, else the user's cache folder."),
]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_MEGABYTE = 1 << 20


# An expression such as "-returns" starts as an option does.
@app.command(context_settings={"ignore_unknown_options": True})
def explain(
    what: Annotated[
        list[str],
        typer.Argument(
            metavar="WHAT...", help="Expressions, a run's .toml or .py file, or a saved run."
        ),
    ],
    datadir: Annotated[
        Path, typer.Option(metavar="DIR", help="The stored bars, for expressions.")
    ] = Path("datadir"),
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Whose bars.")] = None,
    period: Annotated[str, typer.Option(metavar="P", help="The length of a bar.")] = "1d",
    adjust: Annotated[str | None, typer.Option(metavar="A", help="bfq, qfq or hfq.")] = None,
    memory_limit: Annotated[str, typer.Option(metavar="SIZE", help="Such as 1GB.")] = "256MB",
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
    from liushui._base.explain import explain_run

    if is_run_file(path):
        run_file = read_run_file(path)
        options = {k: v for k, v in run_file.options.items() if k not in ("cash", "benchmark")}
        return [run_file.backtest().explain(**options)]
    if path.suffix.lower() == ".py":
        return [bt.explain() for bt in backtests_in(path, run_as_main(path, [])).values()]
    try:
        is_saved = (path / "manifest.json").is_file()
    except OSError:
        is_saved = False  # a long expression is no file name
    return [explain_run(ls.load(path).stats)] if is_saved else None


@cache_app.command("list")
def list_cache(cache_dir: _CacheDir = None, as_json: _Json = False) -> None:
    """List what the cache holds, largest first.

    Example:

    liushui cache list --json
    """
    with failures_reported():
        from liushui._fs import cache as _cache

        contents = _cache.contents(_cache.open_cache(cache_dir))
        if as_json:
            print(json.dumps([dataclasses.asdict(content) for content in contents], indent=2))
            return
        width = max([len("name"), *(len(content.name) for content in contents)])
        print(f"{'name':<{width}}{'files':>8}{'MB':>11}  last used")
        for content in contents:
            used = dt.datetime.fromtimestamp(content.last_used)
            size = content.bytes / _MEGABYTE
            print(f"{content.name:<{width}}{content.files:>8}{size:>11.1f}  {used:%Y-%m-%d %H:%M}")


@cache_app.command()
def size(cache_dir: _CacheDir = None, as_json: _Json = False) -> None:
    """Show the cache's folder, size and cap.

    Example:

    liushui cache size
    """
    with failures_reported():
        _print_size(cache_dir, as_json)


@cache_app.command()
def clear(cache_dir: _CacheDir = None, as_json: _Json = False) -> None:
    """Delete every entry that no running action is using, and show what is left.

    Example:

    liushui cache clear
    """
    with failures_reported():
        from liushui._fs import cache as _cache

        _cache.clear(_cache.open_cache(cache_dir))
        if _print_size(cache_dir, as_json) > 0:
            print("The rest is in use, or could not be deleted.", file=sys.stderr)


def _print_size(cache_dir: Path | None, as_json: bool) -> int:
    from liushui._fs import cache as _cache

    cache = _cache.open_cache(cache_dir)
    contents = _cache.contents(cache)
    files, used = sum(each.files for each in contents), sum(each.bytes for each in contents)
    folder, cap = str(cache.folder.parent), int(min(cache.capacity(), sys.maxsize))
    if as_json:
        print(json.dumps({"folder": folder, "files": files, "bytes": used, "cap_bytes": cap}))
    else:
        print(f"{folder}: {files} files, {used / _MEGABYTE:.1f} MB of {cap / _MEGABYTE:.0f} MB")
    return files
