"""The fakeperf_* functions of include/fakeperf.h."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fakeperf.abi.table import Abi
from fakeperf.core.call import Call
from fakeperf.core.errors import SettingError
from fakeperf.core.process import Process
from fakeperf.core.registry import Registry
from fakeperf.core.rules import DOCUMENTED, ERROR, Rule
from fakeperf.core.surface import Fallbacks, Surface
from fakeperf.driver.placement import Placements
from fakeperf.driver.rules import UNMATCHED
from fakeperf.driver.work import Queues
from fakeperf.model.computer import Computer
from fakeperf.values.entries import Declaration, Selector
from fakeperf.values.work import checked

HEADER = Path(__file__).parent.parent / "include" / "fakeperf.h"

BAD_SETTING = Rule(
    "SCENARIO-BAD-SETTING", ERROR, DOCUMENTED,
    "A fakeperf_* function was given a name or value that it cannot use.",
    "No real library has these functions.",
    "See fakeperf.h.",
)  # fmt: skip

_BAD_ARGUMENT = 1
_STATUSES = ("FAKEPERF_OK", "FAKEPERF_BAD_ARGUMENT", "FAKEPERF_UNAVAILABLE", "FAKEPERF_INTERNAL_ERROR")
_DECLARATIONS = {
    "enums": {"fakeperf_status": {name: code for code, name in enumerate(_STATUSES)}},
    "functions": {
        "fakeperf_submit": "fakeperf_status (void* queue, void* const* command_buffers, size_t count)",
        "fakeperf_reset_buffer": "fakeperf_status (void* command_buffer)",
        "fakeperf_place": "fakeperf_status (void* handle, size_t device)",
        "fakeperf_work": "fakeperf_status (const char* range, const char* quantity, double value)",
        "fakeperf_advance_time": "fakeperf_status (double seconds)",
    },
}


@contextmanager
def _refusing_bad_settings(call: Call) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise call.refuse(BAD_SETTING, _BAD_ARGUMENT, f"was refused: {error}") from None


def _computer(process: Process) -> Computer:
    computer: Computer = process.computer
    return computer


handles = Registry()


@handles("fakeperf_submit")
def submit(computer: Computer, call: Call, queue: int, buffers: int, count: int) -> None:
    if wrong := call.process.state(Queues).submit(queue, call.memory.read_array(buffers, "P", count)):
        call.flag(UNMATCHED, wrong)


@handles("fakeperf_reset_buffer")
def reset_buffer(computer: Computer, call: Call, buffer: int) -> None:
    call.process.state(Queues).reset(buffer)


@handles("fakeperf_place")
def place(computer: Computer, call: Call, handle: int, device: int) -> None:
    if device >= len(computer.gpus):
        raise call.refuse(BAD_SETTING, _BAD_ARGUMENT, f"was given device {device}, and there are {len(computer.gpus)}")
    call.process.state(Placements).place(handle, computer.gpus[device])


@handles("fakeperf_work")
def work(computer: Computer, call: Call, glob: int, quantity: int, value: float) -> None:
    with _refusing_bad_settings(call):
        computer.state(Declaration(Selector(call.memory.text(glob)), checked({call.memory.text(quantity): value})))


@handles("fakeperf_advance_time")
def advance_time(computer: Computer, call: Call, seconds: float) -> None:
    with _refusing_bad_settings(call):
        computer.clock.advance(seconds)


_ABI = Abi("1", [_DECLARATIONS])
CONTROL = Surface(
    "control",
    ("libfakeperf.so",),
    _ABI,
    handles.functions(_ABI),
    _computer,
    "fakeperf_status",
    Fallbacks(null_pointer=_BAD_ARGUMENT, bad_argument=_BAD_ARGUMENT, unavailable=2, internal=3),
    dll_names=("fakeperf.dll",),
)
