"""Checks against the real libraries, and of bindings against the ABI."""
