"""The error that fails one part, and lets the others run."""


class BenchError(RuntimeError):
    """A figure could not be measured, or the two sides did not do the same work."""
