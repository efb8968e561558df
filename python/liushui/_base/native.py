"""Loads the engine, which shares Arrow's libraries with pyarrow."""

import pyarrow

from liushui._base.errors import Error


def _require_pyarrow(version: str) -> None:
    series = ".".join(version.split(".")[:2])
    if not pyarrow.__version__.startswith(series + "."):
        raise Error(
            f"liushui was built for pyarrow {series}, but pyarrow {pyarrow.__version__} is "
            f"installed. Run: pip install 'pyarrow=={series}.*'"
        )


try:
    import liushui._core as core
except ImportError:
    # The engine does not load without its Arrow, so only the package's pin can say which that is.
    from importlib.metadata import requires

    for requirement in requires("liushui") or ():
        if requirement.startswith("pyarrow=="):
            _require_pyarrow(requirement.removeprefix("pyarrow=="))
    raise
_require_pyarrow(core.arrow_version())

__all__ = ["core"]
