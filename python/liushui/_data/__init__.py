"""`Data` and `Table`: which files an action reads, and the actions that compute from them."""
