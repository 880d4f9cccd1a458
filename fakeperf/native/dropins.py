"""Folders of drop-in libraries, and the environment that makes a child process load them."""

import hashlib
import os
import platform
from collections.abc import Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fakeperf.abi.layout import ILP32, NATIVE, DataModel
from fakeperf.core.surface import Surface
from fakeperf.native.compiler import (
    SOURCES,
    BuildError,
    cache_folder,
    cached_path,
    is_whole,
    publishing,
    shared_library,
    supported,
)
from fakeperf.native.exports import c_string, library_source

RUNTIME = "libfakeperf_shim.so"
_AUDIT = "libfakeperf_audit.so"
# What glibc's loader can expand $PLATFORM to, which is how one LD_AUDIT serves clients of both widths.
_X86_PLATFORMS = {NATIVE: ("x86_64", "haswell", "xeon_phi"), ILP32: ("i686", "i586", "i386")}


def runtime(model: DataModel = NATIVE) -> Path:
    """The library that all drop-ins of a process share."""
    if not supported():
        raise BuildError("the drop-in libraries need Linux with glibc; elsewhere use Machine.binding or Machine.cdll")
    return shared_library(RUNTIME, (SOURCES / "shim.c").read_text(), model, ["-O2", "-pthread", "-ldl"])


@cache
def _generator_digest() -> str:
    files = (file for package in ("abi", "core", "native") for file in (SOURCES.parent / package).glob("*.*"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(files)))).hexdigest()


@cache
def _surface_digest(surface: Surface) -> str:
    abi = surface.abi
    exports = [(name, one.exported, one.constant, one.relay) for name, one in surface.functions.items()]
    declarations = (abi.typedefs, abi.enums, abi.structs, abi.callbacks, abi.functions)
    sonames = (surface.sonames, surface.sonames_for(ILP32))
    facts = (surface.name, sonames, surface.status_enum, surface.fallbacks, exports, declarations, surface.own_source)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _files(folder: Path, surfaces: Sequence[Surface], model: DataModel) -> list[Path]:
    sonames = (name for surface in surfaces for name in surface.sonames_for(model))
    return [folder / name for name in (RUNTIME, _AUDIT, *sonames)]


def library_folder(
    surfaces: Sequence[Surface], model: DataModel = NATIVE, hidden: frozenset[str] = frozenset()
) -> Path:
    """A folder with every library of `surfaces`, the runtime, and an auditor that redirects to them."""
    shared = runtime(model)
    # Named after what the sources are made from, since making them takes longer than loading a real library.
    folder = cached_path(shared, _generator_digest(), sorted(hidden), *map(_surface_digest, surfaces))
    if all(map(is_whole, _files(folder, surfaces, model))):
        return folder
    sources = {
        soname: library_source(surface, model, hidden.intersection(surface.functions))
        for surface in surfaces
        for soname in surface.sonames_for(model)
    }
    audit_source = (SOURCES / "audit.c").read_text()

    def build(soname: str) -> Path:
        # The toolkit's libraries, such as libcupti.so.13, version their symbols by that name. The driver's do not.
        versioned = [] if soname.endswith((".so", ".so.1")) else ["-Wl,--version-script,versions.map"]
        return shared_library(soname, sources[soname], model, [str(shared), "-Wl,-rpath,$ORIGIN", *versioned])

    redirects = "".join(f"{{{c_string(name.encode())}, {c_string(bytes(folder / name))}}},\n" for name in sources)
    audit_source += f"const struct redirect redirects[] = {{\n{redirects}{{0, 0}}}};\n"
    audit = shared_library(_AUDIT, audit_source, model, ["-nostdlib", "-fno-stack-protector"])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        built = list(pool.map(build, sources))
    with publishing(folder) as draft:
        for library in (shared, audit, *built):
            (draft / library.name).symlink_to(library)
    return folder


@cache
def _builds_32_bit() -> bool:
    with suppress(BuildError):
        return platform.machine() == "x86_64" and NATIVE is not ILP32 and runtime(ILP32).exists()
    return False


class Redirection(NamedTuple):
    """What puts the drop-ins ahead of any real library in a child."""

    audit: Path
    folders: list[Path]
    files: list[Path]
    variables: dict[str, str]

    def added_to(self, base: Mapping[str, str]) -> dict[str, str]:
        """The loader's variables from `base`, with these drop-ins in place of those of an outer run."""
        own = {"LD_AUDIT": [self.audit], "LD_LIBRARY_PATH": self.folders}
        lists = {name: [*map(str, paths), *_foreign(name, base.get(name, ""))] for name, paths in own.items()}
        return {name: ":".join(entries) for name, entries in lists.items()} | self.variables


_redirections: dict[Hashable, Redirection] = {}


def redirection(surfaces: Sequence[Surface], hidden: frozenset[str]) -> Redirection:
    # Remembered, since every test asks.
    key = (cache_folder(), *surfaces, hidden)
    if key not in _redirections or not all(map(is_whole, _redirections[key].files)):
        _redirections[key] = _redirection(surfaces, hidden)
    return _redirections[key]


def _redirection(surfaces: Sequence[Surface], hidden: frozenset[str]) -> Redirection:
    folders = {model: library_folder(surfaces, model, hidden) for model in (NATIVE, *[ILP32] * _builds_32_bit())}
    files = [file for model, folder in folders.items() for file in _files(folder, surfaces, model)]
    variables = {name: value for surface in surfaces for name, value in surface.variables().items()}
    if len(folders) == 1:
        return Redirection(folders[NATIVE] / _AUDIT, [folders[NATIVE]], files, variables)
    platforms = cached_path(*folders.values())
    links = {name: folder for model, folder in folders.items() for name in _X86_PLATFORMS[model]}
    auditors = [platforms / name / _AUDIT for name in links]
    if not all(map(is_whole, auditors)):
        with publishing(platforms) as draft:
            for name, folder in links.items():
                (draft / name).symlink_to(folder)
    return Redirection(platforms / "$PLATFORM" / _AUDIT, list(folders.values()), files + auditors, variables)


def _foreign(variable: str, value: str) -> list[str]:
    """The entries that are not fakeperf's. An empty one stays, since it means the working directory."""
    entries = value.split(":") if value else []
    if variable == "LD_AUDIT":
        return [path for path in entries if not path.endswith(_AUDIT)]
    return [path for path in entries if not (path and os.path.lexists(f"{path}/{_AUDIT}"))]


def without_drop_ins(base: Mapping[str, str]) -> dict[str, str]:
    return {**base, **{name: ":".join(_foreign(name, base.get(name, ""))) for name in ("LD_AUDIT", "LD_LIBRARY_PATH")}}
