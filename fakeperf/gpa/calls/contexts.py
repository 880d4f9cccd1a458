"""Opening and closing contexts, and asking about their devices."""

from fakeperf.core import rules as core_rules
from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.observed import Observed
from fakeperf.gpa import cards, rules
from fakeperf.gpa.arguments import give_handle, invalid
from fakeperf.gpa.calls.sessions import discard_session
from fakeperf.gpa.catalog import load_catalog
from fakeperf.gpa.flags import CLOCK_MODES, MINIMUM_ENGINE_CLOCK, exposed_counters
from fakeperf.gpa.library import GpaLibrary
from fakeperf.gpa.logger import ERROR
from fakeperf.gpa.objects import Context
from fakeperf.gpa.registry import CONTEXT, EARLY_POINTER, api_call
from fakeperf.gpa.states import Event
from fakeperf.gpa.status import Status

_EXTENSION = "VK_AMD_gpa_interface"
_LDS_BYTES_PER_COMPUTE_UNIT = 64 * 1024
_OLD_DRIVER_ERRORS = (
    "The driver is too old for this version of GPUPerfAPI",
    "The graphics API gave no usable hardware information",
    "The device cannot be profiled",
)


@api_call("OpenContext")
def open_context(library: GpaLibrary, call: Call, device: int, flags: int, output: int) -> None:
    library.check_initialized(call)
    if not (device and output):
        message = f"was given a null pointer as its {'output' if device else 'device'}"
        raise call.refuse(core_rules.NULL_POINTER, Status.NULL_POINTER, message)
    if not library.initialization:
        call.flag(rules.NOT_INITIALIZED, "needs Initialize first")
    if (flags & CLOCK_MODES).bit_count() > 1:
        raise invalid(call, f"the flags {flags:#x}, which ask for more than one clock mode")
    if unknown := flags & ~library.dialect.known_context_flags:
        call.flag(rules.UNKNOWN_FLAGS, f"was given the unknown flag bits {unknown:#x}")

    handles = call.memory.read_array(device, "P", 3) if library.api == "vk" else (device,) * 3
    _, physical_device, logical_device = handles
    if any(context.device_handle == physical_device for context in library.contexts.values()):
        message = f"was given the device {physical_device:#x}, which has a context"
        raise call.refuse(rules.CONTEXT_OPEN_TWICE, Status.CONTEXT_ALREADY_OPEN, message)
    if not all(handles):
        message = "was given a null Vulkan instance, physical device or device"
        raise call.refuse(rules.BAD_ARGUMENT, Status.HARDWARE_NOT_SUPPORTED, message)
    gpu = library.gpu_of(*handles)
    catalog = load_catalog(library.dialect.version, library.api, gpu.device.chip if gpu else None)
    if gpu is None or catalog is None:
        raise Answer(Status.HARDWARE_NOT_SUPPORTED)
    _apply_presets(library, call, gpu)
    seen = call.process.state(Observed).devices.get(logical_device) if library.api == "vk" else None
    if seen and _EXTENSION not in seen.extensions:
        call.flag(rules.EXTENSION_NOT_ENABLED, f"was given a device without {_EXTENSION}")

    if not exposed_counters(catalog, flags):
        call.flag(rules.NO_COUNTERS_SHOWN, f"was given the flags {flags:#x}, which leave no counter")
        if library.dialect.major < 4:
            raise Answer(Status.FAILED)
    context = Context(call, physical_device, gpu, catalog, flags)
    library.contexts[give_handle(call, context, output)] = context
    if flags & MINIMUM_ENGINE_CLOCK:
        gpu.slowed.value = True
    if library.dialect.major < 4:
        library.show_counters(call, context)


def _apply_presets(library: GpaLibrary, call: Call, gpu: Gpu) -> None:
    if call.preset(Preset.OLD_DRIVER, gpu.index):
        if library.api == "gl" and library.dialect.gl_checks_driver:
            raise Answer(Status.DRIVER_NOT_SUPPORTED)
        for sentence in _OLD_DRIVER_ERRORS:
            library.logger.log(call, ERROR, sentence)
        raise Answer(Status.HARDWARE_NOT_SUPPORTED)
    if call.preset(Preset.UNSUPPORTED_GPU, gpu.index) or call.preset(Preset.VGPU, gpu.index):
        raise Answer(Status.HARDWARE_NOT_SUPPORTED)


@api_call("CloseContext")
def close_context(library: GpaLibrary, call: Call, handle: int) -> None:
    context = library.get(call, handle, Context)
    context.fire(call, Event.CLOSE_CONTEXT)
    for session_handle, session in list(context.sessions.items()):
        session.undergo(Event.CLOSE_CONTEXT)
        discard_session(call, session_handle, session)
    call.destroy_handle(handle)
    del library.contexts[handle]
    if context.flags & MINIMUM_ENGINE_CLOCK:
        context.gpu.slowed.value = False
    if not library.contexts:
        library.shown = None


@api_call("GetSupportedSampleTypes", takes=[CONTEXT, EARLY_POINTER])
def get_supported_sample_types(library: GpaLibrary, call: Call, context: Context, output: int) -> None:
    if library.dialect.major >= 4:
        types = cards.sample_types(library.api, context.gpu.device.device_id)
    else:
        types = library.dialect.number("ContextSampleType", "DiscreteCounter")
    call.memory.write_value(output, "I", types)


@api_call("GetDeviceAndRevisionId", takes=[CONTEXT, EARLY_POINTER, EARLY_POINTER])
def get_device_and_revision_id(
    library: GpaLibrary, call: Call, context: Context, device_id: int, revision_id: int
) -> None:
    device = context.gpu.device
    call.memory.write_value(device_id, "I", device.device_id)
    call.memory.write_value(revision_id, "I", device.revision)


@api_call("GetDeviceName", takes=[CONTEXT, EARLY_POINTER])
def get_device_name(library: GpaLibrary, call: Call, context: Context, output: int) -> None:
    device = context.gpu.device
    call.memory.write_value(output, "P", call.memory.constant_text(device.product))


@api_call("GetDeviceGeneration", takes=[CONTEXT, EARLY_POINTER])
def get_device_generation(library: GpaLibrary, call: Call, context: Context, output: int) -> None:
    device = context.gpu.device
    call.memory.write_value(output, "i", library.dialect.number("HwGeneration", device.chip))


@api_call("GetDeviceMaxWaveSlots", takes=[CONTEXT, EARLY_POINTER])
def get_device_max_wave_slots(library: GpaLibrary, call: Call, context: Context, output: int) -> None:
    call.memory.write_value(output, "I", context.wave_slots)


@api_call("GetDeviceMaxVgprs", takes=[CONTEXT, EARLY_POINTER])
def get_device_max_vgprs(library: GpaLibrary, call: Call, context: Context, output: int) -> None:
    device = context.gpu.device
    call.memory.write_value(output, "I", device.units["vgprs"])


@api_call("GetDeviceMaxLdsBytes", takes=[CONTEXT, EARLY_POINTER])
def get_device_max_lds_bytes(library: GpaLibrary, call: Call, context: Context, output: int) -> None:
    device = context.gpu.device
    call.memory.write_value(output, "I", device.units["cu"] * _LDS_BYTES_PER_COMPUTE_UNIT)


@api_call("UpdateDeviceInformation", note="changes the wave slots, but no counter's value")
def update_device_information(
    library: GpaLibrary, call: Call, handle: int, engines: int, compute_units: int, simds: int, waves_per_simd: int
) -> None:
    if not (engines and compute_units and simds and waves_per_simd):
        raise invalid(call, "a unit count of 0")
    library.get(call, handle, Context).wave_slots = simds * waves_per_simd % 2**32
