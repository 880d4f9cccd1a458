"""Compiles shared libraries into a cache that is private to the user and addressed by content."""

import hashlib
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from fakeperf.abi.layout import NATIVE, DataModel

SOURCES = Path(__file__).parent
_ADVICE = "set FAKEPERF_CACHE to a private folder"


class BuildError(Exception):
    """The drop-in libraries cannot be made here."""


def supported() -> bool:
    return sys.platform == "linux" and (os.confstr_names.get("CS_GNU_LIBC_VERSION") is not None)


def cache_folder() -> Path:
    folder = Path(os.environ.get("FAKEPERF_CACHE") or user_cache_path("fakeperf")).absolute()
    if set(str(folder)) & set(":;$"):
        raise BuildError(f"the loader cannot use the cache {folder}, whose path holds one of : ; $; {_ADVICE}")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError as error:
        raise BuildError(f"cannot make the cache {folder} ({error.strerror}); {_ADVICE}") from error
    # Code is loaded from here, so nobody else may be able to write to it.
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise BuildError(f"other users can write to the cache {folder}; {_ADVICE}")
    return folder


def cached_path(*content: object) -> Path:
    digest = hashlib.sha256(repr((platform.machine(), *content)).encode()).hexdigest()
    return cache_folder() / digest[:24]


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """A draft to fill, which becomes `folder` at once. If that exists, damaged or made by a rival, it is mended."""
    try:
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix="draft-") as parent:
            draft = Path(parent, "draft")
            draft.mkdir(mode=0o700)
            yield draft
            try:
                draft.rename(folder)
            except OSError:
                for file in draft.iterdir():
                    file.replace(folder / file.name)
    except OSError as error:
        raise BuildError(f"cannot write to the cache {folder.parent} ({error.strerror}); {_ADVICE}") from error


def _digest_file(library: Path) -> Path:
    return library.with_name(hashlib.sha256(library.read_bytes()).hexdigest())


_verified: dict[Path, tuple[int, int]] = {}


def is_whole(library: Path) -> bool:
    """Whether a library, or a link to one, is still as it was built: cleaners delete files, and crashes cut them."""
    try:
        status = library.stat()
        if _verified.get(library) != (status.st_size, status.st_mtime_ns):
            _digest_file(library.resolve()).stat()
            _verified[library] = (status.st_size, status.st_mtime_ns)
    except OSError:
        return False
    return True


def _compiler() -> list[str]:
    if chosen := shlex.split(os.environ.get("CC", "")):
        if shutil.which(chosen[0]):
            return chosen
    elif shutil.which("cc"):
        return ["cc"]
    if importlib.util.find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc", "-fno-sanitize=undefined"]
    missing = f"$CC ({chosen[0]})" if chosen else "cc"
    raise BuildError(
        f"the drop-in libraries need a C compiler, and {missing} was not found. Install gcc or clang "
        "(`apt install gcc libc6-dev`), or fakeperf's `cc` extra (`pip install ziglang`)"
    )


def shared_library(soname: str, source: str, model: DataModel, options: Sequence[str]) -> Path:
    """Build or find a library. The options may name `versions.map`, which versions its symbols by the soname."""
    header = (SOURCES / "shim.h").read_text()
    folder = cached_path(soname, source, header, model.name, options)
    if not is_whole(folder / soname):
        with publishing(folder) as draft:
            (draft / "library.c").write_text(source)
            (draft / "shim.h").write_text(header)
            (draft / "versions.map").write_text(f"{soname} {{ global: *; }};\n")
            command = [*_compiler(), *["-m32"] * (model is not NATIVE), "-shared", "-fPIC", "-fvisibility=hidden"]
            command += ["library.c", "-o", soname, "-Wl,-soname," + soname, "-Wl,-z,nodelete", *options]
            done = subprocess.run(command, cwd=draft, capture_output=True, text=True, errors="replace")
            if done.returncode:
                raise BuildError(f"`{shlex.join(command)}` failed:\n{done.stderr}")
            _digest_file(draft / soname).touch()
    return folder / soname
