"""Compares the declarations of a ctypes or cffi binding with the ABI tables."""
