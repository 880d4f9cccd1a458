"""One generation's library in one process."""

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.model.computer import Computer, GpuAssignment
from fakeperf.model.device import Vendor
from fakeperf.nvpm import rules
from fakeperf.nvpm.catalog import load_catalog
from fakeperf.nvpm.context import Context, Contexts
from fakeperf.nvpm.states import LIBRARY, State
from fakeperf.nvpm.status import answer, code
from fakeperf.nvpm.tables import FLAT, TABLE


class Library:
    generation: str

    def __init__(self, computer: Computer) -> None:
        self.computer = computer
        self.catalog = load_catalog(self.generation)
        self.state = LIBRARY.initial
        self.contexts = Contexts()
        self.gpus = GpuAssignment(computer.gpus_of(Vendor.NVIDIA))
        self.warning_level = 0
        self.last_error = 0

    def open_context(self, call: Call, api_handle: int) -> int:
        gpu = self.gpus.gpu_for(api_handle)
        refusals = (Preset.UNSUPPORTED_GPU, Preset.MIG, Preset.VGPU)
        if gpu is None or any(call.preset(preset, gpu.index) for preset in refusals):
            raise answer(call, "ERROR_GPU_UNSUPPORTED")
        context = Context(self.computer, gpu, self.catalog, self.contexts)
        handle = call.new_handle(context)
        self.contexts.open[handle] = context
        return handle

    def context(self, call: Call, handle: int) -> Context:
        found = call.resolve(handle, Context, code(call, "ERROR_INVALID_CONTEXT"))
        if handle not in self.contexts.open:
            raise answer(call, "ERROR_INVALID_CONTEXT")
        return found

    def close_context(self, call: Call, handle: int) -> None:
        context = self.contexts.open[handle]
        if context.state is not State.IDLE:
            call.flag(rules.EXPERIMENT_LEFT_OPEN, "came in the middle of an experiment", context.state.value)
            call.end_session(context)
            context.abandon()
        del self.contexts.open[handle]
        call.destroy_handle(handle)


class FlatLibrary(Library):
    generation = FLAT


class TableLibrary(Library):
    generation = TABLE
