"""`liushui cache`: lists, measures and clears the cache."""

import dataclasses
import datetime as dt
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from liushui._cli.failures import failures_reported
from liushui._cli.shared import option

app = typer.Typer(
    name="cache",
    help="List, measure or clear the cache.\n\nExample:\n\nliushui cache size",
    no_args_is_help=True,
)

_CacheDir = Annotated[
    Path | None, option("DIR", "By default $LIUSHUI_CACHE, else the user's cache folder.")
]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_MEGABYTE = 1 << 20


@app.command("list")
def list_cache(cache_dir: _CacheDir = None, as_json: _Json = False) -> None:
    """List what the cache holds, largest first.

    Example:

    liushui cache list --json
    """
    with failures_reported():
        from liushui._fs import cache

        contents = cache.contents(cache.open_cache(cache_dir))
        if as_json:
            print(json.dumps([dataclasses.asdict(content) for content in contents], indent=2))
            return
        width = max([len("name"), *(len(content.name) for content in contents)])
        print(f"{'name':<{width}}{'files':>8}{'MB':>11}  last used")
        for content in contents:
            used = dt.datetime.fromtimestamp(content.last_used)
            size = content.bytes / _MEGABYTE
            print(f"{content.name:<{width}}{content.files:>8}{size:>11.1f}  {used:%Y-%m-%d %H:%M}")


@app.command()
def size(cache_dir: _CacheDir = None, as_json: _Json = False) -> None:
    """Show the cache's folder, size and cap.

    Example:

    liushui cache size
    """
    with failures_reported():
        _print_size(cache_dir, as_json)


@app.command()
def clear(cache_dir: _CacheDir = None, as_json: _Json = False) -> None:
    """Delete every entry that no running action is using, and show what is left.

    Example:

    liushui cache clear
    """
    with failures_reported():
        from liushui._fs import cache

        cache.clear(cache.open_cache(cache_dir))
        if _print_size(cache_dir, as_json) > 0:
            print("The rest is in use, or could not be deleted.", file=sys.stderr)


def _print_size(cache_dir: Path | None, as_json: bool) -> int:
    """Prints the cache's size, and returns its number of files."""
    from liushui._fs import cache

    opened = cache.open_cache(cache_dir)
    contents = cache.contents(opened)
    files, used = sum(each.files for each in contents), sum(each.bytes for each in contents)
    folder, cap = str(opened.folder.parent), int(min(opened.capacity(), sys.maxsize))
    if as_json:
        print(json.dumps({"folder": folder, "files": files, "bytes": used, "cap_bytes": cap}))
    else:
        print(f"{folder}: {files} files, {used / _MEGABYTE:.1f} MB of {cap / _MEGABYTE:.0f} MB")
    return files
