"""Factor tests, audits and the look-ahead check."""
