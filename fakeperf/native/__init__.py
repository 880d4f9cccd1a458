"""The doors through C: drop-in libraries, their build cache and the socket server."""
