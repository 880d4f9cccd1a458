"""CUPTI's profiling calls."""
