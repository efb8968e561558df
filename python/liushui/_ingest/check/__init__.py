"""Looks through a datadir for what would make a backtest wrong."""
