"""Factor builds on Spark. Sweeps need only `executor=spark`.

PySpark is imported only where it is used, so `pack` works without it.
"""

from liushui.spark._factors.compute import compute, explain
from liushui.spark._factors.write import write
from liushui.spark._pack import pack

__all__ = ["compute", "explain", "pack", "write"]
