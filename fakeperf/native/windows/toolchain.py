"""x64 DLLs, from mingw-w64, the `cc` extra or clang."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from fakeperf.abi.layout import LLP64
from fakeperf.native.cache import BuildError
from fakeperf.native.toolchain import Toolchain, runtime_sources, source, zig

_CHOSEN = "FAKEPERF_WINDOWS_CC"
_MINGW = "x86_64-w64-mingw32"
_ON_WINDOWS = sys.platform == "win32"


class WindowsToolchain(Toolchain):
    model = LLP64
    runtime = "fakeperf_shim.dll"

    @property
    def target(self) -> str:
        return "Windows x64"

    def compiler(self) -> list[str]:
        if chosen := os.environ.get(_CHOSEN, ""):
            # Backslashes are part of a path there.
            candidates = [shlex.split(chosen.replace("\\", "\\\\") if _ON_WINDOWS else chosen)]
        else:
            extra = zig() and [*zig(), "-target", "x86_64-windows-gnu"]
            clang = ["clang"] if _ON_WINDOWS else ["clang", f"--target={_MINGW}"]
            candidates = [[f"{_MINGW}-gcc"], extra, clang]
        for command in filter(None, candidates):
            if found := shutil.which(command[0]):
                return [os.path.abspath(found), *command[1:]]  # noqa: PTH100 (a virtual environment's link must stay)
        missing = f"{_CHOSEN} ({chosen})" if chosen else f"{_MINGW}-gcc"
        raise BuildError(
            f"the DLLs need a C compiler for Windows, and {missing} was not found. Install mingw-w64 "
            "(`apt install gcc-mingw-w64-x86-64`), or fakeperf's `cc` extra (`pip install ziglang`)"
        )

    def build_runtime(self) -> Path:
        return self.compile(self.runtime, runtime_sources("windows"), ["-shared", "system.c", "-O2", "-lws2_32"])

    def build_stubs(self, stubs: str) -> Path:
        return self.compile("stubs.o", {"stubs.c": stubs + source("windows/bridge.c")}, ["-c", "stubs.c"])

    def link_drop_in(self, name: str, stubs: Path, runtime: Path) -> Path:
        return self.compile(name, {}, ["-shared", str(stubs)])
