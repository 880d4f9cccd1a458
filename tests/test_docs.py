"""The manual's examples run, its links lead somewhere, and its generated pages are current.

A `python` block runs as a pytest file, and each `$ ` line of a `console` block in a shell. A `sh` block is for the
commands that run this very suite, or that need a real library.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from fakeperf import Machine
from scripts.generate_docs import pages
from tests.support import ROOT, only_linux
from tests.vulkan.system import build_frames, need_renderdoc

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture
def shell(tmp_path, build_client, page, request):
    """Runs a command in a folder that looks like a user's project, with a client built as ./profiler."""
    for name in ("examples", "fixtures"):
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copy(build_client("nvpw_frame"), tmp_path / "profiler")
    for name in ("gpa_session", "nvpm_frame", "cuda_kernels"):
        shutil.copy(build_client(name), tmp_path)
    if page.name == "vulkan.md":
        need_renderdoc()
        shutil.copy(build_frames(build_client), tmp_path)
    if page.name == "windows.md":
        request.getfixturevalue("wine")
        shutil.copy(build_client("nvpw_frame", windows=True), tmp_path / "profiler.exe")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def run(command):
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, text=True, capture_output=True)
        return done.returncode, done.stdout + done.stderr

    return run


@only_linux("the shell and the library names of these examples")
@pages_with("python")
def test_python_examples(page, shell, tmp_path):
    names = []
    for index, source in enumerate(blocks(page, "python")):
        names.append(f"test_example_{index}.py")
        (tmp_path / names[-1]).write_text(source, encoding="utf-8")
    code, printed = shell(f"pytest -q {' '.join(names)}")
    assert code in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED), printed


@only_linux("the shell and the library names of these examples")
@pages_with("console")
def test_console_examples(page, shell):
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            code, printed = shell(command)
            expected = re.search(r"# exits with (\d+)", command)
            assert code == (int(expected[1]) if expected else 0), f"{command}\n{printed}"
            for line in shown.splitlines():
                for part in line.split("..."):
                    assert part.strip() in printed, f"{command}\n{printed}"


@pages_with("toml")
def test_toml_examples(page, tmp_path):
    for source in blocks(page, "toml"):
        assert tomllib.loads(source)
        if source.startswith("# scenario"):
            (tmp_path / "scenario.toml").write_text(source, encoding="utf-8")
            Machine(scenario=tmp_path / "scenario.toml").close()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_generated_pages_are_current():
    stale = [
        path.name for path, text in pages().items() if not path.exists() or path.read_text(encoding="utf-8") != text
    ]
    assert stale == [], "run `python scripts/generate_docs.py`"
