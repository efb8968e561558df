"""Finds what code reads and imports, without running it."""

import dis
import functools
import importlib.util
import re
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, FunctionType

from liushui._sweep.shipping.user_code import is_user_file

_READS_NAMES_IN_TEXT = {"globals", "eval", "exec", "query"}


@functools.lru_cache(maxsize=4096)
def names_used(code: CodeType) -> tuple[list[str], list[str]]:
    """Returns the globals that `code` reads, and the modules it imports, with any leading dots."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    imported = {
        "." * steps[place - 2].argval + step.argval
        for place, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    }
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_used, inner_imported = names_used(constant)
            used.update(inner_used)
            imported.update(inner_imported)
        elif isinstance(constant, str) and not _READS_NAMES_IN_TEXT.isdisjoint(code.co_names):
            used.update(re.findall(r"\w+", constant))  # as in bars.query("close > @FLOOR")
    return sorted(used - {"__name__", "__file__"}), sorted(imported)


def modules_imported_by(function: FunctionType) -> list[str]:
    package = function.__globals__.get("__package__") or ""
    return [package if name.startswith(".") else name for name in names_used(function.__code__)[1]]


def user_files_reached(modules: Iterable[str]) -> dict[str, Path]:
    """Finds the user's files in these modules and all that they import, by path from `sys.path`.

    Packages are taken whole, since it is not known which of their parts will be imported.
    """
    pending, seen = list(modules), {""}
    found: dict[str, Path] = {}
    while pending:
        top = pending.pop().partition(".")[0]
        if top not in seen:
            seen.add(top)
            files = _user_files(top)
            found |= files
            pending += modules_imported_in(files.values())
    return found


def modules_imported_in(files: Iterable[Path]) -> list[str]:
    return [name for file in files for name in _imports_in(file.read_bytes())]


@functools.lru_cache(maxsize=1024)
def is_installed(package: str) -> bool:
    try:
        return (
            package != "__main__"
            and bool(importlib.util.find_spec(package))
            and not _user_files(package)
        )
    except (ImportError, ValueError):
        return False


def _user_files(name: str) -> dict[str, Path]:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return {}
    if spec is None or spec.name == "liushui" or (spec.origin and not is_user_file(spec.origin)):
        return {}
    files = {
        f"{name}/{file.relative_to(folder).as_posix()}": file
        for folder in spec.submodule_search_locations or ()
        for file in sorted(Path(folder).rglob("*.py"))
    }
    files = files or {f"{name}.py": Path(file) for file in [spec.origin] if file}
    return {
        place: file for place, file in files.items() if is_user_file(str(file)) and file.is_file()
    }


@functools.lru_cache(maxsize=1024)
def _imports_in(source: bytes) -> list[str]:
    try:
        return names_used(compile(source, "<module>", "exec"))[1]
    except (SyntaxError, ValueError):
        return []
