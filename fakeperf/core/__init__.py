"""Dispatch, state tables, rules, faults and the clock. Knows no API."""
