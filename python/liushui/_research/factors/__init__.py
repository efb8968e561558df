"""Factor analysis, and the labels that it tests factors against."""
