"""Counting and describing devices."""

import re
import struct
from typing import Any

from fakeperf.core.call import Answer, Call
from fakeperf.cuda import rules
from fakeperf.cuda.attributes import attributes_of, enum_names, property_sources
from fakeperf.cuda.library import Driver, Library, handles
from fakeperf.cuda.runtime import Runtime
from fakeperf.cuda.status import Status
from fakeperf.driver.gpu import Gpu

_BUS_ID = re.compile(r"(?:0+:)?([0-9a-f]+):0+(?:\.0)?", re.IGNORECASE)
_LARGEST_UNSIGNED = 2**32 - 1
_LAST_PROPERTY_OF_CUDA_11 = "reservedSharedMemPerBlock"


@handles("cuDeviceGetCount", constant=True)
def get_count(cuda: Library, call: Call, output: int) -> None:
    cuda.ask(call)
    call.memory.write_value(output, "i", len(cuda.contexts.visible_gpus(call)))


@handles("cudaGetDeviceCount", constant=True)
def get_count_or_zero(runtime: Runtime, call: Call, output: int) -> None:
    call.memory.write_value(output, "i", 0)
    get_count(runtime, call, output)


@handles("cuDeviceGet", constant=True)
def get_device(driver: Driver, call: Call, output: int, ordinal: int) -> None:
    driver.gpu(call, ordinal)
    call.memory.write_value(output, "i", ordinal)


@handles("cuDeviceGetAttribute", "cudaDeviceGetAttribute", constant=True)
def get_attribute(cuda: Library, call: Call, output: int, attribute: int, ordinal: int) -> None:
    attributes = attributes_of(cuda.gpu(call, ordinal))
    name = enum_names("CUdevice_attribute", "CU_DEVICE_ATTRIBUTE_").get(attribute, "")
    if name not in attributes:
        raise Answer(Status.INVALID_VALUE)
    call.memory.write_value(output, "i", attributes[name])


def _write_cut(call: Call, output: int, room: int, text: str) -> None:
    if room <= 0:
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_VALUE, f"was given room for {room} bytes")
    call.memory.write(output, text.encode()[: room - 1] + b"\0")


@handles("cuDeviceGetName")
def get_name(driver: Driver, call: Call, output: int, room: int, ordinal: int) -> None:
    _write_cut(call, output, room, driver.gpu(call, ordinal).device.product)


@handles("cuDeviceGetUuid(_v2)")
def get_uuid(driver: Driver, call: Call, output: int, ordinal: int) -> None:
    call.memory.write(output, driver.gpu(call, ordinal).uuid.bytes)


@handles("cuDeviceGetPCIBusId", "cudaDeviceGetPCIBusId")
def get_bus_id(cuda: Library, call: Call, output: int, room: int, ordinal: int) -> None:
    _write_cut(call, output, room, f"0000:{cuda.gpu(call, ordinal).pci_bus:02X}:00.0")


@handles("cuDeviceGetByPCIBusId", "cudaDeviceGetByPCIBusId")
def get_by_bus_id(cuda: Library, call: Call, output: int, text: int) -> None:
    cuda.ask(call)
    bus_id = _BUS_ID.fullmatch(call.memory.text(text))
    buses = [gpu.pci_bus for gpu in cuda.contexts.visible_gpus(call)]
    if not bus_id or int(bus_id[1], 16) not in buses:
        raise Answer(Status.INVALID_DEVICE)
    call.memory.write_value(output, "i", buses.index(int(bus_id[1], 16)))


@handles("cuDeviceTotalMem_v2")
def get_total_memory(driver: Driver, call: Call, output: int, ordinal: int) -> None:
    call.memory.write_value(output, "P", driver.gpu(call, ordinal).device.memory_mib << 20)


@handles("cuDeviceTotalMem")
def get_total_memory_in_32_bits(driver: Driver, call: Call, output: int, ordinal: int) -> None:
    call.memory.write_value(output, "I", min(driver.gpu(call, ordinal).device.memory_mib << 20, _LARGEST_UNSIGNED))


@handles("cuDeviceComputeCapability")
def get_compute_capability(driver: Driver, call: Call, major: int, minor: int, ordinal: int) -> None:
    attributes = attributes_of(driver.gpu(call, ordinal))
    call.memory.write_value(major, "i", attributes["COMPUTE_CAPABILITY_MAJOR"])
    call.memory.write_value(minor, "i", attributes["COMPUTE_CAPABILITY_MINOR"])


@handles("cuDeviceCanAccessPeer", "cudaDeviceCanAccessPeer", note="No two GPUs are peers.")
def can_access_peer(cuda: Library, call: Call, output: int, ordinal: int, peer: int) -> None:
    cuda.gpu(call, ordinal)
    cuda.gpu(call, peer)
    call.memory.write_value(output, "i", 0)


@handles("cuDeviceGetProperties")
def get_driver_properties(driver: Driver, call: Call, output: int, ordinal: int) -> None:
    call.memory.write(output, _properties(call, "CUdevprop", driver.gpu(call, ordinal)))


@handles("cudaGetDeviceProperties(_v2)")
def get_runtime_properties(runtime: Runtime, call: Call, output: int, ordinal: int) -> None:
    data = _properties(call, "cudaDeviceProp", runtime.gpu(call, ordinal))
    if f"{call.function}_v2" in call.surface.abi.functions:
        # Beside a _v2, this name serves programs that were built with CUDA 11's shorter struct.
        last = call.layout("cudaDeviceProp").fields[_LAST_PROPERTY_OF_CUDA_11]
        data = data[: last.offset + last.size]
    call.memory.write(output, data)


def _properties(call: Call, struct_name: str, gpu: Gpu) -> bytes:
    layout, attributes = call.layout(struct_name), attributes_of(gpu)
    values: dict[str, Any] = {
        "name": gpu.device.product.encode()[:255],
        "uuid": gpu.uuid.bytes,
        "totalGlobalMem": gpu.device.memory_mib << 20,
    }
    for field, names in property_sources().items():
        numbers = [attributes[name] for name in names]
        values[field] = struct.pack(f"<{len(numbers)}i", *numbers) if len(numbers) > 1 else numbers[0]
    return layout.pack(**{field: value for field, value in values.items() if field in layout.fields})
