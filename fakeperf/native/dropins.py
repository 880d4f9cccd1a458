"""Folders of drop-in libraries, and the environment that makes a child process load them."""

import hashlib
import os
import platform
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from fakeperf.abi.layout import ILP32, NATIVE, DataModel
from fakeperf.core.surface import Surface
from fakeperf.native.compiler import SOURCES, BuildError, cached_path, publishing, shared_library, supported
from fakeperf.native.exports import c_string, library_source

RUNTIME = "libfakeperf_shim.so"
_AUDIT = "libfakeperf_audit.so"
# What glibc's loader can expand $PLATFORM to, which is how one LD_AUDIT serves clients of both widths.
_X86_PLATFORMS = {NATIVE: ("x86_64", "haswell", "xeon_phi"), ILP32: ("i686", "i586", "i386")}


def runtime(model: DataModel = NATIVE) -> Path:
    """The library that all drop-ins of a process share."""
    if not supported():
        raise BuildError("the drop-in libraries need Linux with glibc; elsewhere use Machine.binding or Machine.cdll")
    return shared_library(RUNTIME, (SOURCES / "shim.c").read_text(), model, ["-O2", "-pthread"])


@cache
def _generator_digest() -> str:
    files = (file for package in ("abi", "core", "native") for file in (SOURCES.parent / package).glob("*.*"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(files)))).hexdigest()


@cache
def _surface_digest(surface: Surface) -> str:
    abi, exports = surface.abi, {name: function.exported for name, function in surface.functions.items()}
    declarations = (abi.typedefs, abi.enums, abi.structs, abi.callbacks, abi.functions)
    facts = (surface.name, surface.sonames, surface.status_enum, surface.fallbacks, exports, declarations)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def library_folder(
    surfaces: Sequence[Surface], model: DataModel = NATIVE, hidden: frozenset[str] = frozenset()
) -> Path:
    """A folder with every library of `surfaces`, the runtime, and an auditor that redirects to them."""
    shared = runtime(model)
    # Named after what the sources are made from, since making them takes longer than loading a real library.
    folder = cached_path(shared, _generator_digest(), sorted(hidden), *map(_surface_digest, surfaces))
    if folder.is_dir():
        return folder
    sources = {
        soname: library_source(surface, model, hidden.intersection(surface.functions))
        for surface in surfaces
        for soname in surface.sonames
    }
    audit_source = (SOURCES / "audit.c").read_text()

    def build(soname: str) -> Path:
        # Programs linked against a numbered library, such as libcupti.so.13, ask for symbols of that version.
        versioned = [] if soname.endswith(".so") else ["-Wl,--version-script,versions.map"]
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


def child_environment(base: Mapping[str, str], surfaces: Sequence[Surface], hidden: frozenset[str]) -> dict[str, str]:
    """`base` with the drop-ins ahead of any real library, in place of those of an outer run."""
    folders = {model: library_folder(surfaces, model, hidden) for model in (NATIVE, *[ILP32] * _builds_32_bit())}
    audit = folders[NATIVE] / _AUDIT
    if len(folders) > 1:
        platforms = cached_path(*folders.values())
        if not platforms.is_dir():
            with publishing(platforms) as draft:
                for model, folder in folders.items():
                    for name in _X86_PLATFORMS[model]:
                        (draft / name).symlink_to(folder)
        audit = platforms / "$PLATFORM" / _AUDIT
    clean = without_drop_ins(base)
    return clean | {
        "LD_AUDIT": ":".join(filter(None, [str(audit), clean["LD_AUDIT"]])),
        "LD_LIBRARY_PATH": ":".join(filter(None, [*map(str, folders.values()), clean["LD_LIBRARY_PATH"]])),
    }


def without_drop_ins(base: Mapping[str, str]) -> dict[str, str]:
    """`base` without what `child_environment` added."""
    auditors = [path for path in base.get("LD_AUDIT", "").split(":") if path and not path.endswith(_AUDIT)]
    search = [path for path in base.get("LD_LIBRARY_PATH", "").split(":") if path and not Path(path, _AUDIT).exists()]
    return {**base, "LD_AUDIT": ":".join(auditors), "LD_LIBRARY_PATH": ":".join(search)}
