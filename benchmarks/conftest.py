"""Collects the two sides of each target and prints their ratios. Nothing here fails on a time."""

import importlib.metadata
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
RELEASE = "243df7e"
_rows = []
_notes = []


def _amount(value, unit):
    scale, prefix = next(
        (step for step in ((1, ""), (1e3, "m"), (1e6, "µ")) if unit != "s" or value * step[0] >= 0.1), (1e9, "n")
    )
    return f"{value * scale:.3g} {prefix}{unit}"


@pytest.fixture
def report():
    """Adds a row to the table. `target` is the largest ratio of `ours` to `baseline`, and `unit` is "s" or "MB"."""

    def record(what, against, target, ours, baseline, unit="s"):
        assert min(ours, baseline) > 0
        verdict = "" if ours <= target * baseline else ", missed"
        amounts = f"{_amount(ours, unit)} | {_amount(baseline, unit)}"
        _rows.append(f"| {what} | {against} | {amounts} | {ours / baseline:.3g} | {target}{verdict} |")

    record.note = _notes.append
    return record


@pytest.fixture(scope="session")
def real_library():
    return importlib.metadata.distribution("nvidia-cuda-cupti-cu12").locate_file(
        "nvidia/cuda_cupti/lib/libnvperf_host.so"
    )


@pytest.fixture(scope="session")
def installs(tmp_path_factory):
    """The programs' folders of this checkout and of the release, installed alike, with the same other packages."""

    def install(name, source):
        folder = tmp_path_factory.mktemp(name)
        venv.create(folder)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        subprocess.run([*pip, "install", "-q", "--no-deps", source], check=True)
        [packages] = folder.glob("lib/*/site-packages")
        (packages / "others.pth").write_text(sysconfig.get_path("purelib"))
        return folder / "bin"

    return install("ours", ROOT), install("release", f"git+{ROOT.as_uri()}@{RELEASE}")


@pytest.fixture(scope="session")
def call_loop(tmp_path_factory):
    program = tmp_path_factory.mktemp("loop") / "call_loop"
    subprocess.run(["cc", "-O2", Path(__file__).with_name("call_loop.c"), "-o", program, "-ldl"], check=True)
    return program


def pytest_terminal_summary(terminalreporter):
    header = ["| What | Against | Ours | Baseline | Ratio | Target |", "|---|---|---|---|---|---|"]
    for line in (*header, *_rows, *_notes):
        terminalreporter.write_line(line)
