"""`sweep`: one backtest for each set of parameters."""
