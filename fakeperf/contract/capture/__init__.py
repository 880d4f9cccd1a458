"""Making catalogs from a real NVPW library, through its documented calls alone."""
