"""The CUDA libraries, as a machine loads them."""

from collections.abc import Callable
from functools import cache

from fakeperf.abi.table import Abi
from fakeperf.core.process import Process
from fakeperf.core.registry import not_emulated
from fakeperf.core.surface import Fallbacks, Surface
from fakeperf.cuda import calls  # noqa: F401 (it registers handlers)
from fakeperf.cuda.library import Driver, Library, handles
from fakeperf.cuda.nvml.api import nvml_surface
from fakeperf.cuda.rules import NULL_POINTER
from fakeperf.cuda.runtime import Runtime, note_failure
from fakeperf.cuda.status import Status
from fakeperf.cuda.tables import DRIVER_TABLE, RUNTIME_TABLE
from fakeperf.nvidia.releases import release_of

_FALLBACKS = Fallbacks(Status.INVALID_VALUE, Status.INVALID_VALUE, Status.NOT_SUPPORTED, Status.UNKNOWN, NULL_POINTER)


def cuda_surfaces(nvpw: str) -> list[Surface]:
    """`nvpw` is the setting of that name."""
    usual = "13" if release_of(nvpw).cuda >= 13000 else "12"
    numbered = (_runtime(f"cudart-{major}", f"libcudart.so.{major}", major) for major in RUNTIME_TABLE.versions)
    return [_driver(), _runtime("cudart", "libcudart.so", usual), *numbered, nvml_surface()]


@cache
def _driver() -> Surface:
    abi = DRIVER_TABLE.version(DRIVER_TABLE.versions[-1])
    return _surface("cuda", ("libcuda.so.1", "libcuda.so"), abi, Driver, "CUresult")


@cache
def _runtime(name: str, soname: str, major: str) -> Surface:
    return _surface(name, (soname,), RUNTIME_TABLE.version(major), Runtime, "cudaError_t", note_failure)


def _surface(
    name: str,
    sonames: tuple[str, ...],
    abi: Abi,
    library: type[Library],
    status_enum: str,
    on_failure: Callable[[Process, int, int], None] | None = None,
) -> Surface:
    functions = handles.functions(abi) | not_emulated(abi.not_emulated)
    return Surface(
        name, sonames, abi, functions, library, status_enum, _FALLBACKS, wide_only=True, on_failure=on_failure
    )
