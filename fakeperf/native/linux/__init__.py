"""Clients on Linux: shared objects, LD_AUDIT and a Unix socket."""
