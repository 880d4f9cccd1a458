"""Loading, initializing, and contexts."""

from uuid import UUID

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.driver.device import Vendor
from fakeperf.driver.placement import HandleKind
from fakeperf.nvpm import rules
from fakeperf.nvpm.library import NvpmLibrary
from fakeperf.nvpm.registry import Needs, nvpm_call
from fakeperf.nvpm.states import Event
from fakeperf.nvpm.status import answer, refuse
from fakeperf.nvpm.tables import FLAT

TABLE_ID = UUID("243e8da1-4bf8-44b9-98c4-f984d06bdf46").bytes_le

_HANDLE_KINDS = {"OGL": HandleKind.GL_CONTEXT, "Cuda": HandleKind.CUDA_CONTEXT, "D3D": HandleKind.DIRECT3D_DEVICE}
_WINDOWS_ONLY = "Only the table on Windows has it."
_INIT_FAILURES = {Preset.NO_PERMISSION: "FAILURE_DISABLED", Preset.OLD_DRIVER: "ERROR_DRIVER_MISMATCH"}


@nvpm_call(table="GetExportTable", needs=Needs.NOTHING)
def get_export_table(library: NvpmLibrary, call: Call, table_id: int, output: int) -> None:
    memory = call.memory
    if memory.read(table_id, len(TABLE_ID)) != TABLE_ID:
        raise answer(call, "ERROR_INVALID_PARAMETER")
    layout = call.layout("NvPmApi")
    slots = [call.entry_point(f"NVPM{name}") for name in layout.names[1:]]
    memory.write_value(output, "P", memory.constant(layout.codec.pack(layout.size, *slots)))


@nvpm_call("Init", needs=Needs.NOTHING)
def init(library: NvpmLibrary, call: Call) -> None:
    library.check(call, Event.INIT)
    gpus = library.computer.gpus_of(Vendor.NVIDIA)
    if not gpus:
        raise answer(call, "FAILURE")
    for preset, result in _INIT_FAILURES.items():
        if call.preset(preset, gpus[0].index):
            raise answer(call, result)
    if library.generation == FLAT:
        library.open_context(call, gpus[0])
    library.fire(call, Event.INIT)


@nvpm_call("Shutdown", needs=Needs.NOTHING)
def shutdown(library: NvpmLibrary, call: Call) -> None:
    library.fire(call, Event.SHUTDOWN)
    for handle in list(library.contexts):
        library.close_context(call, handle)


@nvpm_call("SetWarningLevel", needs=Needs.NOTHING, note="The library prints nothing at any level.")
def set_warning_level(library: NvpmLibrary, call: Call, level: int) -> None:
    """Every level is accepted."""


@nvpm_call("GetExtendedError", needs=Needs.NOTHING, note="Gives the last result that the library refused a call with.")
def get_extended_error(library: NvpmLibrary, call: Call, output: int) -> None:
    call.memory.write_value(output, "i", library.last_error)


@nvpm_call(table="CreateContextFromOGLContext", needs=Needs.INIT)
@nvpm_call(table="CreateContextFromCudaContext", needs=Needs.INIT)
@nvpm_call(table="CreateContextFromD3D9Device", needs=Needs.INIT, note=_WINDOWS_ONLY)
@nvpm_call(table="CreateContextFromD3D10Device", needs=Needs.INIT, note=_WINDOWS_ONLY)
@nvpm_call(table="CreateContextFromD3D11Device", needs=Needs.INIT, note=_WINDOWS_ONLY)
@nvpm_call(table="CreateContextFromD3D11Device1", needs=Needs.INIT, note=_WINDOWS_ONLY)
def create_context(library: NvpmLibrary, call: Call, api_handle: int, output: int) -> None:
    call.memory.write_value(output, "Q", 0)
    if not api_handle:
        raise refuse(call, rules.INVALID_PARAMETER, "was given a null context to profile")
    kind = next(kind for word, kind in _HANDLE_KINDS.items() if word in call.function)
    call.memory.write_value(output, "Q", library.open_context(call, library.gpu_of(kind, api_handle)))


@nvpm_call(table="DestroyContext", needs=Needs.INIT)
def destroy_context(library: NvpmLibrary, call: Call, handle: int) -> None:
    library.context(call, handle)
    library.close_context(call, handle)


@nvpm_call(
    table="RegisterNewDataProviderCallback",
    needs=Needs.INIT,
    note="The callback is checked but never called, since no provider appears later.",
)
def register_provider_callback(library: NvpmLibrary, call: Call, callback: int) -> None:
    call.memory.read(callback, 1)
