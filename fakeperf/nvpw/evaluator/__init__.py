"""The metrics evaluator, the legacy context and the combiner. Importing this registers the handlers."""
