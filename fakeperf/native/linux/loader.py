"""Redirects a child's search for vendor libraries with LD_AUDIT, and notices a real one where that cannot be done."""

import ctypes
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from fakeperf.abi.layout import ILP32, NATIVE
from fakeperf.core.surface import Surface
from fakeperf.native.cache import cached_path, is_whole, publishing
from fakeperf.native.linux.toolchain import AUDITOR, LinuxToolchain
from fakeperf.native.loader import DropIns, Loader, RealLibraryError

NARROW = LinuxToolchain(ILP32)
# What glibc's loader can expand $PLATFORM to, which is how one LD_AUDIT serves clients of both widths.
_X86_PLATFORMS = {NATIVE: ("x86_64", "haswell", "xeon_phi"), ILP32: ("i686", "i586", "i386")}
_VERSION_OR_HASH = re.compile(r"(-[0-9a-f]{8})?\.so(\.\d+)*$")
_LOADED = re.compile(r"calling init: (.+)")


class LinuxLoader(Loader):
    toolchain = LinuxToolchain(NATIVE)

    def _prepare(self, surfaces: Sequence[Surface], hidden: frozenset[str]) -> DropIns:
        own = self.toolchain.folder(surfaces, hidden)
        watched, folders, auditor = [own], {NATIVE: own}, own / AUDITOR
        if _builds_32_bit():
            folders[ILP32] = NARROW.folder(surfaces, hidden)
            platforms = cached_path(*folders.values())
            links = {name: folder for model, folder in folders.items() for name in _X86_PLATFORMS[model]}
            auditors, auditor = [platforms / name / AUDITOR for name in links], platforms / "$PLATFORM" / AUDITOR
            if not all(map(is_whole, auditors)):
                with publishing(platforms) as draft:
                    for name, folder in links.items():
                        (draft / name).symlink_to(folder)
            watched += [folders[ILP32], platforms]
        variables = {name: value for surface in surfaces for name, value in surface.variables().items()}
        lists = {"LD_AUDIT": str(auditor), "LD_LIBRARY_PATH": ":".join(map(str, folders.values()))}
        libraries = [str(own / name) for name in self.toolchain.names(surfaces)]
        return DropIns(own, list(map(str, watched)), lists, variables, libraries)

    def variables(self, drop_ins: DropIns, base: Mapping[str, str]) -> dict[str, str]:
        lists = {name: ":".join([own, *_foreign(name, base)]) for name, own in drop_ins.lists.items()}
        return {**lists, **drop_ins.variables}

    def for_real_library(self, path: Path, base: Mapping[str, str]) -> dict[str, str]:
        search = [str(path.parent), *_foreign("LD_LIBRARY_PATH", base)]
        return {**base, "LD_AUDIT": ":".join(_foreign("LD_AUDIT", base)), "LD_LIBRARY_PATH": ":".join(search)}

    def real_libraries_here(self, names: tuple[str, ...]) -> list[str]:
        # A handle finds the symbols of the libraries that it needs, too.
        loaded = (path for path in _loaded_here() if _is_one_of(path, names))
        return [path for path in loaded if not hasattr(ctypes.CDLL(path, os.RTLD_NOLOAD), "fakeperf_shim_call")]

    def has_drop_ins_here(self) -> bool:
        return any(path.endswith(self.toolchain.runtime) for path in _loaded_here())


@cache
def _builds_32_bit() -> bool:
    return platform.machine() == "x86_64" and NATIVE is not ILP32 and NARROW.has_c_library()


def _foreign(variable: str, environment: Mapping[str, str]) -> list[str]:
    """The entries that are not fakeperf's. An empty one stays, since it means the working directory."""
    if not (value := environment.get(variable)):
        return []
    entries = value.split(":")
    if variable == "LD_AUDIT":
        return [path for path in entries if not path.endswith(AUDITOR)]
    return [path for path in entries if not (path and os.path.lexists(f"{path}/{AUDITOR}"))]


class _LinkMap(ctypes.Structure):
    _fields_ = (
        ("base", ctypes.c_void_p), ("name", ctypes.c_char_p), ("dynamic", ctypes.c_void_p), ("next", ctypes.c_void_p),
    )  # fmt: skip


def _loaded_here() -> Iterator[str]:
    # From the loader's own list: /proc/self/maps needs a descriptor, and does not have the names that were asked for.
    address = ctypes.CDLL(None)._handle
    while address:
        entry = _LinkMap.from_address(address)
        address = entry.next
        yield os.fsdecode(entry.name or b"")


@cache
def _stems(path: str) -> frozenset[str]:
    """The library's names without their versions, before and after links."""
    return frozenset(_VERSION_OR_HASH.sub("", name.rpartition("/")[2]) for name in (path, os.path.realpath(path)))


def _is_one_of(path: str, sonames: tuple[str, ...]) -> bool:
    return not _stems(path).isdisjoint(_wanted(sonames))


@cache
def _wanted(sonames: tuple[str, ...]) -> frozenset[str]:
    return frozenset(_VERSION_OR_HASH.sub("", soname) for soname in sonames)


class ChildWatch:
    """For when there are no drop-ins to give children: the loader logs what each of them loads."""

    def __init__(self, cause: Exception) -> None:
        self._cause = cause
        self._folder = Path(tempfile.mkdtemp(prefix="fakeperf-"))
        self.variables = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(self._folder / "loaded")}

    def refuse(self, sonames: tuple[str, ...]) -> None:
        for log in self._folder.iterdir():
            for path in _LOADED.findall(log.read_text(errors="surrogateescape")):
                if _is_one_of(path, sonames):
                    log.unlink()
                    raise RealLibraryError(f"a child process loaded the real {path}, since {self._cause}")

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
