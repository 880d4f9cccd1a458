"""What puts the drop-ins ahead of a vendor's own libraries. Each platform says how, and notices where it cannot."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fakeperf.core.surface import Surface
from fakeperf.native.cache import cache_folder, is_whole
from fakeperf.native.toolchain import Toolchain


class RealLibraryError(RuntimeError):
    """A vendor's own library would answer in fakeperf's place."""


class DropIns(NamedTuple):
    folder: Path
    """That of the widest clients."""
    files: list[Path]
    """All that must stay whole."""
    lists: Mapping[str, Sequence[Path]]
    """What goes at the front of the loader's variables."""
    variables: Mapping[str, str]


class Loader(ABC):
    toolchain: Toolchain

    def __init__(self) -> None:
        self._prepared: dict[Hashable, DropIns] = {}

    def drop_ins(self, surfaces: Sequence[Surface], hidden: frozenset[str]) -> DropIns:
        """Raises BuildError."""
        # Remembered, since every test asks.
        key = (cache_folder(), *surfaces, hidden)
        if key not in self._prepared or not all(map(is_whole, self._prepared[key].files)):
            self._prepared[key] = self._prepare(surfaces, hidden)
        return self._prepared[key]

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
