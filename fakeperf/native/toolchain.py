"""Builds folders of drop-in libraries. Each platform says how to compile one."""

import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from fakeperf.abi.layout import DataModel
from fakeperf.abi.table import Abi
from fakeperf.core.surface import Surface
from fakeperf.native.cache import BuildError, cached_path, is_whole, publishing, seal
from fakeperf.native.exports import library_source

SOURCES = Path(__file__).parent
RUNTIME_MARK = b"fakeperf_shim"
"""Every drop-in holds these bytes."""
_PROGRESS_SECONDS = 10


class Progress:
    """A test runner, which captures stderr, puts its own `show` here."""

    show: Callable[[str], None] = staticmethod(lambda line: print(line, file=sys.stderr, flush=True))


def zig() -> list[str]:
    """The compiler of the `cc` extra, if that is installed."""
    command = [sys.executable, "-m", "ziglang", "cc", "-fno-sanitize=undefined"]
    return command if importlib.util.find_spec("ziglang") else []


def source(name: str) -> str:
    return (SOURCES / name).read_text(encoding="utf-8")


def runtime_sources(system: str) -> dict[str, str]:
    return {"system.c": source(f"{system}/system.c"), "shim.c": source("shim.c"), "python.c": source("python.c")}


class Toolchain(ABC):
    model: DataModel
    runtime: str
    """The name of the library that all drop-ins of a process share."""

    @property
    @abstractmethod
    def target(self) -> str:
        """Tells its libraries from those of other processors and systems in one cache."""

    @abstractmethod
    def compiler(self) -> list[str]:
        """Raises BuildError if there is none."""

    @abstractmethod
    def build_runtime(self) -> Path: ...

    @abstractmethod
    def build_stubs(self, stubs: str) -> Path:
        """An object file, which serves all the names of a library."""

    @abstractmethod
    def link_drop_in(self, name: str, stubs: Path, runtime: Path) -> Path: ...

    def helpers(self, folder: Path, names: Sequence[str]) -> Mapping[str, Callable[[], Path]]:
        """What else a folder with these drop-ins needs, and how to build it."""
        return {}

    def compile(self, name: str, sources: Mapping[str, str], arguments: Sequence[str]) -> Path:
        """Make or find the file `name`. The compiler runs with `arguments`, in a folder with the files `sources`."""
        sources = {"shim.h": source("shim.h"), **sources}
        folder = cached_path(self.target, name, sources, arguments)
        if not is_whole(folder / name):
            with publishing(folder) as draft:
                for file, text in sources.items():
                    (draft / file).write_text(text, encoding="utf-8")
                command = [*self.compiler(), "-pipe", "-o", name, *arguments]
                done = subprocess.run(command, cwd=draft, input="", capture_output=True, errors="replace")
                if done.returncode:
                    raise BuildError(f"`{shlex.join(command)}` failed:\n{done.stderr}")
                seal(draft / name)
        return folder / name

    def names(self, surfaces: Sequence[Surface]) -> list[str]:
        return [name for surface in surfaces for name in surface.file_names(self.model)]

    def folder(self, surfaces: Sequence[Surface], hidden: frozenset[str] = frozenset()) -> Path:
        """One with the runtime and every library of `surfaces`, less the `hidden` functions."""
        surfaces = [surface for surface in surfaces if surface.file_names(self.model)]
        # Named after what the sources are made from, since making them takes longer than loading a real library.
        folder = cached_path(self.target, _generator_digest(), sorted(hidden), *map(_surface_digest, surfaces))
        names, began = self.names(surfaces), time.monotonic()
        helpers = self.helpers(folder, names)
        if all(is_whole(folder / name) for name in (self.runtime, *helpers, *names)):
            return folder

        def build_stubs(surface: Surface) -> Path:
            return self.build_stubs(library_source(surface, self.model, hidden.intersection(surface.functions)))

        objects = [partial(build_stubs, surface) for surface in surfaces]
        runtime, *built = _build([self.build_runtime, *objects, *helpers.values()], began, later=len(names))
        links = [
            partial(self.link_drop_in, name, stubs, runtime)
            for surface, stubs in zip(surfaces, built, strict=False)
            for name in surface.file_names(self.model)
        ]
        libraries = [runtime, *built[len(surfaces) :], *_build(links, began)]
        with publishing(folder) as draft:
            for library in libraries:
                # No link, so that deleting a library changes the folder, which is quick to notice.
                seal(Path(shutil.copy(library, draft)))
        return folder


def _build(builds: Sequence[Callable[[], Path]], began: float, later: int = 0) -> list[Path]:
    from concurrent.futures import ThreadPoolExecutor, wait  # Slow to import, and most runs build nothing.

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        futures = [pool.submit(build) for build in builds]
        while left := wait(futures, _PROGRESS_SECONDS).not_done:
            state = f"{len(left) + later} to go after {time.monotonic() - began:.0f} s"
            Progress.show(f"fakeperf: compiling its libraries, {state}. Later runs find them in the cache.")
        return [future.result() for future in futures]


@cache
def _generator_digest() -> str:
    folders = ("abi", "core", "native", "native/linux", "native/windows")
    files = [file for folder in folders for file in sorted((SOURCES.parent / folder).glob("*.*"), key=str)]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


@cache
def _abi_digest(abi: Abi) -> str:
    return hashlib.sha256(
        repr((abi.typedefs, abi.enums, abi.structs, abi.callbacks, abi.functions)).encode()
    ).hexdigest()


@cache
def _surface_digest(surface: Surface) -> str:
    exports = [(name, one.exported, one.constant, one.relay) for name, one in surface.functions.items()]
    names = (surface.name, surface.names, surface.narrow_sonames, surface.status_enum)
    facts = (names, surface.fallbacks, exports, _abi_digest(surface.abi), surface.own_source)
    return hashlib.sha256(repr(facts).encode()).hexdigest()
