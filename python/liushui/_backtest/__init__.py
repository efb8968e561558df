"""Starts runs: `Backtest`, replays of one, and several strategies in turn."""
