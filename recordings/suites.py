"""The recorded suites, and how to run each one's probe on fakeperf or on a real library."""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recordings.comparison import broke_off

FOLDER = Path(__file__).parent
_FAKEPERF = (sys.executable, "-m", "fakeperf")
_WHEELS = Path(sysconfig.get_path("purelib"), "nvidia", "cu13")

Command = Sequence[str | Path]
Observations = dict[str, Any]
Run = Callable[[Command], str]


class ProbeFailed(Exception):
    pass


def output_of(command: Command, **variables: str) -> str:
    try:
        done = subprocess.run(command, cwd=FOLDER.parent, env=os.environ | variables, capture_output=True, text=True)
    except FileNotFoundError as error:
        raise ProbeFailed(f"{command[0]} is not installed") from error
    if done.returncode:
        raise ProbeFailed(f"`{' '.join(map(str, command))}` ended with {done.returncode}:\n{done.stderr}")
    return done.stdout


def _python(module: str, *arguments: str) -> Callable[[Run], Observations]:
    return lambda run: json.loads(run([sys.executable, "-m", f"recordings.{module}", *arguments]))


def _sessions(run: Run) -> Observations:
    """The lines that the C++ client prints in each case. The drop-ins lend it only their names, to link with."""
    include = Path(os.environ.get("CUDA_HOME", _WHEELS), "include")
    if not (include / "cupti_range_profiler.h").exists():
        raise ProbeFailed(f"{include} lacks the headers of CUDA 13. Use `tox -e recordings`, or set CUDA_HOME")
    with tempfile.TemporaryDirectory() as folder:
        client, source = Path(folder, "sessions"), FOLDER / "cupti/sessions/sessions.cpp"
        output_of([*_FAKEPERF, "libs", "--cuda", folder])
        output_of(["g++", f"-I{include}", source, "-o", client, f"-L{folder}", "-l:libcupti.so.13", "-l:libcuda.so.1"])
        cases = output_of([client], LD_LIBRARY_PATH=folder).split()
        return {case: run([client, case]).splitlines() for case in sorted(cases)}


@dataclass(frozen=True)
class Suite:
    recording: Path
    probe: Callable[[Run], Observations]
    machine: str
    """Options of `fakeperf run`, for the machine that the recording was made on."""
    makes_mistakes: bool = True
    """If not, a violation fails the suite."""

    def recorded(self) -> Observations:
        return dict(json.loads(self.recording.read_text())["cases"])

    def record(self, origin: str) -> int:
        """Replaces the recording with what the real library answers, and returns the number of cases."""
        cases = self.probe(output_of)
        if broken := [case for case, seen in cases.items() if broke_off(seen)]:
            raise ProbeFailed(f"the recording is left as it was, since {broken[0]} gave {json.dumps(cases[broken[0]])}")
        self.recording.write_text(json.dumps({"origin": origin, "cases": cases}, indent=1) + "\n")
        return len(cases)

    def on_fakeperf(self) -> Observations:
        return self.probe(self._run_on_fakeperf)

    def _run_on_fakeperf(self, command: Command) -> str:
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.json")
            options = [*self.machine.split(), "--violations", "ignore" if self.makes_mistakes else "fail"]
            printed = output_of(
                [*_FAKEPERF, "run", *options, "--report", report, "--", *command], PROBE_NO_GRAPHICS="1"
            )
            if not json.loads(report.read_text())["calls"]:
                raise ProbeFailed("fakeperf served no call, so some other library answered")
        return printed


_H100, _NO_GPU = "--device h100 --nvpw cuda-13.0", "--device none --nvpw"
SUITES = {
    **{
        f"nvpw-{part}": Suite(FOLDER / f"nvpw/{part}/recorded.json", _python("nvpw.probe", part), machine)
        for part, machine in (("host", f"{_NO_GPU} cuda-12.4"), ("target", f"{_H100} --cupti"), ("sampler", _H100))
    },
    **{
        f"gpa-{version}": Suite(
            FOLDER / f"gpa/recorded-{version}.json", _python("gpa.probe", version), f"--device rx6800xt --gpa {version}"
        )
        for version in ("3.7", "3.17", "4.3")
    },
    "cupti-host": Suite(FOLDER / "cupti/host/recorded.json", _python("cupti.probe"), f"{_NO_GPU} cuda-13.0 --cupti"),
    "cupti-sessions": Suite(
        FOLDER / "cupti/sessions/recorded.json", _sessions, f"{_H100} --cuda", makes_mistakes=False
    ),
    "cuda": Suite(FOLDER / "cuda/recorded.json", _python("cuda.probe"), f"{_H100} --cuda"),
}
