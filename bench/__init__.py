"""Speed and memory, measured side by side with other engines: `python -m bench`."""
