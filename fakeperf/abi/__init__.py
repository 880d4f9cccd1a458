"""C types, layouts and client memory. Knows no API."""
