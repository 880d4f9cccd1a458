import subprocess
import sys
import textwrap

import pytest

from tests.native.children import python
from tests.support import FAKEPERF, NVPW_NAME, only_linux

BINDING = f"""
import ctypes
from fakeperf import Binding
from fakeperf.nvpw import client
from fakeperf.nvpw.tables import nvpw_abi

def load(): return Binding(ctypes.CDLL("{NVPW_NAME}"), nvpw_abi(), check=False)
def misuse(): load().VK_Profiler_Queue_EndPass(queue=1)
def begin():
    client.start_vulkan(load())
    room = dict(maxRangesPerPass=1, numTraceBuffers=1, traceBufferSize=1)
    return load().VK_Profiler_Queue_BeginSession(device=1, queue=1, **room).status
def end(): load().VK_Profiler_Queue_EndSession(queue=1)
def prefix(builder): return load().CounterDataBuilder_GetCounterDataPrefix(pCounterDataBuilder=builder).status
def new_builder(): return load().CounterDataBuilder_Create(pChipName="GA102").pCounterDataBuilder
OK = "NVPA_STATUS_SUCCESS"
"""


@pytest.fixture
def run(pytester):
    def run_tests(source, *arguments, ini="", conftest=""):
        pytester.makeconftest(conftest)
        pytester.makeini(f"[pytest]\n{ini}")
        pytester.makepyfile(helpers=BINDING, test_it="import pytest\nfrom helpers import *\n" + textwrap.dedent(source))
        return pytester.runpytest_inprocess("-p", "no:faker", "--strict-markers", *arguments)

    return run_tests


def test_a_violation_fails_the_test_with_its_rule_and_calls(run):
    result = run("""
        def test_wrong(fake_gpu): load().InitializeHost(); misuse()
        def test_next_is_fresh(fake_gpu): assert not fake_gpu.calls and not fake_gpu.violations
        def test_expected(fake_gpu): fake_gpu.expect("NVPW-NO-SESSION"); misuse()
    """)
    result.assert_outcomes(failed=1, passed=2)
    result.stdout.fnmatch_lines(
        ["*error NVPW-NO-SESSION: *EndPass*", "*1 NVPW_InitializeHost -> NVPA_STATUS_SUCCESS at *test_it.py*"]
    )


def test_an_open_session_and_a_mistake_in_teardown_are_errors_of_that_test(run):
    run("""
        @pytest.fixture
        def sloppy(fake_gpu): yield; misuse()
        def test_open(fake_gpu): begin()
        def test_teardown(sloppy): pass
    """).assert_outcomes(passed=2, errors=2)


def test_a_fixture_may_end_the_session_in_its_teardown(run):
    run("""
        @pytest.fixture
        def tidy(): yield; end()
        @pytest.fixture
        def asking(fake_gpu): yield; end()
        def test_asking(asking): begin()
        def test_earlier(tidy, fake_gpu): begin()
        def test_later(fake_gpu, tidy): begin()
        @pytest.mark.fakeperf(seed=1)
        def test_marker_alone(tidy): assert begin() == OK
    """).assert_outcomes(passed=4)


def test_a_failing_test_is_reported_once_and_a_skip_hides_nothing(run):
    result = run("""
        def test_fails(fake_gpu): begin(); assert 1 == 2
        def test_skips_with_a_session(fake_gpu): begin(); pytest.skip()
        def test_skips_after_a_mistake(fake_gpu): misuse(); pytest.skip()
        def test_gives_up_after_a_mistake(fake_gpu): misuse(); pytest.xfail()
        def test_skips_before_its_plan(fake_gpu):
            fake_gpu.expect("NVPW-NO-PASS"); fake_gpu.fault("mig"); pytest.skip()
    """)
    result.assert_outcomes(failed=3, skipped=2, errors=1, warnings=0)
    result.stdout.fnmatch_lines(["*test_fails*", "*assert 1 == 2*", "*NVPW-SESSION-LEFT-OPEN*"])


def test_fixtures_are_torn_down_in_the_usual_order_after_the_report(run):
    source = """
        ORDER = []
        def noting(name):
            @pytest.fixture(name=name)
            def fixture(request):
                yield
                ORDER.append((name, load().InitializeHost().status, request.node.reported))
            return fixture
        first, second = noting("first"), noting("second")
        def test_it(first, fake_gpu, second): pass
        def test_order(): assert ORDER == [("second", OK, "call"), ("first", OK, "call")]
    """
    conftest = "def pytest_runtest_makereport(item, call): item.reported = call.when"
    run(source, conftest=conftest).assert_outcomes(passed=2)


def test_an_indirect_parameter_sets_up_the_machine(run):
    result = run("""
        GIVEN = ["A100", ["a100", "h100"], {"devices": "a100", "gpa": "4.3"}, 7, None, [], {"device": "a100"}]
        @pytest.mark.fakeperf(devices="rtx2080", cupti=True)
        @pytest.mark.parametrize("fake_gpu", GIVEN, indirect=True)
        def test_own(fake_gpu): assert (fake_gpu.settings.devices[0], fake_gpu.settings.cupti) == ("a100", True)
        @pytest.mark.parametrize("fake_gpu_module", ["a100", "h100"], indirect=True)
        def test_wider(fake_gpu_module, fake_gpu):
            assert fake_gpu is fake_gpu_module and len(fake_gpu.settings.devices) == 1
    """)
    result.assert_outcomes(passed=5, errors=4)
    result.stdout.fnmatch_lines(["*fake_gpu takes a device's name, a list of them or a dict of settings, not 7"])


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="native TOML came with pytest 9")
@pytest.mark.parametrize("typed", ['seed = 7|gpa = 4.3|devices = "a100"', 'seed = "7"|gpa = "4.3"|devices = ["a100"]'])
def test_native_toml_values_may_have_either_type(pytester, typed):
    pytester.makepyprojecttoml("\n".join(["[tool.pytest]", *(f"fakeperf_{line}" for line in typed.split("|"))]))
    pytester.makepyfile("""
        import fakeperf
        def test_it(fake_gpu):
            assert (fake_gpu.settings.gpa, fake_gpu.settings.devices) == ("4.3", ("a100",))
            asked = ("a", "gpu__time_duration.sum")
            assert fake_gpu.expected(*asked) == fakeperf.Machine("a100", seed=7).expected(*asked)
    """)
    pytester.runpytest_inprocess("-p", "no:faker").assert_outcomes(passed=1)


def test_what_the_ini_file_and_markers_allow_adds_up(run):
    source = """
        def null(): load().library.NVPW_GetDeviceCount(None)
        @pytest.mark.fakeperf(allow="ARG-*")
        def test_both(fake_gpu_module): misuse(); null()
        def test_the_markers_ends_with_its_test(fake_gpu_module): null()
    """
    run(source, ini="fakeperf_allow = NVPW-NO-SESSION:*EndPass").assert_outcomes(passed=1, failed=1)


def test_markers_override_the_ini_file_from_the_outside_in(run):
    source = """
        pytestmark = pytest.mark.fakeperf(nvpw="cuda-12.4", devices=["a100"])
        @pytest.mark.fakeperf(devices=["h100"])
        def test_settings(fake_gpu):
            settings = fake_gpu.settings
            assert (settings.devices, settings.nvpw, settings.gpa) == (("h100",), "cuda-12.4", "3.17")
            misuse()
        @pytest.mark.fakeperf(sead=1)
        def test_typo(): pass
    """
    result = run(source, ini="fakeperf_devices = rtx2080 rtx4090\nfakeperf_violations = warn")
    result.assert_outcomes(passed=1, errors=1, warnings=1)
    result.stdout.fnmatch_lines(['*unknown setting "sead"; the nearest is "seed"*'])


@pytest.mark.parametrize("scope", ["module", "session"])
def test_wider_fixtures_keep_state_while_faults_and_violations_stay_per_test(run, scope):
    run(f"""
        @pytest.fixture(scope="{scope}")
        def builder(fake_gpu_{scope}):
            made = new_builder(); begin()
            yield made
            end(); load().CounterDataBuilder_Destroy(pCounterDataBuilder=made)
        def test_fault(builder, fake_gpu):
            fake_gpu.fail("*GetCounterDataPrefix", "NVPA_STATUS_ERROR")
            assert prefix(builder) != OK
        def test_wrong(builder): misuse()
        def test_kept(builder): assert prefix(builder) == OK
        def test_unrelated_is_fresh(fake_gpu): assert begin() == OK; end()
    """).assert_outcomes(passed=3, failed=1, warnings=0)


def test_a_binding_that_loads_at_import_keeps_its_handles(pytester):
    pytester.makeini("[pytest]\nfakeperf_preload = true")
    pytester.makepyfile(helpers=BINDING, conftest="import helpers\nhelpers.BUILDER = helpers.new_builder()")
    pytester.makepyfile("""
        from helpers import *
        def test_first(fake_gpu): assert prefix(BUILDER) == OK and fake_gpu.calls.total() == 1
        def test_open(): begin()
        def test_next(): assert prefix(BUILDER) == begin() == OK; end()
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=3, errors=1, warnings=1)


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_session_left_open_at_import_fails_the_run(pytester, workers):
    pytester.makeini("[pytest]\nfakeperf_preload = true")
    pytester.makepyfile(helpers=BINDING, test_it="from helpers import *\nbegin()\ndef test_fine(): assert OK")
    result = pytester.runpytest_subprocess("-n", workers)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*violations outside any test*", "*NVPW-SESSION-LEFT-OPEN*"])


def test_an_unused_plugin_imports_nothing_heavy(pytester):
    pytester.makepyfile("""
        import sys
        def test_imports(request):
            assert request.config.pluginmanager.has_plugin("fakeperf")
            assert not {"numpy", "faker", "freezegun", "fakeperf.machine"} & sys.modules.keys()
    """)
    pytester.runpytest_subprocess("-p", "no:faker").assert_outcomes(passed=1)


def test_an_extension_that_joins_its_thread_with_the_gil_fails_with_the_cause(pytester, build_client):
    extension = build_client("joins_with_gil", "-shared")
    pytester.makepyfile(f"""
        import ctypes
        def test_holding(fake_gpu): ctypes.PyDLL({str(extension)!r}).call_from_a_thread_and_join()
        def test_releasing(fake_gpu):
            assert ctypes.CDLL({str(extension)!r}).call_from_a_thread_and_join() == 0
            assert fake_gpu.calls["NVPW_InitializeHost"]
    """)
    result = pytester.runpytest_subprocess(timeout=300)
    result.assert_outcomes(failed=1, passed=1)
    result.stdout.fnmatch_lines(["*LOAD-CALL-UNSERVED*waited in vain for the GIL*"])


def test_a_call_that_was_given_up_leaves_nothing_to_the_next_test(pytester, build_client):
    extension = build_client("joins_with_gil", "-shared")
    pytester.makepyfile(f"""
        import ctypes, threading, time
        from fakeperf.native.hub import hub
        next_test = threading.Event()
        def test_holding(fake_gpu):
            # As on a busy machine, the server's thread gets no turn until the next test.
            for server in hub.servers.values(): server._tick = next_test.wait
            time.sleep(0.5)
            ctypes.PyDLL({str(extension)!r}).call_from_a_thread_and_join()
        def test_releasing(fake_gpu):
            next_test.set()
            assert ctypes.CDLL({str(extension)!r}).call_from_a_thread_and_join() == 0
            assert set(fake_gpu.calls.values()) == {{1}}, fake_gpu.calls
    """)
    pytester.runpytest_subprocess(timeout=300).assert_outcomes(failed=1, passed=1)


def test_an_extension_that_joins_its_thread_with_the_gil_runs_under_fakeperf_run(pytester, build_client):
    extension = build_client("joins_with_gil", "-shared")
    pytester.makepyfile(f"""
        import ctypes
        def test_extension(): assert ctypes.PyDLL({str(extension)!r}).call_from_a_thread_and_join() == 0
        def test_fixture_still_works(fake_gpu):
            ctypes.CDLL("{NVPW_NAME}").NVPA_GetProcAddress(b"")
            assert fake_gpu.calls
    """)
    done = subprocess.run(
        [*FAKEPERF, "run", "--", sys.executable, "-m", "pytest"], capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


@only_linux("fork and Unix sockets")
def test_the_socket_that_tests_share_survives_a_cleaner_and_leaves_no_thread_to_a_fork(pytester):
    pytester.makepyfile(f"""
        import os, shutil, subprocess, sys, threading
        CHILD = {python("call('InitializeHost')")!r}
        def test_cleaner(fake_gpu): shutil.rmtree(os.path.dirname(os.environ["FAKEPERF_SOCKET"]))
        def test_child(fake_gpu):
            subprocess.run(CHILD, check=True)
            assert fake_gpu.calls["NVPW_InitializeHost"] == 1
        def test_fork():
            os.waitpid(os.fork() or os._exit(0), 0)
            assert threading.active_count() == 1
        def test_child_again(fake_gpu): test_child(fake_gpu)
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=4)
