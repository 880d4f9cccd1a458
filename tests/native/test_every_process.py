"""Children and forks share the active machine, however they were started and whatever they do to their descriptors."""

import ctypes
import multiprocessing
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor

import pytest

from fakeperf import Machine, SettingError
from fakeperf.nvpw import client
from tests.native.children import PRELUDE, output, python
from tests.support import FAKEPERF, NVPW_NAME, ON_WINDOWS, only_linux, rules

pytestmark = pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
FORK = multiprocessing.get_context(None if ON_WINDOWS else "fork")
SEARCH_PATH = "PATH" if ON_WINDOWS else "LD_LIBRARY_PATH"
INSTRUCTIONS = "smsp__inst_executed.sum"
INITIALIZE = f"__import__('ctypes').CDLL('{NVPW_NAME}').NVPW_InitializeHost((__import__('ctypes').c_size_t * 2)(16))"


def in_fork(function):
    ours, theirs = FORK.Pipe(duplex=False)
    process = FORK.Process(target=lambda: theirs.send(function()))
    process.start()
    process.join(60)
    assert process.exitcode == 0
    return ours.recv()


def script(source, **options):
    command = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.run(command, text=True, capture_output=True, timeout=300, **options)


@only_linux("LD_AUDIT")
@pytest.mark.parametrize("search_path", [None, "", ":lib"])
def test_the_environment_is_as_before_once_the_machine_ends(monkeypatch, search_path):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    if search_path is not None:
        monkeypatch.setenv("LD_LIBRARY_PATH", search_path)
    before = dict(os.environ)
    with Machine():
        outer = dict(os.environ)
        assert outer["LD_LIBRARY_PATH"].endswith(f":{search_path}") == bool(search_path)
        with Machine(cupti=True):
            assert os.environ["LD_AUDIT"] != outer["LD_AUDIT"]
        assert dict(os.environ) == outer
    assert dict(os.environ) == before


def test_what_a_test_adds_to_the_search_path_stays_without_our_part(monkeypatch):
    monkeypatch.setenv(SEARCH_PATH, before := os.environ["PATH"])
    with Machine():
        os.environ[SEARCH_PATH] += f"{os.pathsep}/added"
    assert os.environ[SEARCH_PATH] == f"{before}{os.pathsep}/added"


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_pool_that_outlives_a_machine_shares_the_current_ones_faults(method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:

        def statuses(count):
            return [pool.submit(eval, INITIALIZE).result() for _ in range(count)]

        with Machine():
            assert statuses(1) == [0]
        with Machine() as outer:
            outer.fail("NVPW_InitializeHost", 1, nth=2)
            assert statuses(1) == [0]
            with Machine() as inner:
                assert statuses(3) == [0, 0, 0]
            assert statuses(2) == [1, 0]
    assert (outer.calls.total(), inner.calls.total()) == (3, 3)


@only_linux("fork")
def test_a_fork_server_from_before_any_machine_is_no_way_round_it():
    done = script(f"""
        import multiprocessing, fakeperf
        def child(source):
            process = multiprocessing.get_context("forkserver").Process(target=eval, args=[source])
            process.start(), process.join()
        child("0")
        with fakeperf.Machine() as machine:
            child({INITIALIZE!r})
        print(machine.calls.total())
    """)
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_a_session_that_a_worker_leaves_open_belongs_to_its_test(machine):
    with ProcessPoolExecutor(1, FORK) as pool:
        for _ in range(2):
            with machine.scope(violations="fail"):
                machine.expect("NVPW-SESSION-LEFT-OPEN")
                pool.submit(exec, PRELUDE + "start(); assert not begin()", {}).result()
    assert rules(machine) == []


@only_linux("fork")
@pytest.mark.parametrize("drop_ins", [True, False])
def test_a_fork_steers_and_reads_the_real_machine_through_the_python_door(drop_ins):
    with Machine(drop_ins=drop_ins, violations="ignore") as machine:
        clock = machine.clock
        start = clock.now_ns

        def child():
            machine.work("draw", instructions=1000)
            clock.advance("2 s")
            with pytest.raises(SettingError, match="unknown shape"):
                machine.work("draw", "squre")
            with machine.fail("NVPW_InitializeHost", 1):
                refused = machine.binding().unchecked.InitializeHost().status
            machine.binding().unchecked.VK_Profiler_Queue_EndPass(queue=1)
            return refused, client.profile(machine.binding(), [INSTRUCTIONS], {"draw": {}}), rules(machine)

        assert in_fork(child) == ("NVPA_STATUS_ERROR", {"draw": {INSTRUCTIONS: 1000}}, ["NVPW-NO-SESSION"])
        assert (machine.expected("draw", INSTRUCTIONS), clock.now_ns - start) == (1000, 2e9)
        assert machine.violations[0].caller[0] == __file__


@only_linux("fork")
def test_both_doors_of_a_fork_and_of_its_fork_share_their_state(machine, nv):
    def new_builder(binding):
        return binding.CounterDataBuilder_Create(pChipName="GA102").pCounterDataBuilder

    def destroy(binding, builder):
        return binding.CounterDataBuilder_Destroy(pCounterDataBuilder=builder).status

    def child():
        first, second = new_builder(machine.binding()), new_builder(nv)
        return in_fork(lambda: [destroy(nv, first), destroy(machine.binding(), second), destroy(nv, inherited)])

    inherited = new_builder(nv)
    assert in_fork(child) == ["NVPA_STATUS_SUCCESS"] * 3


@only_linux("fork")
def test_a_fork_gets_callbacks_tables_and_bad_pointers_through_the_python_door(machine):
    def child():
        heard, gpa = [], machine.binding("libGPUPerfAPIVK.so")
        callback = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p)(lambda _, text: heard.append(text))
        gpa.GpaRegisterLoggingCallback(2, callback)
        nv = machine.binding().unchecked
        found = nv.wrap("NVPW_InitializeHost", nv.NVPA_GetProcAddress("NVPW_InitializeHost"))
        return heard, found().status, gpa.unchecked.GpaGetVersion(*[0x5000] * 4)

    heard, *statuses = in_fork(child)
    assert (heard, statuses) == (
        [b"The logging callback is in place."],
        ["NVPA_STATUS_SUCCESS", "kGpaStatusErrorInvalidParameter"],
    )


@only_linux("fork")
def test_a_runner_that_forks_for_each_test_gets_its_verdict_in_the_fork(machine, nv):
    def child():
        with machine.scope():
            nv.VK_Profiler_Queue_EndPass(queue=1)
            return rules(machine)

    assert (in_fork(child), rules(machine)) == (["NVPW-NO-SESSION"], [])


@only_linux("fork")
def test_a_fork_made_by_native_code_is_served(machine, nv):
    child = ctypes.PyDLL(None).fork()
    if not child:
        nv.VK_Profiler_Queue_EndPass(queue=1)
        os._exit(0)
    os.waitpid(child, 0)
    assert [(violation.rule, violation.pid) for violation in machine.violations] == [("NVPW-NO-SESSION", child)]


@only_linux("fork")
def test_a_daemon_keeps_its_session_and_its_own_sockets(machine):
    source = """
        import select, socket
        start(); builder = new_builder()
        if os.fork(): os.wait(); destroy(builder); sys.exit()
        os.environ.clear(); os.closerange(3, 256)
        say(begin())
        os.closerange(3, 256)
        own = [end for _ in range(4) for end in socket.socketpair()]
        say(end(), destroy(builder), len(select.select(own, [], [], 0)[0]))
    """
    assert (output(machine, source), rules(machine)) == (["0"] * 4, [])


@only_linux("a limit on descriptors")
@pytest.mark.parametrize(("hard", "rule"), [(1024, "NVPW-NO-SESSION"), (16, "LOAD-CALL-UNSERVED")])
def test_a_client_with_no_descriptor_left_cannot_pass(machine, hard, rule):
    source = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (16, {hard}))
        try:
            while True: os.dup(1)
        except OSError:
            end()
    """
    subprocess.run(python(source), capture_output=True)
    assert rules(machine) == [rule]


@only_linux("a limit on descriptors")
def test_a_child_is_answered_once_the_emulator_has_descriptors_again():
    done = script(f"""
        import contextlib, os, resource, subprocess, time, fakeperf
        with fakeperf.Machine() as machine:
            command = {python("input(); say(); say(call('InitializeHost')[0])")!r}
            child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
            taken = []
            with contextlib.suppress(OSError):
                while True:
                    taken.append(os.dup(1))
            os.write(child.stdin.fileno(), b"\\n")
            child.stdout.readline(), time.sleep(0.3)
            list(map(os.close, taken))
            print(child.communicate()[0].decode(), end="")
    """)
    assert (done.stdout, done.stderr) == ("0\n", "")


def test_a_missing_symbol_is_missing_in_any_child_while_the_fault_lasts(machine):
    def found():
        return subprocess.check_output(python("say(hasattr(lib, 'NVPW_GetDeviceCount')); start()"), text=True).strip()

    with machine.fault("missing-symbol", function="NVPW_GetDeviceCount"):
        assert found() == "False"
    assert found() == "True"


@only_linux("/dev/stdout")
def test_the_trace_has_the_status_that_a_child_was_given(machine, tmp_path):
    command = python("start(); call('Device_GetPciBusIds', 0x5000, 1)")
    machine.run(command)
    assert machine.trace[-1].status == "NVPA_STATUS_INVALID_ARGUMENT"
    done = subprocess.run([*FAKEPERF, "run", "--trace", "/dev/stdout", "--", *command], text=True, capture_output=True)
    assert done.stdout.endswith('"status": "NVPA_STATUS_INVALID_ARGUMENT", "violations": ["ARG-BAD-POINTER"]}\n')
