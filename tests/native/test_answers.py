"""Answers that a drop-in repeats by itself. A repeat is counted, and leaves no record in the trace."""

import ctypes

import pytest

from fakeperf import Machine
from tests.native.children import output, spawn
from tests.support import CUDA_DROP_INS, only_linux, rules

pytestmark = only_linux(CUDA_DROP_INS)
ASK = """
cupti, cuda = ctypes.CDLL("libcupti.so"), ctypes.CDLL("libcudart.so")
def ask(function, *arguments):
    return function(ctypes.byref(value := ctypes.c_int(-1)), *arguments), value.value
"""
EACH_LINE = (
    ASK
    + """
for line in sys.stdin:
    say(*{ask(cupti.cuptiGetVersion) for _ in range(100)})
"""
)


@pytest.fixture
def machine():
    with Machine(["h100", "rtx3090"], cuda=True, violations="ignore") as made:
        yield made


def version(times):
    found, function = ctypes.c_uint32(), ctypes.CDLL("libcupti.so").cuptiGetVersion
    return [(function(ctypes.byref(found)), found.value) for _ in range(times)]


def hundred_more(child):
    print(file=child.stdin, flush=True)
    return child.stdout.readline().strip()


def test_repeats_are_counted_exactly_across_threads_forks_and_a_kill(machine):
    script = """
def many():
    say(*{ask(cupti.cuptiGetVersion)[1] for _ in range(2000)})
many()
if not os.fork():
    many(), os._exit(0)
os.wait()
threads = [threading.Thread(target=many) for _ in range(3)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
os.kill(os.getpid(), 9)
"""
    with spawn(machine, ASK + script) as child:
        assert child.stdout.read().split() == ["130001"] * 5
    assert (machine.calls["cuptiGetVersion"], len(machine.trace)) == (5 * 2000, 2)


def test_each_set_of_arguments_has_its_own_answer(machine):
    script = "say(*(ask(cuda.cudaDeviceGetAttribute, key, gpu)[1] for key in (75, 76) * 2 for gpu in (0, 1, 2)))"
    assert output(machine, ASK + script) == ["9", "8", "-1", "0", "6", "-1"] * 2
    assert (machine.calls["cudaDeviceGetAttribute"], len(machine.trace)) == (12, 8)


def test_a_fault_strikes_a_child_that_already_repeats_and_counts_from_there(machine):
    with spawn(machine, EACH_LINE) as child:
        assert hundred_more(child) == "(0, 130001)"
        with machine.fail("cuptiGetVersion", "CUPTI_ERROR_UNKNOWN", nth=100):
            assert "(999, -1)" in hundred_more(child)
        assert hundred_more(child) == "(0, 130001)"
        assert (machine.calls["cuptiGetVersion"], len(machine.trace)) == (300, 102)


def test_a_listener_hears_every_call(machine):
    version(5)
    heard = []
    machine.listen(lambda call, record: heard.append(record.function))
    version(5)
    assert (len(heard), machine.calls["cuptiGetVersion"]) == (5, 10)


def test_each_machine_and_scope_has_its_own_answers_and_counts(machine):
    assert set(version(10)) == {(0, 130001)}
    with Machine("h100", cuda=True, nvpw="cuda-12.4") as inner:
        assert set(version(7)) == {(0, 22)}
    assert set(version(10)) == {(0, 130001)}
    with machine.scope():
        version(3)
        assert machine.calls["cuptiGetVersion"] == 3
    assert (inner.calls["cuptiGetVersion"], machine.calls["cuptiGetVersion"], len(machine.trace)) == (7, 20, 2)


def test_a_bad_pointer_in_a_repeat_is_a_violation(machine):
    script = "ask(cupti.cuptiGetVersion); say(*(cupti.cuptiGetVersion(ctypes.c_void_p(at)) for at in (0, 1 << 40)))"
    assert output(machine, ASK + script) == ["1", "1"]
    assert (rules(machine), machine.calls["cuptiGetVersion"]) == (["ARG-NULL-POINTER", "ARG-BAD-POINTER"], 3)
