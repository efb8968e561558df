"""Tells the user's modules from installed ones."""

import functools
import site
import sys
import sysconfig
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from types import ModuleType

# spark-submit puts the last one on the path.
_INSTALLATIONS = {"site-packages", "dist-packages", "pyspark.zip"}


def user_modules() -> dict[str, ModuleType]:
    """Returns the modules that were imported from Python files outside the installation."""
    names = _user_module_names(_import_state())
    return {name: sys.modules[name] for name in names if name in sys.modules}


def is_user_module(module_name: str | None) -> bool:
    """Code with no module that can be imported, as in a notebook, is the user's too."""
    if module_name == "__main__" or module_name not in sys.modules:
        return True
    return module_name in _user_module_names(_import_state())


@functools.cache
def is_user_file(file: str) -> bool:
    path = Path(file).resolve()
    return path.suffix == ".py" and not is_installed_path(str(path))


@functools.lru_cache(maxsize=4096)
def is_installed_path(file: str) -> bool:
    path = Path(file)
    return not _INSTALLATIONS.isdisjoint(path.parts) or any(map(path.is_relative_to, _libraries()))


def _import_state() -> tuple[int, str]:
    """Returns a value that changes with each import."""
    return len(sys.modules), list(sys.modules)[-1]


@functools.lru_cache(maxsize=1)
def _user_module_names(import_state: tuple[int, str]) -> frozenset[str]:
    """`import_state` is there only to outdate the cache."""
    files = {
        name: file
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and isinstance(file := vars(module).get("__file__"), str)
        and module.__name__ == name != "__main__"
    }
    # A package with compiled parts is a library, even if it is installed in editable form.
    compiled = {
        name.partition(".")[0]
        for name, file in files.items()
        if file.endswith(tuple(EXTENSION_SUFFIXES))
    }
    return frozenset(
        name
        for name, file in files.items()
        if name.partition(".")[0] not in compiled and is_user_file(file)
    )


@functools.cache
def _libraries() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
    # On Windows the list has the environment's root too, which may be the user's project.
    return [Path(folder).resolve() for folder in folders if folder != sys.prefix]
