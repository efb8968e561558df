"""The jobs that measure liushui."""
