"""Configs and counter data builders. Importing this registers the handlers."""
