"""Looks through a datadir for what would make a backtest wrong."""

from liushui._ingest.check.survey import check

__all__ = ["check"]
