"""Range paths, and the globs that select them."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

RangePath = tuple[str, ...]
"""A range's names from the root down. A GPA sample or an NVPM object is the path of its id."""

Pushes = Mapping[RangePath, int]
"""How often each range was entered in one pass. The parents of every range are in it too."""


def spell(path: RangePath) -> str:
    return "/".join(path)


def selects(glob: str, path: str) -> bool:
    """A name always selects itself, even one like `draw[0]`."""
    return path == glob or fnmatchcase(path, glob)


def is_literal(glob: str) -> bool:
    return not set(glob) & set("*?[")
