"""Installs the wheel, the sdist and the git checkout, and runs the demo and native clients with each, elsewhere."""

import os
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent


class Client(NamedTuple):
    """A program of fixtures/clients, the options of `fakeperf run` for it, and a part of what it prints."""

    name: str
    options: str
    prints: str
    libraries: tuple[str, ...] = ()


NVPW = Client("nvpw_frame", "", "frame/shadow")
CUDA = Client("cuda_kernels", "--cuda --device h100", "5 blocks, 10 warps, 165 threads")
VULKAN = Client("vulkan_frames", "--vulkan", "frame/shadow 1 72 0 0 0", ("-lvulkan",))


def run(*command: str | Path, folder: Path) -> str:
    # A drop-in from the user's cache would hide a C source that the package lacks.
    variables = os.environ | {"FAKEPERF_CACHE": str(folder / "cache")}
    return subprocess.run(command, cwd=folder, env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout


def clients_that_can_run() -> list[Client]:
    """Asks the system and not fakeperf, so that a broken package cannot cause a skip."""
    if Path("/usr/include/vulkan/vulkan.h").exists() and any(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")):
        return [NVPW, CUDA, VULKAN]
    lack = "the Vulkan client needs libvulkan-dev and mesa-vulkan-drivers"
    if os.environ.get("FAKEPERF_NO_SKIPS"):
        sys.exit(lack)
    print(f"SKIPPED: {lack}")
    return [NVPW, CUDA]


def check_contents(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        if strays := [name for name in archive.namelist() if not name.startswith(("fakeperf/", "fakeperf-"))]:
            sys.exit(f"the wheel holds {strays[0]}, which is no part of the package")


def check_install(source: str, programs: Path, clients: list[Client], built: Path) -> None:
    commands = {("demo",): "frame/shadow"} | {
        ("run", *client.options.split(), "--", str(built / client.name)): client.prints for client in clients
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(programs / "pip", "uninstall", "--quiet", "--yes", "fakeperf", folder=folder)
        run(programs / "pip", "install", "--quiet", source, folder=folder)
        for arguments, expected in commands.items():
            if expected not in run(programs / "fakeperf", *arguments, folder=folder):
                sys.exit(f"`fakeperf {' '.join(arguments)}` did not print {expected!r} when installed from {source}")
    if not any(programs.parent.glob("lib/*/site-packages/fakeperf/py.typed")):
        sys.exit(f"{source} lacks py.typed")
    print(f"{source}: ran the demo, {', '.join(client.name for client in clients)}")


def main() -> None:
    clients = clients_that_can_run()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for client in clients:
            code = ROOT / f"fixtures/clients/{client.name}.c"
            run("cc", "-pthread", code, "-o", client.name, *client.libraries, "-ldl", folder=folder)
        run(sys.executable, "-m", "build", "--outdir", folder, ROOT, folder=folder)
        [wheel], [sdist] = folder.glob("*-py3-none-any.whl"), folder.glob("*.tar.gz")
        check_contents(wheel)
        venv.create(folder / "venv", with_pip=True)
        for source in [str(wheel), str(sdist), *[f"git+{ROOT.as_uri()}"] * (ROOT / ".git").exists()]:
            check_install(source, folder / "venv" / "bin", clients, folder)


if __name__ == "__main__":
    main()
