"""The cache of built libraries, which is private to the user and addressed by content."""

import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

CACHE_VARIABLE = "FAKEPERF_CACHE"
_ADVICE = f"set {CACHE_VARIABLE} to a private folder"
_SEPARATORS = ";" if sys.platform == "win32" else ":;$"


class BuildError(Exception):
    """The drop-in libraries cannot be made here."""


def cache_folder() -> Path:
    folder = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("fakeperf", appauthor=False)).absolute()
    if set(str(folder)) & set(_SEPARATORS):
        signs = " ".join(_SEPARATORS)
        raise BuildError(f"the loader cannot use the cache {folder}, whose path holds one of {signs}; {_ADVICE}")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError as error:
        raise BuildError(f"cannot make the cache {folder} ({error.strerror}); {_ADVICE}") from error
    # Code is loaded from here, so nobody else may be able to write to it. Windows has no such bits.
    if sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
        raise BuildError(f"other users can write to the cache {folder}; {_ADVICE}")
    return folder


def cached_path(*content: object) -> Path:
    return cache_folder() / hashlib.sha256(repr(content).encode()).hexdigest()[:24]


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
                    # Windows cannot replace a DLL that is loaded.
                    if not is_whole(folder / file.name):
                        file.replace(folder / file.name)
    except OSError as error:
        raise BuildError(f"cannot write to the cache {folder.parent} ({error.strerror}); {_ADVICE}") from error


def _seal_of(library: Path) -> Path:
    return library.with_name(hashlib.sha256(library.read_bytes()).hexdigest()[:32])


def seal(library: Path) -> None:
    _seal_of(library).touch()


def is_whole(library: Path) -> bool:
    """Whether a library is still as it was sealed: cleaners delete files, and crashes cut them."""
    try:
        _seal_of(library).stat()
    except OSError:
        return False
    return True
