"""What puts the drop-ins ahead of a vendor's own libraries. Each platform says how, and notices where it cannot."""

import os
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fakeperf.core.surface import Surface
from fakeperf.native.cache import CACHE_VARIABLE
from fakeperf.native.toolchain import Toolchain


class RealLibraryError(RuntimeError):
    """A vendor's own library would answer in fakeperf's place."""


class DropIns(NamedTuple):
    folder: Path
    """That of the widest clients."""
    watched: list[str]
    """The folders from which nothing may be deleted."""
    lists: Mapping[str, str]
    """What goes at the front of the loader's variables."""
    variables: Mapping[str, str]
    libraries: Sequence[str] = ()
    """What a child must load itself if it started without those lists."""


def _last_changes(drop_ins: DropIns) -> list[int] | None:
    try:
        return [os.stat(folder).st_mtime_ns for folder in drop_ins.watched]  # noqa: PTH116 (a Path is slower)
    except OSError:
        return None


class Loader(ABC):
    toolchain: Toolchain

    def __init__(self) -> None:
        self._prepared: dict[Hashable, tuple[DropIns, list[int] | None]] = {}

    def drop_ins(self, surfaces: Sequence[Surface], hidden: frozenset[str]) -> DropIns:
        """Raises BuildError."""
        # Remembered, since every test asks.
        key = (os.environ.get(CACHE_VARIABLE), *surfaces, hidden)
        drop_ins, changes = self._prepared.get(key, (None, None))
        if not (drop_ins and changes and changes == _last_changes(drop_ins)):
            drop_ins = self._prepare(surfaces, hidden)
            self._prepared[key] = drop_ins, _last_changes(drop_ins)
        return drop_ins

    @abstractmethod
    def _prepare(self, surfaces: Sequence[Surface], hidden: frozenset[str]) -> DropIns: ...

    @abstractmethod
    def variables(self, drop_ins: DropIns, base: Mapping[str, str]) -> dict[str, str]:
        """What a child needs on top of `base`, with these drop-ins in place of those of an outer run."""

    @abstractmethod
    def for_real_library(self, path: Path, base: Mapping[str, str]) -> dict[str, str]:
        """`base` without any drop-ins, and with the library's name leading to `path`."""

    @abstractmethod
    def real_libraries_here(self, names: tuple[str, ...]) -> list[str]:
        """The paths of those that this process has loaded."""

    @abstractmethod
    def has_drop_ins_here(self) -> bool:
        """Whether this process has loaded the runtime."""
