"""Tells which libraries may read a file without Python's seeing it, as compiled code can."""

import sys
from collections.abc import Iterable

from liushui._sweep.shipping.code_imports import is_installed

# These open files through Python or not at all, and keep nothing of them.
_TRANSPARENT = sys.stdlib_module_names | {
    *("liushui", "numpy", "pandas", "scipy", "sklearn", "statsmodels", "numba", "bottleneck"),
    *("ta", "talib", "joblib", "cloudpickle", "dateutil", "pytz", "yaml", "openpyxl"),
    *("matplotlib", "rich", "tqdm", "typing_extensions"),
}


def is_transparent(module: str) -> bool:
    return module.partition(".")[0] in _TRANSPARENT


def opaque_among(modules: Iterable[str]) -> set[str]:
    """Returns the installed packages among `modules` that may read files unseen."""
    packages = {module.partition(".")[0] for module in modules}
    return {name for name in packages if not is_transparent(name) and is_installed(name)}
