"""The handlers, by topic."""
