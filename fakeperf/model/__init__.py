"""A machine's settings, a test's script, and the values that follow from them."""
