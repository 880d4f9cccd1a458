"""One mistake, planted at random among ways to start a process, phases and doors, is charged to its own test.

FAKEPERF_PLANTED sets how many are planted for each kind of machine.
"""

import os
import random
import textwrap
from xml.etree import ElementTree

import pytest

from tests.support import EXHAUSTIVE, ON_WINDOWS

COUNT = int(os.environ.get("FAKEPERF_PLANTED", "30"))
# A new program has no machine object, and so no Python door.
WITH_EITHER_DOOR = ("here", "thread", "os.fork", "fork")
WAYS = (
    *WITH_EITHER_DOOR, "native thread", "subprocess", "os.system", "asyncio", "posix_spawn", "grandchild", "run",
    "spawn", "forkserver", "fork pool", "spawn pool", "forkserver pool",
)  # fmt: skip
if ON_WINDOWS:
    WAYS = tuple(way for way in WAYS if "fork" not in way and way not in ("posix_spawn", "grandchild"))
PHASES = ("setup", "body", "before a skip", "teardown", "earlier fixture's teardown", "class teardown")
MACHINES = {"own": "", "module": "", "session": "", "preloaded": "fakeperf_preload = true"}

PLANTING = """
import asyncio, ctypes, multiprocessing, os, shlex, subprocess, sys, threading
from concurrent.futures import ProcessPoolExecutor

POOLS = {}
WINDOWS = os.name == "nt"
NAME = "nvperf_host.dll" if WINDOWS else "libnvperf_host.so"

def plant(way, door, wrong, machine):
    function, size = ("NVPW_VK_Profiler_Queue_BeginPass", 24) if wrong else ("NVPW_InitializeHost", 16)
    params = (ctypes.c_size_t * 3)(size, 0, 1)
    source = f"import ctypes; ctypes.CDLL('{NAME}', winmode=0).{function}((ctypes.c_size_t * 3)({size}, 0, 1))"
    command = [sys.executable, "-S", "-c", source]

    def entry():
        return getattr(machine.cdll() if door == "cdll" else ctypes.CDLL(NAME), function)

    def call():
        entry()(params)

    async def wait():
        await (await asyncio.create_subprocess_exec(*command)).wait()

    if way == "here":
        call()
    elif way == "thread":
        (thread := threading.Thread(target=call)).start(), thread.join()
    elif way == "native thread" and WINDOWS:
        kernel = ctypes.windll.kernel32
        kernel.WaitForSingleObject(kernel.CreateThread(None, 0, entry(), params, 0, None), -1)
    elif way == "native thread":
        libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
        libc.pthread_create(ctypes.byref(thread), None, entry(), params), libc.pthread_join(thread, None)
    elif way == "os.fork":
        os.waitpid(os.fork() or (call(), os._exit(0)), 0)
    elif way == "subprocess":
        subprocess.run(command, check=True)
    elif way == "os.system":
        os.system(subprocess.list2cmdline(command) if WINDOWS else shlex.join(command))
    elif way == "asyncio":
        asyncio.run(wait())
    elif way == "posix_spawn":
        os.waitpid(os.posix_spawn(command[0], command, os.environ), 0)
    elif way == "grandchild":
        subprocess.run(["sh", "-c", '"$@" & wait', "sh", *command], check=True)
    elif way == "run":
        machine.run(command, check=True)
    elif way.endswith(" pool"):
        if way not in POOLS:
            POOLS[way] = ProcessPoolExecutor(1, multiprocessing.get_context(way.split()[0]))
        POOLS[way].submit(exec, source).result()
    else:
        target = {"target": call} if way == "fork" else {"target": exec, "args": [source]}
        (process := multiprocessing.get_context(way).Process(**target)).start(), process.join()
"""
TEST = """
class Test{number}:
    @pytest.fixture(scope="class")
    @classmethod
    def wide(cls, request):
        machine = request.getfixturevalue({wider!r}) if {wider!r} else None
        yield
        act({planned!r}, "class teardown", machine)

    @pytest.fixture
    def earlier(self):
        yield (machine := [])
        act({planned!r}, "earlier fixture's teardown", machine[0])

    @pytest.fixture
    def later(self, earlier, fake_gpu):
        earlier.append(fake_gpu)
        act({planned!r}, "setup", fake_gpu)
        yield
        act({planned!r}, "teardown", fake_gpu)

    def test(self, wide, later, fake_gpu{extra}):
        act({planned!r}, "body", fake_gpu)
        if act({planned!r}, "before a skip", fake_gpu):
            pytest.skip()
"""
HEAD = """
import pytest
from planting import plant

def act(planned, phase, machine):
    if planned[0] == phase:
        plant(*planned[1:], machine)
        return True
"""


def plans(kind):
    """Each guilty test has innocent ones around it, which do the same with a correct call."""
    pick = random.Random(kind)
    for way in [*WAYS, *pick.choices(WAYS, k=max(COUNT - len(WAYS), 0))]:
        door = pick.choice(["drop-in", "cdll"]) if way in WITH_EITHER_DOOR else "drop-in"
        # Only a wider fixture's machine is still there, and within reach, when a class is torn down.
        phase = pick.choice(PHASES if kind in ("module", "session") else PHASES[:-1])
        yield from ((phase, way, door, wrong) for wrong in pick.choice([(False, True), (True, False)]))


@pytest.mark.parametrize("kind", [pytest.param(name, marks=[EXHAUSTIVE] * (name != "own")) for name in MACHINES])
def test_a_planted_mistake_fails_the_run_and_only_its_own_test(pytester, kind):
    planned, wider = list(plans(kind)), f"fake_gpu_{kind}" * (kind in ("module", "session"))
    tests = (
        TEST.format(number=number, planned=plan, wider=wider, extra=f", {wider}" * bool(wider))
        for number, plan in enumerate(planned)
    )
    pytester.makeini(f"[pytest]\n{MACHINES[kind]}")
    pytester.makepyfile(planting=textwrap.dedent(PLANTING), test_it=HEAD + "".join(tests))
    result = pytester.runpytest_subprocess("--junitxml=results.xml", "--tb=short", timeout=600)

    charged = {}
    for case in ElementTree.parse(pytester.path / "results.xml").iter("testcase"):
        for problem in (*case.iter("failure"), *case.iter("error")):
            named = "NVPW-NO-SESSION" in problem.get("message")
            charged[planned[int(case.get("classname").rpartition("Test")[2])]] = (problem.tag, named)
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert charged == {plan: ("error" if "teardown" in plan[0] else "failure", True) for plan in planned if plan[-1]}
    outcomes = result.parseoutcomes()
    assert outcomes.get("failed", 0) + outcomes.get("errors", 0) == len(planned) // 2
