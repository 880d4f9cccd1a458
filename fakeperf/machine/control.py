"""The fakeperf_* functions of include/fakeperf.h."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fakeperf.abi.table import Abi
from fakeperf.core.call import Call
from fakeperf.core.errors import SettingError
from fakeperf.core.rules import DOCUMENTED, ERROR, Rule
from fakeperf.core.surface import Fallbacks, Function, Surface
from fakeperf.model.computer import Computer
from fakeperf.model.submission import Submissions
from fakeperf.model.work import Work
from fakeperf.model.workload import Declaration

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


class Control:
    def __init__(self, computer: Computer) -> None:
        self._computer = computer

    def submit(self, call: Call, queue: int, buffers: int, count: int) -> None:
        call.process.library(Submissions).submit(queue, list(call.memory.read_array(buffers, "P", count)))

    def work(self, call: Call, glob: int, quantity: int, value: float) -> None:
        with _refusing_bad_settings(call):
            declaration = Declaration(call.memory.text(glob), Work.of(**{call.memory.text(quantity): value}))
        self._computer.workload.declare(declaration)

    def advance_time(self, call: Call, seconds: float) -> None:
        with _refusing_bad_settings(call):
            self._computer.clock.advance(seconds)


CONTROL = Surface(
    "control",
    ("libfakeperf.so",),
    Abi("1", [_DECLARATIONS]),
    {
        "fakeperf_submit": Function(Control.submit),
        "fakeperf_work": Function(Control.work),
        "fakeperf_advance_time": Function(Control.advance_time),
    },
    Control,
    "fakeperf_status",
    Fallbacks(null_pointer=_BAD_ARGUMENT, bad_argument=_BAD_ARGUMENT, unavailable=2, internal=3),
)
