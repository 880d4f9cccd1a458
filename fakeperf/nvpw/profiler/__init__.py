"""The range profiler, in each of its spellings. Importing this registers the handlers."""
