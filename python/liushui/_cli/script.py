"""Runs a user's script."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import liushui as ls


def run_as_main(file: Path, args: list[str]) -> dict[str, Any]:
    """Run the file as Python would, and return its globals."""
    path = str(file.absolute())
    # Given bytes, compile() honours a BOM, a coding line and any line ending.
    code = compile(read_script(file), path, "exec", dont_inherit=True)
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


def backtests_in(
    file: Path, variables: dict[str, Any], *, may_be_none: bool = False
) -> "dict[str, ls.Backtest]":
    """The backtests that the script left in its globals, by name."""
    found = {name: value for name, value in variables.items() if isinstance(value, ls.Backtest)}
    if not found and not may_be_none:
        raise ls.Error(
            f"{file} leaves no Backtest in a global variable. Add bt = ls.Backtest(...)."
        )
    return found


def read_script(file: Path) -> bytes:
    if file.suffix.lower() not in ("", ".py", ".pyw"):
        raise ls.Error(f"{file} is not a script or a run file, whose names end in .py or .toml.")
    try:
        return file.read_bytes()
    except OSError as error:
        raise ls.Error(f"cannot read the script {file}: {error.strerror}") from error
