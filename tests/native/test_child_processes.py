import stat
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from fakeperf import FakeperfWarning, Machine
from fakeperf.contract.libraries import real_environment
from tests.native.children import output, python, spawn
from tests.support import DOES_NOTHING, native, only_linux, rules

RESOURCE_UNAVAILABLE, INVALID_OBJECT_STATE = "20", "19"


@pytest.fixture(scope="module")
def impostor(tmp_path_factory):
    """A folder with a stand-in for the real library, which answers 77."""
    folder = tmp_path_factory.mktemp("real")
    command = [
        "cc",
        "-shared",
        "-fPIC",
        "-xc",
        "-",
        "-o",
        folder / "libnvperf_host.so",
        "-Wl,-soname,libnvperf_host.so",
    ]
    subprocess.run(command, input=b"int NVPW_InitializeHost(void *p) { return 77; }", check=True)
    return folder


@only_linux("a redirection of libraries")
def test_the_drop_in_wins_over_an_rpath(machine, impostor, build_client):
    program = build_client("linked", f"-L{impostor}", "-lnvperf_host", f"-Wl,--disable-new-dtags,-rpath,{impostor}")
    assert subprocess.run([program], env=real_environment(program), capture_output=True).stdout == b"77\n"
    assert subprocess.run([program], capture_output=True).stdout == b"0\n"
    assert machine.run([program], capture_output=True).stdout == b"0\n"
    overriding = ["env", f"LD_LIBRARY_PATH={impostor}", program]
    assert machine.run(overriding, capture_output=True).stdout == b"0\n"


@only_linux("a redirection of libraries")
def test_the_drop_in_wins_over_an_absolute_path(machine, impostor):
    assert output(machine, f"say(call('InitializeHost', library=ctypes.CDLL('{impostor}/libnvperf_host.so'))[0])") == [
        "0"
    ]


@only_linux("libraries with sonames")
def test_a_real_copy_in_the_same_process_is_a_clear_error(impostor):
    script = f"import ctypes, fakeperf; ctypes.CDLL('{impostor}/libnvperf_host.so'); fakeperf.Machine().__enter__()"
    assert (
        f"the real {impostor}" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    )


def test_the_libraries_of_a_process_share_one_state(machine):
    target = native("libnvperf_target.so")
    script = f"start(); say(*call('GetDeviceCount', 0, library=ctypes.CDLL({target!r}, winmode=0))[1])"
    assert output(machine, script) == ["1"]


@only_linux("exec")
def test_state_is_per_process_and_reset_at_exec(machine):
    command = python("say(*call('GetDeviceCount', 9)[1])")
    assert output(machine, f"start(); os.execv(sys.executable, {command!r})") == ["0"]


def test_a_second_process_finds_the_counters_busy(machine):
    with spawn(machine, "start(); say(begin()); input(); end()") as first:
        assert first.stdout.readline() == "0\n"
        assert output(machine, "start(); say(begin())") == [RESOURCE_UNAVAILABLE]
        first.communicate("\n")
    assert output(machine, "start(); say(begin(), end())") == ["0", "0"]
    assert rules(machine) == []


@only_linux("fork")
def test_a_fork_keeps_host_objects_and_loses_sessions(machine):
    script = """
        start(); begin(); builder = new_builder()
        if not os.fork():
            say(os.getpid(), destroy(builder), end(), begin())
            os._exit(0)
        os.wait()
        say(destroy(builder), end())
    """
    child, *statuses = output(machine, script)
    assert statuses == ["0", INVALID_OBJECT_STATE, RESOURCE_UNAVAILABLE, "0", "0"]
    assert [(violation.rule, violation.pid) for violation in machine.violations] == [("NVPW-NO-SESSION", int(child))]


def test_eight_threads(machine):
    script = """
        statuses = []
        def churn(): statuses.extend(destroy(new_builder()) for _ in range(100))
        threads = [threading.Thread(target=churn) for _ in range(8)]
        [thread.start() for thread in threads]; [thread.join() for thread in threads]
        say(statuses.count(0))
    """
    assert output(machine, script) == ["800"]
    assert (machine.calls["NVPW_CounterDataBuilder_Create"], rules(machine)) == (800, [])


@only_linux("sh")
def test_fifty_processes(machine, impostor, build_client):
    program = build_client("linked", f"-L{impostor}", "-lnvperf_host")
    done = machine.run(["sh", "-c", 'for _ in $(seq 50); do "$0" & done; wait', program], capture_output=True)
    assert done.stdout == b"0\n" * 50
    assert len({record.pid for record in machine.trace}) == 50


def test_a_client_killed_in_mid_call_releases_its_session(machine):
    entered = threading.Event()
    machine.listen(lambda call, record: record.function.endswith("BeginSession") and entered.set())
    with spawn(machine, "start(); begin(); serve()") as child:
        assert entered.wait(60)
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(0.1)
        child.kill()
    assert rules(machine) == ["NVPW-SESSION-LEFT-OPEN"]
    assert output(machine, "start(); say(begin(), end())") == ["0", "0"]


def test_a_client_gets_errors_when_the_emulator_goes_away():
    machine = Machine(drop_ins=False)
    with spawn(machine, "start(); say(begin()); serve(); input(); say(end(), end())") as child:
        assert child.stdout.readline() == "0\n"
        machine.close()
        printed, complaint = child.communicate("\n", timeout=60)
    assert (printed, complaint.count("no emulator answers")) == ("5 5\n", 1)


@pytest.mark.parametrize("pointer", ["0x5000", "ctypes.cast(lib.NVPW_InitializeHost, ctypes.c_void_p).value"])
def test_an_unwritable_pointer_is_refused(machine, pointer):
    assert output(machine, f"start(); say(call('Device_GetPciBusIds', {pointer}, 1)[0])") == ["8"]
    assert rules(machine) == ["ARG-BAD-POINTER"]


def test_a_run_with_no_call_warns(fake_gpu):
    with pytest.warns(FakeperfWarning, match="no call"):
        fake_gpu.run(DOES_NOTHING)


@only_linux("Unix sockets")
def test_the_socket_is_private_and_removed_even_under_a_long_path(tmp_path, monkeypatch):
    Machine().__enter__().close()  # The folder that processes remember between machines stays where it is.
    threads, deep = set(threading.enumerate()), tmp_path / ("d" * 120)
    deep.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    with Machine() as machine:
        assert output(machine, "say(call('InitializeHost')[0])") == ["0"]
        assert stat.S_IMODE(Path(machine.env()["FAKEPERF_SOCKET"]).parent.stat().st_mode) == 0o700
    assert list(deep.iterdir()) == []
    assert set(threading.enumerate()) <= threads
