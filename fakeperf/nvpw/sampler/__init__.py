"""The GPU periodic sampler. Importing this registers the handlers."""
