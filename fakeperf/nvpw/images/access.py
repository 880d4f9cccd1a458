"""Images as handlers meet them: a bad one is a violation, and ends the call."""

from collections.abc import Iterator
from contextlib import contextmanager

from fakeperf.core.call import Call
from fakeperf.nvpw import rules
from fakeperf.nvpw.images.counter_data import CounterData
from fakeperf.nvpw.images.descriptions import Image
from fakeperf.nvpw.images.header import BadImage
from fakeperf.nvpw.params import Params
from fakeperf.nvpw.status import Status


@contextmanager
def image_faults(call: Call, status: int) -> Iterator[None]:
    """For a status of the handler's choosing. Elsewhere a BadImage is answered as an invalid argument."""
    try:
        yield
    except BadImage as error:
        raise call.refuse(error.rule, status, f"was given {error}") from None


def check_alignment(call: Call, address: int) -> None:
    if address % 8:
        call.flag(
            rules.BUFFER_MISALIGNED, f"was given an image at an address that is {address % 8} past a multiple of 8"
        )


def read_description(call: Call, kind: type[Image], address: int, size: int | None = None) -> Image:
    check_alignment(call, address)
    return kind.read(call.memory, address, size)


def open_counter_data(call: Call, address: int, size: int | None = None) -> CounterData:
    check_alignment(call, address)
    return CounterData.open(call.memory, address, size)


def copy_out(call: Call, p: Params, image: bytes) -> None:
    """Serve pBuffer, bytesAllocated and bytesCopied: a null buffer asks for the size."""
    p.bytesCopied = len(image)
    if p.pBuffer and p.bytesAllocated < len(image):
        message = f"was given {p.bytesAllocated} bytes for an image of {len(image)}"
        raise call.refuse(rules.BUFFER_SHORT, Status.INVALID_ARGUMENT, message)
    if p.pBuffer:
        call.memory.write(p.pBuffer, image)
