"""Real vendor libraries: finding them, and telling what they are without loading them into this process."""

import ctypes.util
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from fakeperf.core.errors import SettingError
from fakeperf.core.exits import crash_of
from fakeperf.core.surface import Surface
from fakeperf.driver.device import Vendor
from fakeperf.machine.apis import APIS
from fakeperf.model.settings import Settings
from fakeperf.native.platforms import HOST

DROP_IN_SYMBOL = "fakeperf_shim_call"
NONE_FOUND = "no real library: install NVIDIA's CUPTI wheel, or give the path of one"

_PROBE_SECONDS = 120
_IN_WHEELS = "nvidia/*/bin/**/nvperf_host.dll" if sys.platform == "win32" else "nvidia/*/lib/libnvperf_host.so"


class RealLibrary(NamedTuple):
    path: Path
    api: str
    surface: Surface
    """fakeperf's own library of the nearest version."""
    exports: frozenset[str]

    @property
    def version(self) -> str:
        return self.surface.abi.version

    @property
    def vendor(self) -> Vendor:
        return Vendor.AMD if self.api == "gpa" else Vendor.NVIDIA


def real_required() -> bool:
    """Whether a missing real library is a failure, as CI may want, and not a skip."""
    return bool(os.environ.get("FAKEPERF_REQUIRE_REAL"))


def version_setting(api: str, version: str) -> dict[str, Any]:
    """The argument of Machine that chooses a version. NVPM's generations are libraries of their own."""
    return {} if api == "nvpm" else {api: version}


def versioned_surfaces() -> Iterator[tuple[str, Surface]]:
    for api in APIS:
        for version in api.table.versions:
            offered = api.surfaces(Settings(**version_setting(api.name, version)))
            yield from ((api.name, surface) for surface in offered if surface.abi.version == version)


def exports_of(surface: Surface) -> set[str]:
    return {name for name, function in surface.functions.items() if function.exported}


def find_libraries(given: Iterable[str | Path]) -> list[RealLibrary]:
    """Those given, and those of the NVIDIA wheels that Python can import."""
    in_wheels = (path for folder in sys.path for path in sorted(Path(folder).glob(_IN_WHEELS)))
    paths = {Path(path).expanduser().resolve(): Path(path).expanduser().absolute() for path in (*given, *in_wheels)}
    return [identify(path) for path in paths.values()]


@cache
def identify(path: Path) -> RealLibrary:
    """The API and version whose exports the library has most nearly."""
    if not path.is_file():
        raise SettingError(f"{path} is no file; give the path of a library such as libnvperf_host.so")
    records, failure = run_probe(path, "exports")
    if failure:
        raise SettingError(f"cannot load {path}: {failure}")
    present = frozenset(records[0])
    if DROP_IN_SYMBOL in present:
        raise SettingError(f"{path} is one of fakeperf's own libraries, not a real one")
    candidates = [(api, surface) for api, surface in versioned_surfaces() if exports_of(surface) & present]
    if not candidates:
        raise SettingError(f"{path} exports no function of NVPW, GPA or NVPM")
    # GPA's libraries for the graphics APIs differ only in name.
    api, surface = min(candidates, key=lambda c: (len(exports_of(c[1]) ^ present), not c[1].is_named(path.name)))
    return RealLibrary(path, api, surface, present)


def has_gpu(vendor: Vendor) -> bool:
    """Whether this computer has a real GPU with a driver."""
    if sys.platform == "win32":
        return ctypes.util.find_library("nvcuda" if vendor is Vendor.NVIDIA else "atiadlxx") is not None
    if vendor is Vendor.NVIDIA:
        return any(Path("/dev", node).exists() for node in ("nvidiactl", "dxg"))
    return any(int(file.read_text(), 16) == vendor for file in Path("/sys/class/drm").glob("card*/device/vendor"))


def real_environment(path: Path) -> dict[str, str]:
    """An environment in which the library's name leads to `path`, even under `fakeperf run`."""
    return HOST.loader.for_real_library(path, os.environ)


def describe_exit(returncode: int) -> str:
    return f"crashed with {cause}" if (cause := crash_of(returncode)) else f"exited with {returncode}"


def run_probe(path: Path, *arguments: str) -> tuple[list[Any], str]:
    """The records that probe.py made in a process of its own, and how it failed, if it did."""
    with tempfile.TemporaryDirectory() as folder:
        (output := Path(folder, "records")).touch()
        command = [sys.executable, "-m", "fakeperf.contract.probe", str(output), str(path), *arguments]
        try:
            done = subprocess.run(command, env=real_environment(path), capture_output=True, timeout=_PROBE_SECONDS)
            last_words = done.stderr.decode(errors="replace").splitlines()[-1:]
            failure = ": ".join([describe_exit(done.returncode), *last_words]) if done.returncode else ""
        except subprocess.TimeoutExpired:
            failure = f"hung for {_PROBE_SECONDS} seconds"
        return [json.loads(line) for line in output.read_bytes().splitlines()], failure
