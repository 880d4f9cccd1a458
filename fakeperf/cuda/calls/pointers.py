"""Asking what a pointer leads to."""

from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import NOT_EMULATED
from fakeperf.cuda.attributes import enum_names
from fakeperf.cuda.library import Driver, Library, check_flags, handles, write_optional
from fakeperf.cuda.runtime import Runtime
from fakeperf.cuda.status import Status
from fakeperf.driver.allocations import Allocation, Place

_HOST, _DEVICE, _MANAGED = 1, 2, 3
_MEMORY_TYPES = {Place.PINNED: _HOST, Place.REGISTERED: _HOST, Place.MANAGED: _MANAGED}
_NO_DEVICE = -2


def _asked_about(cuda: Library, call: Call, address: int, *places: Place) -> Allocation:
    """Clients ask in order to learn what a pointer is, so any pointer may be given."""
    cuda.ask(call)
    allocation = cuda.allocations.holding(address)
    if allocation is None or (places and allocation.place not in places):
        raise Answer(Status.INVALID_VALUE)
    return allocation


@handles("cuMemHostGetDevicePointer_v2", "cudaHostGetDevicePointer")
def get_device_pointer(cuda: Library, call: Call, output: int, address: int, flags: int) -> None:
    check_flags(call, flags, 0)
    _asked_about(cuda, call, address, Place.PINNED, Place.REGISTERED)
    call.memory.write_value(output, "P", address)


@handles("cuMemHostGetFlags", "cudaHostGetFlags")
def get_host_flags(cuda: Library, call: Call, output: int, address: int) -> None:
    call.memory.write_value(output, "I", _asked_about(cuda, call, address, Place.PINNED, Place.REGISTERED).flags)


@handles("cuMemGetAddressRange_v2")
def get_address_range(driver: Driver, call: Call, start_output: int, size_output: int, address: int) -> None:
    driver.ask(call)
    if (allocation := driver.allocations.holding(address)) is None:
        raise Answer(Status.NOT_FOUND)
    write_extent(call, allocation, start_output, size_output)


def write_extent(call: Call, allocation: Allocation, start_output: int, size_output: int) -> None:
    write_optional(call, start_output, "P", allocation.address)
    write_optional(call, size_output, "P", allocation.size)


@handles("cuPointerGetAttribute", note="The context, type, pointers, device, range, and whether it is managed.")
def get_pointer_attribute(driver: Driver, call: Call, output: int, attribute: int, address: int) -> None:
    allocation = _asked_about(driver, call, address)
    answers = {
        "CONTEXT": ("P", allocation.context.handle),
        "MEMORY_TYPE": ("I", min(_MEMORY_TYPES.get(allocation.place, _DEVICE), _DEVICE)),
        "DEVICE_POINTER": ("P", address),
        "HOST_POINTER": ("P", address),
        "IS_MANAGED": ("I", allocation.place is Place.MANAGED),
        "DEVICE_ORDINAL": ("i", driver.ordinal(call, allocation.context)),
        "RANGE_START_ADDR": ("P", allocation.address),
        "RANGE_SIZE": ("P", allocation.size),
    }
    name = enum_names("CUpointer_attribute", "CU_POINTER_ATTRIBUTE_").get(attribute)
    if name is None or (name == "HOST_POINTER" and allocation.contents):
        raise Answer(Status.INVALID_VALUE)
    if name not in answers:
        raise call.refuse(NOT_EMULATED, Status.NOT_SUPPORTED, f"was asked for {name}, which is not emulated")
    call.memory.write_value(output, *answers[name])


@handles("cudaPointerGetAttributes")
def get_pointer_attributes(runtime: Runtime, call: Call, output: int, address: int) -> None:
    runtime.ask(call)
    fields = {"device": _NO_DEVICE, "hostPointer": address}
    if allocation := runtime.allocations.holding(address):
        fields = {
            "type": _MEMORY_TYPES.get(allocation.place, _DEVICE),
            "device": runtime.ordinal(call, allocation.context),
            "devicePointer": address,
            "hostPointer": 0 if allocation.contents else address,
        }
    call.memory.write(output, call.layout("cudaPointerAttributes").pack(**fields))
