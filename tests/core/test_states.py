"""State machines own their state, and the registry checks arguments before a handler runs."""

import ast
import threading

import pytest
from freezegun import freeze_time

from fakeperf import EmulatorError, Machine
from fakeperf.core.states import STATE_TABLES, StateMachine, StateTable
from fakeperf.gpa.states import Event, TraceState
from fakeperf.nvpw import client, devices
from tests.driver.renderer import INSTRUCTIONS, TIME, Queue
from tests.support import ROOT, rules, status

STATES = {type(state).__name__ for table in STATE_TABLES.values() for state in table.transitions}


def assignments_of_state(source):
    """The lines that store into an attribute named for a state, or store a member of a state enum."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
            stored = [part for part in ast.walk(node) if isinstance(getattr(part, "ctx", None), ast.Store)]
            values = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
            member = any(isinstance(v, ast.Attribute) and getattr(v.value, "id", "") in STATES for v in values)
            for part in stored:
                if isinstance(part, ast.Attribute | ast.Subscript) and (member or ast.unparse(part).endswith("state")):
                    yield node.lineno


def test_no_handler_assigns_a_state():
    assert list(assignments_of_state("a.state = b\nc.d, e = State.X, 1\nf._StateMachine__state = g\nh = i.state")) == [
        1,
        2,
        3,
    ]
    files = [file for file in (ROOT / "fakeperf").rglob("*.py") if file.match("*/core/states.py") is False]
    assert [(file, line) for file in files for line in assignments_of_state(file.read_text(encoding="utf-8"))] == []


def test_every_table_belongs_to_a_machine_whose_state_cannot_be_set():
    def descendants(kind):
        return [found for child in kind.__subclasses__() for found in (child, *descendants(child))]

    machines = [kind for kind in descendants(StateMachine) if hasattr(kind, "table")]
    assert {kind.table.name for kind in machines} == STATE_TABLES.keys()
    for kind in machines:
        with pytest.raises(AttributeError, match="no setter"):
            object.__new__(kind).state = kind.table.initial


def test_a_table_must_say_what_every_call_does_in_every_state():
    with pytest.raises(ValueError, match="no row for beginning a trace in the state tracing"):
        StateTable("partial", {TraceState.IDLE: {Event.BEGIN_TRACE: TraceState.TRACING}, TraceState.TRACING: {}})


def test_a_refused_end_of_a_pass_leaves_it_open_and_the_client_blameless(machine):
    machine.pin("dr*", INSTRUCTIONS, 1000)
    machine.pin("*aw", "smsp__inst_executed.avg", 1000)
    queue = Queue(machine)
    with queue.session():
        queue.call("BeginPass")
        queue.record(0x5000, ["draw"])
        ending = [status(queue.nv.unchecked.VK_Profiler_Queue_EndPass(queue=client.QUEUE)) for _ in range(2)]
    assert (ending, rules(machine)) == (["INVALID_ARGUMENT"] * 2, ["SCENARIO-PIN-CONFLICT"])


def test_counters_that_two_passes_of_one_session_share_make_no_image_stale(machine):
    nv = machine.binding()
    with client.Evaluator(nv, client.start_vulkan(nv)[1]) as evaluator:
        client.collect(nv, client.configure(nv, evaluator, [INSTRUCTIONS, TIME], [TIME]), {"draw": {}})
    assert rules(machine) == []


def test_setting_a_field_that_no_struct_has_is_a_bug_in_fakeperf(monkeypatch):
    monkeypatch.setattr(devices, "_answer_index", lambda nvpw, p, gpu: setattr(p, "deviceIndx", 0))
    with pytest.raises(EmulatorError) as raised, Machine(drop_ins=False) as machine:
        client.start_vulkan(machine.binding().unchecked)
    assert "deviceIndx" in str(raised.value.__cause__)


def test_a_timeout_expires_while_another_thread_keeps_calling_and_time_is_frozen(machine):
    queue = Queue(machine)
    fields = {"queue": client.QUEUE, "numOperations": 1, "timeout": 100}
    service = threading.Thread(target=queue.nv.VK_Queue_ServicePendingGpuOperations, kwargs=fields)
    with queue.session(), freeze_time():
        service.start()
        for _ in range(10_000):
            queue.nv.GetDeviceCount()
            service.join(0.002)
        assert not service.is_alive()
