"""Notices a vendor's own library where it would answer in fakeperf's place."""

import ctypes
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_VERSION_OR_HASH = re.compile(r"(-[0-9a-f]{8})?\.so(\.\d+)*$")
_LOADED = re.compile(r"calling init: (.+)")


class RealLibraryError(RuntimeError):
    """A vendor's own library is loaded, and would answer in fakeperf's place."""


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


def refuse_here(sonames: tuple[str, ...]) -> None:
    for path in _loaded_here():
        # A handle finds the symbols of the libraries that it needs, too.
        if _is_one_of(path, sonames) and not hasattr(ctypes.CDLL(path, os.RTLD_NOLOAD), "fakeperf_shim_call"):
            raise RealLibraryError(
                f"the real {path} is loaded in this process, where it answers instead of fakeperf. Load libraries "
                "by name and only once fakeperf has started (see the ini option fakeperf_preload), run the client "
                "under `fakeperf run`, which also redirects paths, or turn the setting `drop_ins` off"
            )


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
