"""Reports and traces lose nothing, and say where a mistake was made and whether it is allowed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from fakeperf.cli import main
from tests.native.children import python
from tests.support import FAKEPERF, FIXTURES, ON_WINDOWS, only_linux

CORRECT, WRONG = python("say('client'); start()"), python("end()")
OPTIONS = pytest.mark.parametrize("option", ["--report", "--trace", "--timeline"])


def run(*arguments, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([*FAKEPERF, "run", *arguments], text=True, **streams | options)


@only_linux("/dev/stdout")
@OPTIONS
@pytest.mark.parametrize("mode", ["a", "w"])
def test_output_to_stdout_follows_what_is_there(tmp_path, option, mode):
    with (tmp_path / "log").open(mode) as log:
        print("earlier", file=log, flush=True)
        run(option, "/dev/stdout", "--", *CORRECT, stdout=log)
    first, second, rest = (tmp_path / "log").read_text().split("\n", 2)
    assert (first, second, "NVPW_VK_LoadDriver" in rest) == ("earlier", "client", True)


@only_linux("named pipes")
def test_both_can_go_to_pipes(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with subprocess.Popen(["cat", fifo], stdout=subprocess.PIPE) as reader:
        done = run("--report", fifo, "--trace", "/dev/stderr", "--", *CORRECT)
        assert sum(json.load(reader.stdout)["calls"].values()) == 2
    assert [json.loads(line)["call"] for line in done.stderr.splitlines()] == [1, 2]


@only_linux("/dev/full")
@OPTIONS
@pytest.mark.parametrize(("command", "status"), [(WRONG, 3), (CORRECT, 74)])
def test_a_full_disk_hides_neither_the_violations_nor_itself(capfd, option, command, status):
    assert main(["run", option, "/dev/full", "--", *command]) == status
    shown = capfd.readouterr().err
    assert ("NVPW-NO-SESSION" in shown, "cannot write /dev/full: No space left" in shown) == (command is WRONG, True)


@only_linux("limits on the size of files")
@OPTIONS
def test_an_existing_file_is_replaced_only_by_a_whole_one(tmp_path, option):
    import resource

    (old := tmp_path / "old").write_text("old")
    old.chmod(0o640)
    (link := tmp_path / "link").symlink_to(old)
    run("--", *CORRECT)
    cut_short = run(
        option, link, "--", *CORRECT, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
    )
    assert (cut_short.returncode, run(option, link, "--", "no-such-program").returncode) == (74, 127)
    assert old.read_text() == "old"
    run(option, link, "--", *CORRECT)
    assert ("NVPW_VK_LoadDriver" in old.read_text(), old.stat().st_mode & 0o777) == (True, 0o640)
    assert sorted(tmp_path.iterdir()) == [link, old]


@OPTIONS
def test_a_command_that_never_starts_leaves_no_file(tmp_path, option):
    assert (main(["run", option, str(tmp_path / "new"), "--", "no-such-program"]), list(tmp_path.iterdir())) == (
        127,
        [],
    )


def test_one_file_cannot_be_both(tmp_path, capfd):
    (both := tmp_path / "both").write_text("old")
    assert main(["run", "--report", str(both), "--trace", str(both), "--", "true"]) == 2
    assert ("cannot both be" in capfd.readouterr().err, both.read_text()) == (True, "old")


@pytest.mark.parametrize(
    ("allow", "status"), [("NVPW-NO-SESSION", 0), ("nvpw-no-*:*EndSession", 0), ("*:*BeginPass", 3), ("HANDLE-*", 3)]
)
def test_an_allowed_mistake_passes_and_is_still_reported(tmp_path, capfd, allow, status):
    assert main(["run", "--allow", allow, "--report", str(tmp_path / "report"), "--", *WRONG]) == status
    [violation] = json.loads((tmp_path / "report").read_text())["violations"]
    assert (violation["allowed"], "NVPW-NO-SESSION" in capfd.readouterr().err) == (not status, bool(status))


@pytest.mark.parametrize(
    ("allow", "nearest"), [("NVPW-NO-SESION", "NVPW-NO-SESSION"), ("*:NVPW_InitialiseHost", "NVPW_InitializeHost")]
)
def test_allowing_what_does_not_exist_is_refused(capfd, allow, nearest):
    assert main(["run", "--allow", allow, "--", "true"]) == 2
    assert f'the nearest is "{nearest}"' in capfd.readouterr().err


@pytest.mark.parametrize("flags", [("-g",), ("-g", "-no-pie"), ("-g", "-m32"), ("-s",)], ids=" ".join)
def test_a_native_mistake_is_shown_where_it_was_made(tmp_path, capfd, build_client, flags):
    program = shutil.copy(build_client("nvpw_frame", *flags), tmp_path / f"a client; $(b){'.exe' * ON_WINDOWS}")
    # Found only once the process has gone.
    assert main(["run", "--", str(program), "--mistake", "session-left-open"]) == 3
    [place] = [line.partition("called at ")[2] for line in capfd.readouterr().err.splitlines() if "called at" in line]
    if "-g" not in flags:
        assert place.startswith(f"{Path(program).name}+0x")
        return
    function, _, line = place.removesuffix(")").replace("\\", "/").partition(f" ({FIXTURES.as_posix()}/clients/nvpw.h:")
    assert (function, "function(" in (FIXTURES / "clients/nvpw.h").read_text().splitlines()[int(line) - 1]) == (
        "attempt",
        True,
    )
