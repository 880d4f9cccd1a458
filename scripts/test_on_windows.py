"""Runs pytest on a Windows Python under Wine, with that Python and mingw-w64 from conda-forge.

python -m scripts.test_on_windows [PYTEST ARGUMENT...]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath
from subprocess import PIPE, STDOUT

from scripts.wine import has_wine, wine_prefix

ROOT = Path(__file__).parent.parent
# pip reads the markers of dependencies as on Linux, and would leave these out.
_ONLY_ON_WINDOWS = ("colorama", "tzdata")
_LEFT_BEHIND = (".git", ".tox", ".venv", ".*_cache", ".hypothesis", "__pycache__")
_PROGRAMS = ("", "Library/bin", "Library/mingw-w64/bin")


def install(folder: Path) -> None:
    conda = ["micromamba", "create", "--quiet", "--yes", "--platform=win-64", "--channel=conda-forge"]
    subprocess.run([*conda, "--prefix", str(folder), "python=3.11", "m2w64-gcc"], check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", f"{folder}/Lib/site-packages"]
    wheels = ["--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:"]
    subprocess.run([*pip, *wheels, f"{ROOT}[test]", *_ONLY_ON_WINDOWS], check=True)


def main() -> int:
    if not (has_wine() and shutil.which("micromamba")):
        print("SKIPPED: the tests on a Windows Python need wine and micromamba")
        return int(bool(os.environ.get("FAKEPERF_NO_SKIPS")))
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        python = Path(name, "python")
        installed = pool.submit(install, python)
        with wine_prefix(Path(name, "wine")) as variables:
            installed.result()
            folders = (str(PureWindowsPath("Z:", python, part)) for part in _PROGRAMS)
            environment = os.environ | variables | {"WINEPATH": ";".join(folders), "LC_ALL": "C.UTF-8"}
            environment.pop("FAKEPERF_CACHE", None)
            # A copy, since pytest caches compiled tests with their paths in them.
            checkout = shutil.copytree(ROOT, Path(name, "checkout"), ignore=shutil.ignore_patterns(*_LEFT_BEHIND))
            command = ["wine", f"{python}/python.exe", "-m", "pytest", *sys.argv[1:]]
            # Through pipes, since Python under Wine 8 cannot use a stream that is a file.
            with subprocess.Popen(
                command, cwd=checkout, env=environment, stdin=PIPE, stdout=PIPE, stderr=STDOUT
            ) as run:
                assert run.stdout
                for line in run.stdout:
                    print(line.decode(errors="replace").rstrip(), flush=True)
            return run.returncode


if __name__ == "__main__":
    sys.exit(main())
