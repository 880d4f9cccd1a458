"""What profilers ask of libcuda, libcudart and NVML: `python -m recordings.cuda.probe`. No kernel is launched.

Statuses are numbers, and handles are only compared with each other.
"""

import ctypes as C
import os
import threading
from functools import cache, partial

from recordings.probing import isolated, print_observations

CASES = {}

HOST_TO_DEVICE, DEVICE_TO_HOST, DEVICE_TO_DEVICE = 1, 2, 3
handle, size = C.c_void_p, C.c_size_t


def case(function):
    CASES[function.__name__.replace("_", ".", 1)] = partial(isolated, lambda: dict(function()))


class Library:
    def __init__(self, soname):
        self._load = cache(lambda: C.CDLL(soname))

    def __getattr__(self, name):
        return getattr(self._load(), name)


cu, rt, nvml, cupti = map(Library, ("libcuda.so.1", "libcudart.so.13", "libnvidia-ml.so.1", "libcupti.so.13"))


def first(function, *rest, kind=C.c_int):
    """[status, output] of a function whose first argument is its output. A failure has no output."""
    status = function(C.byref(output := kind()), *rest)
    return [status, None if status else output.value]


def last(function, *leading, kind=C.c_int):
    status = function(*leading, C.byref(output := kind()))
    return [status, None if status else output.value]


def current():
    return first(cu.cuCtxGetCurrent, kind=handle)[1]


def primary():
    return first(cu.cuDevicePrimaryCtxRetain, 0, kind=handle)[1]


def primary_is_active():
    cu.cuDevicePrimaryCtxGetState(0, C.byref(C.c_uint()), C.byref(active := C.c_int()))
    return active.value


def create():
    return first(cu.cuCtxCreate_v2, 0, 0, kind=handle)[1]


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start(), thread.join()
    return results[0]


def malloc(count):
    return first(rt.cudaMalloc, size(count), kind=handle)


def nvml_device():
    nvml.nvmlInit_v2()
    return handle(last(nvml.nvmlDeviceGetHandleByIndex_v2, 0, kind=handle)[1])


@case
def driver_before_init():
    yield "version", first(cu.cuDriverGetVersion)
    yield "count", first(cu.cuDeviceGetCount)
    yield "get", first(cu.cuDeviceGet, 0)
    yield "current", first(cu.cuCtxGetCurrent, kind=handle)
    yield "init with flags", cu.cuInit(1)
    yield "init twice", [cu.cuInit(0), cu.cuInit(0)]
    yield "count after", first(cu.cuDeviceGetCount)


@case
def driver_error_names():
    for code in (0, 1, 2, 3, 100, 101, 201, 801, 999, 12345):
        status, name = last(cu.cuGetErrorName, code, kind=C.c_char_p)
        yield str(code), [status, name and name.decode()]


@case
def driver_devices():
    cu.cuInit(0)
    yield "past the end", [first(cu.cuDeviceGet, 1), first(cu.cuDeviceGet, -1)]
    yield "null output", cu.cuDeviceGetCount(None)
    yield "attributes", [first(cu.cuDeviceGetAttribute, attribute, 0) for attribute in (16, 75, 76, 0, 9999)]
    yield "attribute of no device", first(cu.cuDeviceGetAttribute, 16, 1)
    yield "short name", [cu.cuDeviceGetName(name := C.create_string_buffer(b"x" * 15), 8, 0), name.value.decode()]


@case
def driver_hidden_devices():
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    yield "init", cu.cuInit(0)
    yield "count", first(cu.cuDeviceGetCount)
    yield "runtime count", first(rt.cudaGetDeviceCount)
    yield "nvml count", [nvml.nvmlInit_v2(), first(nvml.nvmlDeviceGetCount_v2)]


@case
def driver_proc_address():
    def look_up(name, version):
        status = cu.cuGetProcAddress_v2(
            name, C.byref(found := handle()), version, C.c_uint64(0), C.byref(why := C.c_int())
        )
        return status, found.value, why.value

    for name, version in (
        (b"cuInit", 13000),
        (b"cuCtxPopCurrent", 13000),
        (b"cuNothing", 13000),
        (b"cuInit", 99000),
        (b"cuDeviceGetUuid", 4000),
        (b"cuCtxPopCurrent_v2", 13000),
    ):
        status, found, why = look_up(name, version)
        yield f"{name.decode()} {version}", [status, bool(found), why]


@case
def context_none():
    cu.cuInit(0)
    yield "current", first(cu.cuCtxGetCurrent, kind=handle)
    yield "device", first(cu.cuCtxGetDevice)
    yield "synchronize", cu.cuCtxSynchronize()
    yield "pop", first(cu.cuCtxPopCurrent_v2, kind=handle)
    yield "allocate", first(cu.cuMemAlloc_v2, size(16), kind=handle)
    yield "push null", cu.cuCtxPushCurrent_v2(None)
    yield "set null", cu.cuCtxSetCurrent(None)
    yield "destroy null", cu.cuCtxDestroy_v2(None)


@case
def context_stack():
    cu.cuInit(0)
    one, two = create(), create()
    name = {one: "one", two: "two", None: None}.get
    yield "after two creations", name(current())
    yield "popped", [name(first(cu.cuCtxPopCurrent_v2, kind=handle)[1]), name(current())]
    yield "pushed", [cu.cuCtxPushCurrent_v2(handle(two)), name(current())]
    yield "set null", [cu.cuCtxSetCurrent(None), name(current())]
    yield "set", [cu.cuCtxSetCurrent(handle(two)), name(current())]
    yield "destroyed", [cu.cuCtxDestroy_v2(handle(two)), name(current())]


@case
def context_primary():
    cu.cuInit(0)
    yield "at first", primary_is_active()
    context = primary()
    yield "retained", [primary_is_active(), current(), primary() == context]
    yield "released once", [cu.cuDevicePrimaryCtxRelease_v2(0), primary_is_active()]
    yield "released twice", [cu.cuDevicePrimaryCtxRelease_v2(0), primary_is_active()]
    yield "released too often", cu.cuDevicePrimaryCtxRelease_v2(0)
    yield "same handle again", primary() == context


@case
def runtime_starts_lazily():
    yield "versions", [first(rt.cudaRuntimeGetVersion), first(rt.cudaDriverGetVersion)]
    yield "count", [first(rt.cudaGetDeviceCount), first(cu.cuDeviceGetCount), current()]
    yield "get device", [first(rt.cudaGetDevice), current(), primary_is_active()]
    yield "free null", [rt.cudaFree(None), current() == primary()]
    yield "new thread", in_thread(lambda: [current(), rt.cudaDeviceSynchronize(), current() == primary()])


@case
def runtime_set_device():
    yield "set", [rt.cudaSetDevice(0), primary_is_active(), current() == primary()]
    yield "reset", [rt.cudaDeviceReset(), primary_is_active()]
    yield "usable again", [rt.cudaFree(None), primary_is_active()]


@case
def runtime_last_error():
    rt.cudaGetErrorName.restype = C.c_char_p
    yield "bad device", rt.cudaSetDevice(5)
    yield "after a success", [rt.cudaSetDevice(0), rt.cudaPeekAtLastError(), in_thread(rt.cudaPeekAtLastError)]
    yield "taken", [rt.cudaGetLastError(), rt.cudaGetLastError()]
    yield "names", [rt.cudaGetErrorName(code).decode() for code in (0, 1, 2, 100, 101, 400)]


@case
def runtime_memory():
    yield "nothing", malloc(0)
    yield "too much", malloc(1 << 45)
    one, two = (handle(malloc(100)[1]) for _ in range(2))
    yield "aligned", [one.value % 256, two.value % 256]
    back = C.create_string_buffer(9)
    yield (
        "copies",
        [
            rt.cudaMemcpy(one, b"counters", size(8), HOST_TO_DEVICE),
            rt.cudaMemset(one, ord("x"), size(2)),
            rt.cudaMemcpy(two, one, size(8), DEVICE_TO_DEVICE),
            rt.cudaMemcpy(back, two, size(8), DEVICE_TO_HOST),
            back.value.decode(),
        ],
    )
    yield "bad direction", rt.cudaMemcpy(one, back, size(8), 9)
    yield "freed twice", [rt.cudaFree(one), rt.cudaFree(one)]


@case
def nvml_counts_its_users():
    yield "before", [first(nvml.nvmlDeviceGetCount_v2), nvml.nvmlShutdown()]
    yield (
        "twice in, once out",
        [nvml.nvmlInit_v2(), nvml.nvmlInit_v2(), nvml.nvmlShutdown(), first(nvml.nvmlDeviceGetCount_v2)],
    )
    yield "out", [nvml.nvmlShutdown(), first(nvml.nvmlDeviceGetCount_v2)]


@case
def nvml_queries():
    device = nvml_device()
    yield "past the end", last(nvml.nvmlDeviceGetHandleByIndex_v2, 1, kind=handle)
    yield "short name", nvml.nvmlDeviceGetName(device, C.create_string_buffer(4), 4)
    yield "null device", nvml.nvmlDeviceGetName(None, C.create_string_buffer(96), 96)
    yield "architecture", last(nvml.nvmlDeviceGetArchitecture, device)
    yield "cuda version", last(nvml.nvmlSystemGetCudaDriverVersion)
    yield "fan", last(nvml.nvmlDeviceGetFanSpeed, device)
    yield "mig", [nvml.nvmlDeviceGetMigMode(device, C.byref(now := C.c_uint(9)), C.byref(C.c_uint())), now.value]


@case
def cupti_basics():
    class ChipName(C.Structure):
        _fields_ = (("structSize", size), ("pPriv", handle), ("deviceIndex", size), ("pChipName", C.c_char_p))

    def chip(index):
        status = cupti.cuptiDeviceGetChipName(C.byref(params := ChipName(C.sizeof(ChipName), None, index)))
        return [status, params.pChipName and params.pChipName.decode()]

    cu.cuInit(0)
    yield "version", first(cupti.cuptiGetVersion)
    yield "initialize with no context", cupti.cuptiProfilerInitialize((size * 2)(16, 0))
    yield "chips", [chip(0), chip(1)]
    earlier, later = (first(cupti.cuptiGetTimestamp, kind=C.c_uint64)[1] for _ in range(2))
    yield "timestamps", [earlier <= later, earlier > 1.6e18]


if __name__ == "__main__":
    print_observations(CASES)
