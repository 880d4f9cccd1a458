"""Metric values from a counter data image."""
