"""The jobs that measure floors: the least that any engine would have to do."""
