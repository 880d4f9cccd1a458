"""Output arrays that are filled as far as they go."""

from collections.abc import Sequence

from fakeperf.core.call import Call
from fakeperf.nvpw import rules
from fakeperf.nvpw.status import Status


def fill(call: Call, address: int, capacity: int, code: str, values: Sequence[int]) -> int:
    """The count to report: all of them for a null array, else as many as were written."""
    if not address:
        return len(values)
    if not capacity:
        raise call.refuse(rules.BUFFER_SHORT, Status.INVALID_ARGUMENT, "was given an array with a capacity of 0")
    call.memory.write_array(address, code, values[:capacity])
    return min(capacity, len(values))
