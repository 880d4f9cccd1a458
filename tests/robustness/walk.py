"""A state machine that calls a library's whole surface in any order, with mostly sensible arguments."""

import ctypes
import os
from collections import defaultdict

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from fakeperf import Machine
from fakeperf.abi.ctypes_view import prototype
from fakeperf.abi.layout import NATIVE
from fakeperf.core.states import StateMachine
from tests.robustness.arena import UNMAPPED, Arena

SETTINGS = settings(
    max_examples=int(os.environ.get("FAKEPERF_WALKS", "6")),
    stateful_step_count=30,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
WILD_NUMBERS = (0, 1, 2, 3, 7, 255, 65535, 2**20, 2**31 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1)
CALLS_PER_STEP = 20


class Walk(RuleBasedStateMachine):
    """Subclasses say which library, and teach it good arguments by field name or by type."""

    soname = ""
    options = ()
    changes_state_on_failure = ()
    """Endings of the names of functions that do so in the real library too."""

    def __init__(self):
        super().__init__()
        self.machine = Machine(violations="ignore", drop_ins=False, **dict(self.options))
        self.surface = self.machine._doors.surface(self.soname)
        self.abi, self.arena = self.surface.abi, Arena()
        self.known = defaultdict(list)
        self.room = self.arena.block(size=1 << 16)
        self.wild_pointers = [
            0,
            UNMAPPED,
            2**64 - 8,
            self.arena.block(b"x" * 8),
            self.arena.text(b"\xff\xfe"),
            self.room + 1,
        ]
        self.callback = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 0)
        self.prepare()

    def prepare(self):
        raise NotImplementedError

    def teardown(self):
        self.machine.close()
        self.arena.close()
        assert self.machine.crash is None

    def choose_function(self, random):
        return random.choice(sorted(self.surface.functions))

    @rule(random=st.randoms(use_true_random=True))
    def calls(self, random):
        for _ in range(CALLS_PER_STEP):
            function = self.choose_function(random)
            before = self.states()
            result = self.call(function, random, wildness=random.choice((0, 0, 0.1, 0.4)))
            if self.machine.crash:
                raise self.machine.crash
            failed = result and function in self.surface.status_functions
            if failed and not function.endswith(self.changes_state_on_failure):
                assert {machine: machine.state for machine in before} == before, f"{function} failed, yet changed state"

    def call(self, function, random, wildness):
        arguments = self.abi.signature(function).arguments
        target = self.abi.pointee(arguments[0].type) if len(arguments) == 1 else None
        native = prototype(self.abi, function)(self.machine.cdll(self.soname)._thunks.address(function))
        if not (target or "").endswith("_Params") or random.random() < wildness / 4:
            values = [self.value(name, type_, random, wildness) for type_, name in arguments]
            pairs = zip(native.argtypes, values, strict=True)
            result = native(
                *(kind.from_buffer_copy(value) if isinstance(value, bytes) else value for kind, value in pairs)
            )
            self.learn_handles()
            return result
        layout = self.abi.layout(target, NATIVE)
        fields = {name: self.value(name, field.type, random, wildness) for name, field in layout.fields.items()}
        if random.random() >= wildness / 4:
            fields |= {"structSize": layout.end, "pPriv": 0}
        result = native(self.arena.block(layout.pack(**fields)))
        self.learn_handles()
        return result

    def value(self, name, type_, random, wildness):
        code, size, _ = self.abi.storage(type_, NATIVE)
        wild = random.random() < wildness
        if code.endswith("s"):
            return random.randbytes(size) if wild else self.known.get(type_, [bytes(size)])[0]
        if code in "fd":
            return random.choice([0.0, -1.0, 1e38, float("nan"), float("inf")]) if wild else 1.0
        if name == "timeout":
            return 0
        if self.abi.resolve(type_) in self.abi.callbacks:
            return random.choice([0, UNMAPPED]) if wild else ctypes.cast(self.callback, ctypes.c_void_p).value
        choices = self.known.get(name) or self.known.get(type_)
        if self.abi.is_pointer(type_):
            if handles := self.handles_for(type_):
                choices = handles
            return random.choice(self.wild_pointers if wild else choices or [self.room])
        number = random.choice(WILD_NUMBERS if wild else choices or (0, 0, 1, 1, 2)) % 2 ** (8 * size)
        return number - 2 ** (8 * size) if code.islower() and number >> 8 * size - 1 else number

    def handles_for(self, type_):
        """The newest handles of the kind that an opaque type is named after."""
        return next(
            (
                handles[-2:]
                for kind, handles in self.known.items()
                if kind.startswith("&") and kind[1:] in type_ and not self.abi.pointee(type_)
            ),
            None,
        )

    def learn_handles(self):
        for handle, entry in self.machine._emulator.own_process.handles.live.items():
            if handle not in self.known["&" + entry.kind]:
                self.known["&" + entry.kind].append(handle)

    def states(self):
        """The state of every state machine in the process, by its owner."""
        process = self.machine._emulator.own_process
        found, seen, queue = (
            {},
            set(),
            [*process.states.values(), *(entry.target for entry in process.handles.live.values())],
        )
        while queue:
            item = queue.pop()
            if id(item) in seen or hasattr(item, "__deepcopy__"):
                continue
            seen.add(id(item))
            attributes = getattr(item, "__dict__", None) or {
                name: getattr(item, name, None) for name in getattr(item, "__slots__", ())
            }
            if isinstance(item, StateMachine):
                found[item] = item.state
            inside = item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
            queue += [
                value
                for value in (*attributes.values(), *inside)
                if type(value).__module__.startswith("fakeperf") or isinstance(value, dict | list)
            ]
        return found
