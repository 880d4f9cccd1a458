"""The range profiler, over plain values and a dialect of statuses."""
