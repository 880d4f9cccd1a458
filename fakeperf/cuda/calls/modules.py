"""Loading modules and libraries, and finding what is in them."""

import os
from pathlib import Path

from fakeperf.abi.memory import MAX_BYTES
from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import NOT_EMULATED
from fakeperf.cuda import rules
from fakeperf.cuda.calls.pointers import write_extent
from fakeperf.cuda.images import Reader, read_image
from fakeperf.cuda.library import OUTPUT, Driver, Library, handles
from fakeperf.cuda.objects import Module
from fakeperf.cuda.status import Status
from fakeperf.driver.allocations import Allocation, Place
from fakeperf.driver.contents import run_of
from fakeperf.driver.contexts import Context

_LAZY_LOADING = 2
_NO_OPTIONS = "Options are ignored."


def _load(cuda: Library, call: Call, output: int, read: Reader) -> None:
    cuda.act(call)
    owner = None if "Library" in call.function else cuda.context(call)
    image = read_image(read)
    if image is None:
        raise call.refuse(rules.BAD_IMAGE, Status.INVALID_IMAGE, "was given neither PTX, a cubin nor a fat binary")
    call.memory.write_value(output, "P", Module(call, owner, image).handle)


@handles("cuModuleLoadData", "cuModuleLoadFatBinary", takes=[OUTPUT])
@handles("cuModuleLoadDataEx", "cuLibraryLoadData", "cudaLibraryLoadData", takes=[OUTPUT], note=_NO_OPTIONS)
def load_data(cuda: Library, call: Call, output: int, address: int, *options: int) -> None:
    call.memory.read(address, 1)
    _load(cuda, call, output, lambda offset, size: call.memory.read_up_to(address + offset, size))


@handles("cuModuleLoad", takes=[OUTPUT])
@handles("cuLibraryLoadFromFile", "cudaLibraryLoadFromFile", takes=[OUTPUT], note=_NO_OPTIONS)
def load_file(cuda: Library, call: Call, output: int, name: int, *options: int) -> None:
    pid = call.process.pid
    path = Path("" if pid == os.getpid() else f"/proc/{pid}/cwd", os.fsdecode(call.memory.string(name)))
    try:
        # Opening a pipe would block every other call.
        if not path.is_file():
            raise FileNotFoundError(path)
        with path.open("rb") as file:
            data = file.read(min(path.stat().st_size, MAX_BYTES))
    except OSError:
        raise Answer(Status.FILE_NOT_FOUND) from None
    _load(cuda, call, output, lambda offset, size: data[offset : offset + size])


def _module(cuda: Library, call: Call, handle: int) -> Module:
    cuda.act(call)
    return call.resolve(handle, Module, Status.INVALID_HANDLE)


@handles("cuModuleUnload", "cuLibraryUnload", "cudaLibraryUnload")
def unload(cuda: Library, call: Call, handle: int) -> None:
    _module(cuda, call, handle).release(call)


@handles("cuModuleGetLoadingMode")
def get_loading_mode(driver: Driver, call: Call, output: int) -> None:
    driver.ask(call)
    call.memory.write_value(output, "i", _LAZY_LOADING)


@handles("cuModuleGetFunction", "cuLibraryGetKernel", "cudaLibraryGetKernel")
def get_kernel(cuda: Library, call: Call, output: int, handle: int, name: int) -> None:
    module = _module(cuda, call, handle)
    call.detail = call.memory.text(name)
    if (kernel := module.kernel(call, call.detail)) is None:
        raise Answer(Status.NOT_FOUND)
    call.memory.write_value(output, "P", kernel.handle)


@handles("cuLibraryGetModule", note="Gives the library's own handle.")
def get_library_module(driver: Driver, call: Call, output: int, handle: int) -> None:
    driver.context(call)
    call.memory.write_value(output, "P", _module(driver, call, handle).handle)


@handles("cuModuleGetGlobal_v2", "cuLibraryGetGlobal", "cudaLibraryGetGlobal", note="Not from a fat binary.")
def get_variable(cuda: Library, call: Call, start_output: int, size_output: int, handle: int, name: int) -> None:
    module = _module(cuda, call, handle)
    call.detail = call.memory.text(name)
    if not module.image.is_read:
        raise call.refuse(NOT_EMULATED, Status.NOT_SUPPORTED, "needs PTX or a cubin, since fat binaries are not read")
    if call.detail not in module.image.variables:
        raise Answer(Status.NOT_FOUND)
    context = module.owner or cuda.context(call)
    write_extent(call, variable_in(cuda, call, context, module, call.detail), start_output, size_output)


def variable_in(cuda: Library, call: Call, context: Context, module: Module, name: str) -> Allocation:
    """Each context has its own, made on first use and again after a reset."""
    allocation = module.variables.get((context, name))
    if allocation is None or allocation not in context.resources:
        size, initial = module.image.variables[name]
        allocation = cuda.allocations.allocate(call, context, Place.VARIABLE, max(size, 1))
        if allocation is None:
            raise Answer(Status.OUT_OF_MEMORY)
        if initial and allocation.contents:
            allocation.contents.write(0, [run_of(0, initial)])
        module.variables[context, name] = allocation
    return allocation
