"""Metric names, properties and values, and the combiner. Importing this registers the handlers."""

from fakeperf.nvpw.evaluator import combiner, legacy, lifecycle, queries, user_defined  # noqa: F401
