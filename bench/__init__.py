"""Speed and memory, measured side by side with QKA, Polars and vectorbt: `python -m bench`."""
