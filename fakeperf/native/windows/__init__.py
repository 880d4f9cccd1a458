"""Clients on Windows or under Wine: DLLs, the search path, and TCP."""
