"""The next session's orders, for a real account."""
