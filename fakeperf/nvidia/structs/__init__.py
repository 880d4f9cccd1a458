"""The params structs that NVPW and CUPTI have in common. Nothing else in this package knows of C arguments."""
