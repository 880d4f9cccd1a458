"""Shared objects, from the system's C compiler."""

import os
import platform
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from fakeperf.abi.layout import NATIVE, DataModel
from fakeperf.native.cache import BuildError
from fakeperf.native.exports import c_string
from fakeperf.native.toolchain import Toolchain, runtime_sources, source, zig

AUDITOR = "libfakeperf_audit.so"
_CODE = ("-fPIC", "-fvisibility=hidden")


def has_glibc() -> bool:
    return sys.platform == "linux" and os.confstr_names.get("CS_GNU_LIBC_VERSION") is not None


class LinuxToolchain(Toolchain):
    runtime = "libfakeperf_shim.so"

    def __init__(self, model: DataModel) -> None:
        self.model = model

    @property
    def target(self) -> str:
        return f"{platform.machine()} {self.model.name}"

    def compiler(self) -> list[str]:
        if not has_glibc():
            raise BuildError("fakeperf's libraries need Windows or glibc Linux; elsewhere use Machine.binding or .cdll")
        chosen = shlex.split(os.environ.get("CC", "")) or ["cc"]
        if not (found := chosen if shutil.which(chosen[0]) else zig()):
            raise BuildError(
                f"fakeperf's libraries need a C compiler, and {chosen[0]} was not found. Install gcc or clang "
                "(`apt install gcc libc6-dev`), or fakeperf's `cc` extra (`pip install ziglang`)"
            )
        return [*found, *["-m32"] * (self.model is not NATIVE)]

    def _library(self, soname: str, sources: Mapping[str, str], *arguments: str) -> Path:
        return self.compile(
            soname, sources, ["-shared", *_CODE, f"-Wl,-soname,{soname}", "-Wl,-z,nodelete", *arguments]
        )

    def has_c_library(self) -> bool:
        """Compilers take -m32 even where its headers and libraries are not installed."""
        with suppress(BuildError):
            return self._library("libprobe.so", {"probe.c": "#include <errno.h>\n"}, "probe.c", "-pthread").exists()
        return False

    def build_runtime(self) -> Path:
        return self._library(self.runtime, runtime_sources("linux"), "system.c", "-O2", "-pthread", "-ldl")

    def build_stubs(self, stubs: str) -> Path:
        return self.compile("stubs.o", {"stubs.c": stubs}, ["-c", *_CODE, "stubs.c"])

    def link_drop_in(self, name: str, stubs: Path, runtime: Path) -> Path:
        # The toolkit's libraries, such as libcupti.so.13, version their symbols by that name. The driver's do not.
        versioned = [] if name.endswith((".so", ".so.1")) else ["-Wl,--version-script,versions.map"]
        sources = {"versions.map": f"{name} {{ global: *; }};\n"}
        return self._library(name, sources, str(stubs), str(runtime), "-Wl,-rpath,$ORIGIN", *versioned)

    def helpers(self, folder: Path, names: Sequence[str]) -> Mapping[str, Callable[[], Path]]:
        return {AUDITOR: partial(self._build_auditor, folder, names)}

    def _build_auditor(self, folder: Path, names: Sequence[str]) -> Path:
        redirects = "".join(f"{{{c_string(name.encode())}, {c_string(bytes(folder / name))}}},\n" for name in names)
        text = f"{source('linux/audit.c')}const struct redirect redirects[] = {{\n{redirects}{{0, 0}}}};\n"
        return self._library(AUDITOR, {"audit.c": text}, "audit.c", "-nostdlib", "-fno-stack-protector")
