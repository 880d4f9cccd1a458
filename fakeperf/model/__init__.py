"""Devices, work and value synthesis: the hardware that every API looks at."""
