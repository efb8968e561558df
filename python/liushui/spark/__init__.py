"""Factor builds on Spark. Sweeps need only `executor=spark`."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from liushui.spark._factors.compute import compute, explain
    from liushui.spark._factors.write import write
    from liushui.spark._pack import pack

__all__ = ["compute", "explain", "pack", "write"]

# Imported on first use, so that packing needs no PySpark.
_MODULES = {
    "compute": "_factors.compute",
    "explain": "_factors.compute",
    "pack": "_pack",
    "write": "_factors.write",
}

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'liushui.spark' has no attribute {name!r}")
        return getattr(_import_module(f"liushui.spark.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return list(__all__)
