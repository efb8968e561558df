"""Errors, warnings, the extension, arguments and progress: what every other package uses."""
