"""Counter values, from the shared work model."""
