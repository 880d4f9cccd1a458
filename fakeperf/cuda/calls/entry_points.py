"""Starting, versions, and finding the driver's functions by name."""

import json
import os
from bisect import bisect_right
from enum import IntEnum
from functools import cache

from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import NOT_EMULATED
from fakeperf.cuda import rules
from fakeperf.cuda.library import PER_THREAD_SUFFIXES, Driver, Library, check_flags, handles, write_optional
from fakeperf.cuda.runtime import Runtime
from fakeperf.cuda.status import Status
from fakeperf.cuda.tables import DATA, DRIVER_TABLE

_LEGACY_STREAM, _PER_THREAD_STREAM = 1, 2
_RUNTIME_VERSIONS = {"cudart-12": 12040, "cudart-13": 13000}


class Search(IntEnum):
    FOUND = 0
    NOT_FOUND = 1
    VERSION_TOO_LOW = 2


@handles("cuInit")
def initialize(driver: Driver, call: Call, flags: int) -> None:
    check_flags(call, flags, 0)
    driver.start(call)


@handles("cuDriverGetVersion", constant=True)
def get_driver_version(driver: Driver, call: Call, output: int) -> None:
    call.memory.write_value(output, "i", driver.installed.version(call))


@handles("cudaDriverGetVersion", constant=True)
def get_driver_version_if_any(runtime: Runtime, call: Call, output: int) -> None:
    call.memory.write_value(output, "i", runtime.installed.version(call) if runtime.installed.exists else 0)


def _runtime_version(runtime: Runtime, call: Call) -> int:
    """The unnumbered library is as new as the driver."""
    return _RUNTIME_VERSIONS.get(call.surface.name, runtime.installed.release)


@handles("cudaRuntimeGetVersion", constant=True)
def get_runtime_version(runtime: Runtime, call: Call, output: int) -> None:
    call.memory.write_value(output, "i", _runtime_version(runtime, call))


@handles("cuGetExportTable", note="Always refused: the tables are undocumented.")
def get_export_table(driver: Driver, call: Call, output: int, table: int) -> int:
    message = (
        "was asked for one of the driver's private tables, which fakeperf does not have. NVIDIA's own CUDA runtime "
        "needs them, and nvcc links it in by default: build with `-cudart shared`"
    )
    write_optional(call, output, "P", 0)
    # NVIDIA's runtime asks for several, and the cause is the same.
    if not driver.refused_export_table.value:
        driver.refused_export_table.value = True
        call.flag(rules.STATIC_RUNTIME, message)
    return Status.NOT_SUPPORTED


@cache
def _introductions() -> dict[str, list[int]]:
    """For each name, the versions that brought it, its _v2, its _v3 and so on."""
    versions: dict[str, list[int]] = json.loads((DATA / "entry_points.json").read_bytes())["versions"]
    return versions


def _search(cuda: Library, call: Call, symbol: int, version: int, flags: int) -> tuple[str, Search]:
    """The exported name that a client of `version` means."""
    check_flags(call, flags, _LEGACY_STREAM | _PER_THREAD_STREAM)
    call.detail = name = call.memory.text(symbol)
    if version > cuda.installed.version(call):
        raise Answer(Status.INVALID_VALUE)
    if name not in _introductions():
        return "", Search.NOT_FOUND
    generation = bisect_right(_introductions()[name], version)
    if not generation:
        return "", Search.VERSION_TOO_LOW
    name += f"_v{generation}" * (generation > 1)
    per_thread = flags == _PER_THREAD_STREAM or (not flags and call.function.endswith(PER_THREAD_SUFFIXES))
    abi, forms = DRIVER_TABLE.merged, (name + suffix for suffix in PER_THREAD_SUFFIXES if per_thread)
    return next((form for form in forms if form in abi.functions or form in abi.not_emulated), name), Search.FOUND


def _hand_over(call: Call, address: int, search: Search, output: int, search_output: int) -> None:
    call.memory.write_value(output, "P", address)
    write_optional(call, search_output, "i", search if address else search or Search.NOT_FOUND)


@handles("cuGetProcAddress(_v2)")
def get_proc_address(
    driver: Driver, call: Call, symbol: int, output: int, version: int, flags: int, search_output: int | None = None
) -> int:
    name, search = _search(driver, call, symbol, version, flags)
    address = call.entry_point(name)
    _hand_over(call, address, search, output, search_output or 0)
    # The first form has only its status to say so with.
    return Status.NOT_FOUND if search_output is None and not address else 0


@handles("cudaGetDriverEntryPointByVersion")
def get_entry_point_by_version(
    runtime: Runtime, call: Call, symbol: int, output: int, version: int, flags: int, search_output: int
) -> None:
    runtime.ask(call)
    name, search = _search(runtime, call, symbol, version, flags)
    _hand_over(call, _driver_function(call, name) if name else 0, search, output, search_output)


@handles("cudaGetDriverEntryPoint")
def get_entry_point(runtime: Runtime, call: Call, symbol: int, output: int, flags: int, search_output: int) -> None:
    version = min(_runtime_version(runtime, call), runtime.installed.release)
    get_entry_point_by_version(runtime, call, symbol, output, version, flags, search_output)


def _driver_function(call: Call, name: str) -> int:
    """The client loads libcuda, as the real runtime has it do."""

    def run(function: str, *arguments: int | bytes) -> int:
        return call.call_back(call.memory.libc_function(function), *arguments, result_bits=64)

    library = run("dlopen", b"libcuda.so.1", os.RTLD_NOW)
    if not (library and run("dlsym", library, b"fakeperf_shim_call")):
        raise call.refuse(NOT_EMULATED, Status.NOT_SUPPORTED, "needs fakeperf's libcuda.so.1, which is not loaded")
    return run("dlsym", library, name.encode())
