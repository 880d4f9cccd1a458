"""The manual's examples run, its links lead somewhere, and its generated pages are current.

A page's code blocks are taken in order, in one folder:

- A block whose first line is a comment with a file's name, such as `# test_profiler.py`, is saved as that file.
- Each `$ ` line of a `console` block runs in a shell, and must print the lines under it, in that order. There, `...`
  stands for any text. The exit status is 0, unless a comment says `exits with N`.
- Any other `python` block runs as a pytest file.
- A `sh` block does not run. It is for installing, for running this very suite, or for what needs a real library.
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
from tests.vulkan.system import need_headers, need_renderdoc

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w-]+\.\w+)\n")
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def pages_with(*languages):
    chosen = [page for page in PAGES if any(language in languages for language, _ in blocks(page))]
    return pytest.mark.parametrize("page", chosen, ids=name_of)


@pytest.fixture
def shell(tmp_path, build_client, page, request):
    """Runs a command. A start page begins in an empty folder, and the others in a clone with the C clients built."""
    if page.parent.name != "start":
        for name in ("examples", "fixtures"):
            (tmp_path / name).symlink_to(ROOT / name)
        shutil.copy(build_client("nvpw_frame"), tmp_path / "profiler")
        for name in ("gpa_session", "nvpm_frame", "cuda_kernels"):
            shutil.copy(build_client(name), tmp_path)
    if name_of(page) == "start/vulkan.md":
        need_renderdoc()
        need_headers()
    if name_of(page) == "start/windows.md":
        request.getfixturevalue("wine")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "CLONE": str(ROOT)}
    environment["PY_COLORS"] = "0"

    def run(command):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=environment, text=True, **output)
        return done.returncode, done.stdout

    return run


def first_line_not_printed(shown, printed):
    remaining = (" ".join(line.split()) for line in printed.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
        if pattern not in ("", ".*") and not any(re.fullmatch(pattern, each) for each in remaining):
            return line
    return None


@pytest.mark.parametrize(
    ("shown", "missing"),
    [("a 1\nc 3", None), ("a  ...\n...\n... 3", None), ("c 3\na 1", "a 1"), ("b 2", "b 2"), ("a ... 3", "a ... 3")],
)
def test_shown_output_is_whole_lines_in_order(shown, missing):
    assert first_line_not_printed(shown, "a 1\nb 22\nc 3\n") == missing


@only_linux("the shell and the library names of these examples")
@pages_with("python", "console")
def test_examples(page, shell, tmp_path):
    unnamed = []
    for language, text in blocks(page):
        if named := FILE_NAME.match(text):
            (tmp_path / named[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            unnamed.append(f"test_example_{len(unnamed)}.py")
            (tmp_path / unnamed[-1]).write_text(text, encoding="utf-8")
        elif language == "console":
            for command, shown in COMMAND.findall(text):
                code, printed = shell(command)
                expected = re.search(r"# exits with (\d+)", command)
                assert code == (int(expected[1]) if expected else 0), f"{command}\n{printed}"
                assert first_line_not_printed(shown, printed) is None, f"{command}\n{printed}"
    if unnamed:
        code, printed = shell(f"pytest -q {' '.join(unnamed)}")
        assert code in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED), printed


@pages_with("toml")
def test_toml_examples_are_scenarios_or_pytest_settings(page, tmp_path):
    for source in (text for language, text in blocks(page) if language == "toml"):
        if "tool" not in tomllib.loads(source):
            (tmp_path / "scenario.toml").write_text(source, encoding="utf-8")
            Machine(scenario=tmp_path / "scenario.toml").close()


def test_no_example_hides_in_an_indented_block():
    assert [name_of(page) for page in PAGES if re.search("```(python|console|toml)", prose(page))] == []


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    linked = {path for path, _ in links(readme)}
    assert [name_of(page) for page in others if page.resolve() not in linked] == []


def test_the_readmes_test_command_is_the_one_that_ci_runs():
    command = (ROOT / ".ci/run").read_text(encoding="utf-8").splitlines()[-1]
    assert ("sh", f"{command}\n") in blocks(ROOT / "README.md")


def test_generated_pages_are_current():
    stale = [
        path.name for path, text in pages().items() if not path.exists() or path.read_text(encoding="utf-8") != text
    ]
    assert stale == [], "run `python scripts/generate_docs.py`"
