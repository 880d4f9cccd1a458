"""Puts the DLLs on a child's search path, and notices a real one, since Windows prefers those near the program."""

import ctypes
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

from fakeperf.core.surface import Surface
from fakeperf.native.loader import DropIns, Loader, RealLibraryError
from fakeperf.native.toolchain import RUNTIME_MARK
from fakeperf.native.windows.toolchain import WindowsToolchain

_ON_WINDOWS = sys.platform == "win32"
_FOLDER = "FAKEPERF_DLLS"
_SEARCH_PATH = "PATH" if _ON_WINDOWS else "WINEPATH"
_SITE = Path(__file__).parent / "site"


class WindowsLoader(Loader):
    toolchain = WindowsToolchain()

    def __init__(self) -> None:
        super().__init__()
        self._names: set[str] = set()

    def _prepare(self, surfaces: Sequence[Surface], hidden: frozenset[str]) -> DropIns:
        folder = self.toolchain.folder(surfaces, hidden)
        if not self._names:
            # The one place that every child of this process passes, whoever starts it.
            sys.addaudithook(self._check_child)
        self._names.update(name.lower() for name in self.toolchain.names(surfaces))
        # Wine maps Linux's root to Z:.
        spelled = str(folder) if _ON_WINDOWS else str(PureWindowsPath("Z:", folder))
        return DropIns(folder, [str(folder)], {}, {_FOLDER: spelled})

    def variables(self, drop_ins: DropIns, base: Mapping[str, str]) -> dict[str, str]:
        folder = drop_ins.variables[_FOLDER]
        variables = {_FOLDER: folder, _SEARCH_PATH: ";".join([folder, *_foreign(_SEARCH_PATH, base)])}
        # From Linux nothing says whether a list of the user's own is for Windows' Python or Linux's.
        if _ON_WINDOWS or not _foreign("PYTHONPATH", base):
            variables["PYTHONPATH"] = ";".join([str(_SITE), *_foreign("PYTHONPATH", base)])
        return variables

    def for_real_library(self, path: Path, base: Mapping[str, str]) -> dict[str, str]:
        search = ";".join([str(path.parent), *_foreign(_SEARCH_PATH, base)])
        return {name: value for name, value in base.items() if name != _FOLDER} | {_SEARCH_PATH: search}

    def real_libraries_here(self, names: tuple[str, ...]) -> list[str]:
        wanted = {name.lower() for name in names}
        loaded = ((path, handle) for path, handle in _loaded_here() if Path(path).name.lower() in wanted)
        return [path for path, handle in loaded if not hasattr(ctypes.CDLL(path, handle=handle), "fakeperf_shim_call")]

    def has_drop_ins_here(self) -> bool:
        return any(path.endswith(self.toolchain.runtime) for path, _ in _loaded_here())

    def _check_child(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen":
            executable, command, folder, environment = details
            if _FOLDER in (os.environ if environment is None else environment):
                for path in _real_libraries_near(executable, command, Path(os.fsdecode(folder or ".")), self._names):
                    raise RealLibraryError(
                        f"Windows would load the real {path} in place of fakeperf's. Move it away, or replace it "
                        "with `fakeperf libs --windows --force DIR`"
                    )


def _foreign(variable: str, environment: Mapping[str, str]) -> list[str]:
    """The entries that are not fakeperf's."""
    own = ("", str(_SITE), environment.get(_FOLDER))
    return [entry for entry in environment.get(variable, "").split(";") if entry not in own]


def _real_libraries_near(executable: Any, command: Any, working_folder: Path, names: set[str]) -> Iterator[Path]:
    """Beside each Windows program that a command names, in its working folder, and in the system's."""
    names_of_programs = [_as_program(word) for word in _words(executable, command)]
    paths = [working_folder / name for name in names_of_programs]
    if _ON_WINDOWS:
        # The first is the whole command line.
        paths += map(Path, filter(None, map(shutil.which, names_of_programs[:2])))
    # Not Path.is_file, which raises for a word that is too long.
    programs = list(filter(os.path.isfile, paths))
    system = [Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32")] * _ON_WINDOWS
    folders = [*(program.parent for program in programs), working_folder, *system] if programs else []
    for folder in dict.fromkeys(folders):
        with suppress(OSError):
            for path in [folder / name for name in names] if _ON_WINDOWS else folder.iterdir():
                if path.name.lower() in names and path.is_file() and RUNTIME_MARK not in path.read_bytes():
                    yield path.absolute()


def _words(executable: Any, command: Any) -> Iterator[str]:
    """Also those of a command line that is one of the words, as for a shell."""
    for word in map(os.fsdecode, filter(None, [executable, *(command if isinstance(command, list) else [command])])):
        yield word
        with suppress(ValueError):
            yield from (part.strip("\"'") for part in shlex.split(word, posix=False))


def _as_program(word: str) -> str:
    if not _ON_WINDOWS:
        word = word.replace("\\", "/").removeprefix("Z:").removeprefix("z:")
    return word if word.lower().endswith(".exe") else f"{word}.exe"


def _loaded_here() -> Iterator[tuple[str, int]]:
    """The path and handle of each module."""
    if sys.platform == "win32":
        kernel, needed, path = ctypes.WinDLL("kernel32"), ctypes.c_ulong(1), ctypes.create_unicode_buffer(1 << 15)
        modules = (ctypes.c_void_p * 0)()
        while needed.value > ctypes.sizeof(modules):
            modules = (ctypes.c_void_p * (1 << needed.value.bit_length()))()
            kernel.K32EnumProcessModules(ctypes.c_void_p(-1), modules, ctypes.sizeof(modules), ctypes.byref(needed))
        for handle in modules[: needed.value // ctypes.sizeof(ctypes.c_void_p)]:
            if kernel.GetModuleFileNameW(ctypes.c_void_p(handle), path, len(path)):
                yield path.value, handle
    yield from ()
