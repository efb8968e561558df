"""Runs trials: on threads, in worker processes, or on the user's executor."""
