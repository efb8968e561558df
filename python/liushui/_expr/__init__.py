"""Expressions, and indicators in each of their forms."""
