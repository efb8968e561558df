"""Loads the engine, which shares Arrow's libraries with pyarrow."""

import pyarrow

from liushui._base.errors import Error

_PYARROW_SERIES = "27.0"

if not pyarrow.__version__.startswith(_PYARROW_SERIES + "."):
    raise Error(
        f"liushui was built for pyarrow {_PYARROW_SERIES}, but pyarrow {pyarrow.__version__} is "
        f"installed. Run: pip install 'pyarrow=={_PYARROW_SERIES}.*'"
    )

import liushui._core as core  # noqa: E402

__all__ = ["core"]
