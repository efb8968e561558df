"""Factor analysis, and the labels that it tests factors against."""

from liushui._research.factors.actions import analyze, forward_returns
from liushui._research.factors.result import FactorStudy

__all__ = ["FactorStudy", "analyze", "forward_returns"]
