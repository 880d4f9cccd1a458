"""Metrics that a client defines in a script, out of those of a catalog."""
