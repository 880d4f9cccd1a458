"""Installs the wheel, the sdist and the git checkout, and runs the demo and a native client with each, elsewhere."""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parent.parent


def run(*command: str | Path, folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(sys.executable, "-m", "build", "--outdir", folder, ROOT, folder=folder)
        run("cc", "-pthread", ROOT / "fixtures/clients/nvpw_frame.c", "-o", "client", "-ldl", folder=folder)
        [wheel], [sdist] = folder.glob("*-py3-none-any.whl"), folder.glob("*.tar.gz")
        sources = [str(wheel), str(sdist), *[f"git+{ROOT.as_uri()}"] * (ROOT / ".git").exists()]
        venv.create(folder / "venv", with_pip=True)
        programs = folder / "venv" / "bin"
        for source in sources:
            run(programs / "pip", "uninstall", "--quiet", "--yes", "fakeperf", folder=folder)
            run(programs / "pip", "install", "--quiet", source, folder=folder)
            for arguments in (["demo"], ["run", "--", "./client"]):
                if "frame/shadow" not in run(programs / "fakeperf", *arguments, folder=folder):
                    sys.exit(f"`fakeperf {arguments[0]}` printed no ranges when installed from {source}")
            if not list(folder.glob("venv/lib/*/site-packages/fakeperf/py.typed")):
                sys.exit(f"{source} lacks py.typed")
            print(f"{source}: the demo and a native client run")


if __name__ == "__main__":
    main()
