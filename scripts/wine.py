"""A Wine prefix for the tests."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_QUIET: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)


def has_wine() -> bool:
    return bool(shutil.which("wine") and shutil.which("wineserver"))


@contextmanager
def wine_prefix(folder: Path) -> Iterator[dict[str, str]]:
    """Gives its variables. NumPy needs the C runtime that comes with Python, and a debugger would slow each crash."""
    overrides = "ucrtbase=n,b;winedbg.exe=d;winemenubuilder.exe=d;mscoree=;mshtml="
    variables = {"WINEPREFIX": str(folder), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": overrides}
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"} | variables
    folder.mkdir(exist_ok=True)
    # Wine's services keep the streams of the program that starts them, so whoever read those would wait for ever.
    subprocess.run(["wineserver", "--persistent"], env=environment, check=True, **_QUIET)
    try:
        subprocess.run(["wine", "wineboot", "--init"], env=environment, check=True, timeout=600, **_QUIET)
        yield variables
    finally:
        subprocess.run(["wineserver", "--kill"], env=environment, **_QUIET)
