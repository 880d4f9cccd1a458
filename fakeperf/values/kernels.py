"""The names by which a kernel can be meant: mangled or not, and with or without its types and its namespace."""

import re
from contextlib import suppress
from functools import lru_cache

_IMMATERIAL = re.compile(r"^void\s|\(anonymous namespace\)::|<unnamed>::|\bconst\b|\s")
"""Compilers, profilers and people all write these differently."""


def demangled(name: str) -> str:
    with suppress(ValueError):
        if name.startswith("_Z"):
            import pycxxfilt  # Slow to import, and only kernels need it.

            return pycxxfilt.demangle(name) or name
    return name


def kernel_pattern(pattern: str) -> str:
    """A pattern for `spellings`. The pointers of a mangled name are no wildcards."""
    plain = demangled(pattern)
    return _IMMATERIAL.sub("", pattern if plain == pattern else plain.replace("*", r"\*"))


@lru_cache(maxsize=4096)
def spellings(kernel: str) -> tuple[str, ...]:
    """The most exact first."""
    full = _IMMATERIAL.sub("", demangled(kernel))
    qualified = re.split("[<(]", full, maxsplit=1)[0]
    found = (kernel, full, _without_parameters(full), qualified, qualified.rpartition("::")[2])
    return tuple(dict.fromkeys(filter(None, found)))


def _without_parameters(name: str) -> str:
    depth = 0
    for place in reversed(range(len(name))):
        depth += (name[place] == ")") - (name[place] == "(")
        if not depth:
            return name[:place] if name[place] == "(" else name
    return name
