"""The `liushui` command. Commands import what they need themselves, to keep `--help` quick."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Annotated, Any

import typer

import liushui as ls

_INTERRUPTED = 130  # what shells report for Ctrl-C

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def main() -> None:
    # A console that cannot show a Chinese name should not end a finished backtest.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="liushui")


def _print_version(requested: bool) -> None:
    if requested:
        print(f"liushui {ls.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Backtest Chinese A-share strategies under the exchanges' real rules."""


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
    with _failures_reported():
        from liushui._demo import run_demo

        run_demo(datadir, seed)


# Options after the file are the script's own, even --help.
@app.command(context_settings={"allow_interspersed_args": False})
def run(
    file: Annotated[Path, typer.Argument(metavar="FILE.py", help="The script to run.")],
    args: Annotated[list[str] | None, typer.Argument(help="Passed on to the script.")] = None,
) -> None:
    """Run a script, then run and summarise each Backtest that it leaves in a global variable."""
    with _failures_reported():
        _finish_backtests(_run_as_main(file, args or []))


@contextmanager
def _failures_reported() -> Iterator[None]:
    """Catch everything here, because Typer would turn a script's EOFError into "Aborted"."""
    try:
        yield
    except KeyboardInterrupt:
        print("liushui: interrupted", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
    except ls.Error as error:
        print("liushui: error:", _one_line(error), file=sys.stderr)
        raise typer.Exit(1) from None
    except Exception as error:
        users_frames = _without_own_frames(error.__traceback__)
        sys.excepthook(type(error), error.with_traceback(users_frames), users_frames)
        raise typer.Exit(1) from None


def _one_line(error: Exception) -> str:
    notes = [f"({note})" for note in getattr(error, "__notes__", [])]
    return " ".join(" ".join([str(error), *notes]).splitlines())


def _without_own_frames(frames: TracebackType | None) -> TracebackType | None:
    while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "contextlib"):
        frames = frames.tb_next
    return frames


def _run_as_main(file: Path, args: list[str]) -> dict[str, Any]:
    """Run the file as Python would, and return its globals."""
    path = str(file.absolute())
    # Given bytes, compile() honours a BOM, a coding line and any line ending.
    code = compile(_read_script(file), path, "exec", dont_inherit=True)
    # Not runpy: it takes __main__ away again, and the script's backtests may have yet to run.
    script = ModuleType("__main__")
    script.__file__ = path
    sys.modules["__main__"] = script
    sys.argv = [str(file), *args]
    sys.path.insert(0, str(file.resolve().parent))
    try:
        exec(code, vars(script))
    except SystemExit as stop:
        if stop.code not in (None, 0):
            raise
    return vars(script)


def _read_script(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise ls.Error(f"cannot read the script {file}: {error.strerror}") from error


def _finish_backtests(script_globals: dict[str, Any]) -> None:
    # Listed first, because a running strategy may assign globals.
    backtests = [value for value in script_globals.values() if isinstance(value, ls.Backtest)]
    for bt in backtests:
        if not bt._has_run:
            bt.run()
        if not bt._summarised:
            bt.summary()
