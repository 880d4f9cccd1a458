"""Output arrays and buffers."""

from collections.abc import Sequence

from fakeperf.core.call import Call
from fakeperf.nvidia import rules
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvpw.status import Status


def fill(call: Call, address: int, capacity: int, code: str, values: Sequence[int]) -> int:
    """The count to report: all of them for a null array, else as many as were written."""
    if not address:
        return len(values)
    if not capacity:
        raise call.refuse(rules.BUFFER_SHORT, Status.INVALID_ARGUMENT, "was given an array with a capacity of 0")
    call.memory.write_array(address, code, values[:capacity])
    return min(capacity, len(values))


def copy_out(call: Call, p: Params, image: bytes) -> None:
    """Serve pBuffer, bytesAllocated and bytesCopied: a null buffer asks for the size."""
    p.bytesCopied = len(image)
    if p.pBuffer and p.bytesAllocated < len(image):
        message = f"was given {p.bytesAllocated} bytes for an image of {len(image)}"
        raise call.refuse(rules.BUFFER_SHORT, Status.INVALID_ARGUMENT, message)
    if p.pBuffer:
        call.memory.write(p.pBuffer, image)
