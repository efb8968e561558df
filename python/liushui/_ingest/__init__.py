"""Brings data into a datadir, and checks it."""
