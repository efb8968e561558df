"""Published factor libraries, each as a dict of name → expression text."""

from liushui.factors._alpha101 import alpha101
from liushui.factors._alpha158 import alpha158

__all__ = ["alpha101", "alpha158"]
