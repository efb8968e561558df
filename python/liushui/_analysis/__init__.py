"""Factor analysis, and the labels that it tests factors against."""

from liushui._analysis.actions import analyze, forward_returns
from liushui._analysis.result import FactorStudy

__all__ = ["FactorStudy", "analyze", "forward_returns"]
