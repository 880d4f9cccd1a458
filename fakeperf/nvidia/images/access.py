"""Images as handlers meet them: a bad one is a violation, and ends the call."""

from collections.abc import Iterator
from contextlib import contextmanager

from fakeperf.core.call import Call
from fakeperf.nvidia import rules
from fakeperf.nvidia.images.counter_data import CounterData
from fakeperf.nvidia.images.descriptions import Image
from fakeperf.nvidia.images.header import BadImage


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
