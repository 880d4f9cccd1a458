"""Dispatch, the registry, state machines, rules and faults. Knows no API."""
