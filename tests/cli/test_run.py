import json
import os
import shutil
import signal
import subprocess

import pytest

from fakeperf.cli import main
from tests.native.children import python
from tests.support import DOES_NOTHING, FAKEPERF, NVPW_NAME, ON_WINDOWS, native, only_linux

CORRECT, WRONG = python("start(); say(begin(), end())"), python("start(); end()")
CRASH, CRASHED = ("os._exit(-0x3FFFFFFB)", -0x3FFFFFFB) if ON_WINDOWS else ("os.abort()", 128 + signal.SIGABRT)


@pytest.mark.parametrize(
    ("arguments", "status", "shown"),
    [
        (["--", *CORRECT], 0, ""),
        (["--", *WRONG], 3, "error NVPW-NO-SESSION: NVPW_VK_Profiler_Queue_EndSession"),
        (["--violations", "warn", "--", *WRONG], 0, "NVPW-NO-SESSION"),
        (["--violations", "ignore", "--", *WRONG], 0, ""),
        (["--", *python("end(); sys.exit(9)")], 9, "NVPW-NO-SESSION"),
        (["--", *python("new_builder()")], 0, "warning HANDLE-LEAKED"),
        (["--", *python(f"start(); {CRASH}")], CRASHED, "was killed"),
        (DOES_NOTHING, 0, "made no call"),
        (["--", "no-such-program"], 127, 'cannot run "no-such-program"'),
        (["--device", "h101", "--", "true"], 2, 'the nearest is "h100"'),
        (["--report", "/no/such/folder/report.json", "--", *CORRECT], 2, "cannot write"),
        ([], 2, "give a command"),
    ],
    ids=lambda value: "" if isinstance(value, list) else None,
)
def test_exit_status_and_messages(capfd, arguments, status, shown):
    assert main(["run", *arguments]) == status
    printed, complaint = capfd.readouterr()
    assert printed.split() == (["0", "0"] if status == 0 and arguments[-1] == CORRECT[-1] else [])
    assert shown in complaint if shown else complaint == ""


def test_the_report(tmp_path):
    path = tmp_path / "report.json"
    path.write_text("an older, longer report " * 1000)
    main(["run", "--report", str(path), "--violations", "ignore", "--", *python("end(); end()")])
    report = json.loads(path.read_text())
    assert (report["format"], report["calls"]) == (1, {"NVPW_VK_Profiler_Queue_EndSession": 2})
    [violation] = report["violations"]
    assert violation.keys() == {"rule", "severity", "function", "message", "pid", "count", "allowed", "location"}
    assert (violation["rule"], violation["severity"], violation["count"]) == ("NVPW-NO-SESSION", "error", 2)
    assert "NVPW_InitializeHost" in report["never_called"]
    assert not any(name.startswith("Gpa") for name in report["never_called"])


@only_linux("signals between processes")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_reach_the_command_and_nothing_is_left_behind(tmp_path, number):
    script = f"""
        import signal
        signal.signal({int(number)}, lambda *_: sys.exit(40 + end()))
        start(); say(begin()); input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = ["env", "--default-signal", *FAKEPERF, "run", "--", *python(script)]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, start_new_session=True, **pipes) as run:
        assert run.stdout.readline() == b"0\n"
        run.send_signal(number)
        assert run.wait(60) == 40
    assert list(tmp_path.iterdir()) == []


def test_libs_fills_a_folder_that_a_client_can_link_against(tmp_path, capfd, build_client):
    assert main(["libs", str(tmp_path)]) == main(["libs", str(tmp_path)]) == 0
    assert {native("libGPUPerfAPIVK.so"), native("libNVPerfSDK.so"), "fakeperf.h"} <= {
        path.name for path in tmp_path.iterdir()
    }
    linking = [tmp_path / NVPW_NAME] if ON_WINDOWS else [f"-L{tmp_path}", "-lnvperf_host", f"-Wl,-rpath,{tmp_path}"]
    program = build_client("linked", *linking, "-include", tmp_path / "fakeperf.h")
    program = shutil.copy(program, tmp_path)
    assert b"no emulator answers" in subprocess.run([program], capture_output=True).stderr
    capfd.readouterr()
    assert (main(["run", str(program)]), capfd.readouterr().out.split()) == (0, ["0"])


def test_libs_does_not_replace_a_real_library(tmp_path, capfd):
    (tmp_path / NVPW_NAME).write_text("the real one")
    assert (main(["libs", str(tmp_path)]), (tmp_path / NVPW_NAME).read_text()) == (2, "the real one")
    assert "--force" in capfd.readouterr().err


def test_the_demo_prints_a_table(capsys):
    assert main(["demo"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "500,000,000" in next(line for line in lines if line.startswith("frame/lighting"))
    assert lines[-1].endswith(" 0 violations")
