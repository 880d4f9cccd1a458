"""`fakeperf run --timeline`, with C clients."""

import json
import subprocess
import sys

import pytest

from fakeperf.cli import main
from tests.native.children import python
from tests.support import CUDA_DROP_INS, DOES_NOTHING, only_linux
from tests.timeline.reader import Timeline, spelled
from tests.vulkan.system import build_frames


@pytest.fixture
def run(path, tmp_path):
    """Gives the exit status and the timeline, which has every call and violation that the report has."""

    def run_command(options, *command):
        files = ["--timeline", str(path), "--report", str(tmp_path / "report")]
        status = main(["run", *files, *options.split(), "--", *map(str, command)])
        timeline, report = Timeline(path), json.loads((tmp_path / "report").read_text())
        assert sum(not event.is_mark for event in timeline.events("thread")) == sum(report["calls"].values())
        assert len(timeline.marks) == sum(violation["count"] for violation in report["violations"])
        return status, timeline

    return run_command


@pytest.mark.parametrize(
    ("mistake", "status", "frame"),
    [("none", 0, "frame[shadow; lighting]"), ("open-range", 3, "frame (left open)[shadow; lighting]")],
)
def test_nvpw(run, build_client, mistake, status, frame):
    code, timeline = run("", build_client("nvpw_frame"), "--mistake", mistake)
    [session] = timeline.row("Vulkan queue")
    assert (code, {spelled(pass_.inside) for pass_ in session.inside}) == (status, {frame})
    assert len(timeline.rows("thread")) == 2


def test_gpa(run, build_client):
    status, timeline = run("--device rx6800xt", build_client("gpa_session"), "GPUTime")
    assert (status, timeline.text("GPA context")) == (0, "session[pass 0[sample 0; sample 1; sample 2]]")


def test_nvpm(run, build_client):
    status, timeline = run("", build_client("nvpm_frame"))
    experiment, *samples = timeline.row("NVPM context")
    assert (status, str(experiment.inside[0]), len(samples)) == (0, "pass 0[object 0; object 1; object 2]", 4)


@only_linux(CUDA_DROP_INS)
def test_a_thread_and_a_context_for_each_gpu(run, build_client):
    status, timeline = run("--cuda --device h100 --device h100", build_client("cuda_kernels"), "forget-disable")
    assert (status, len(timeline.rows("thread"))) == (3, 3)
    for gpu in range(2):
        [session] = timeline.row(f"CUDA context (GPU {gpu})")
        assert (session.name, [len(pass_.inside) for pass_ in session.inside]) == ("session (left open)", [3])


@pytest.mark.parametrize(("mistake", "status"), [("none", 0), ("submitted-late", 3)])
def test_a_real_vulkan_program(run, build_client, mistake, status):
    code, timeline = run("--vulkan", build_frames(build_client), "--mistake", mistake)
    passes = [event for event in timeline.events("Vulkan queue") if event.kind == "pass"]
    held = {tuple(event.name for event in pass_.inside) for pass_ in passes}
    assert (code, held) == (status, {() if status else ("frame", "submit")})


def test_a_command_that_is_killed(run):
    status, timeline = run("", *python("start(); begin(); os.kill(os.getpid(), 9)"))
    assert status not in (0, 3)
    assert (timeline.text("Vulkan"), spelled(timeline.marks)) == ("session (never ended)", "!NVPW-SESSION-LEFT-OPEN")


def test_a_command_that_makes_no_call(run):
    status, timeline = run("", *DOES_NOTHING)
    assert (status, timeline.all_rows) == (0, [])


@pytest.mark.parametrize("bad", ["absent/file", "."])
def test_a_bad_file_is_refused_before_the_command_runs(tmp_path, capfd, bad):
    assert main(["run", "--timeline", str(tmp_path / bad), "--", sys.executable, "-c", "print('ran')"]) == 2
    shown = capfd.readouterr()
    assert (shown.out, "cannot write" in shown.err, list(tmp_path.iterdir())) == ("", True, [])


def test_it_cannot_share_a_file(path, capfd):
    assert main(["run", "--trace", str(path), "--timeline", str(path), "--", *DOES_NOTHING]) == 2
    assert ("cannot" in capfd.readouterr().err, list(path.parent.iterdir())) == (True, [])


def test_it_is_not_imported_unless_it_is_asked_for():
    source = "import sys, fakeperf.cli as cli; cli.main(sys.argv[1:]); sys.exit('fakeperf.timeline' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", source, "run", "--", *python("start()")], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
