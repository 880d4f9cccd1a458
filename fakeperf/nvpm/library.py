"""One generation's library in one process."""

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.core.process import Process
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.placement import HandleKind, Placements
from fakeperf.model.computer import Computer
from fakeperf.nvpm.catalog import load_catalog
from fakeperf.nvpm.context import Context
from fakeperf.nvpm.states import LIBRARY, Event, LibraryState, NvpmMachine
from fakeperf.nvpm.status import answer, code
from fakeperf.nvpm.tables import FLAT, TABLE


class NvpmLibrary(NvpmMachine[LibraryState]):
    table = LIBRARY
    generation: str

    def __init__(self, process: Process) -> None:
        super().__init__()
        self.computer: Computer = process.computer
        self.catalog = load_catalog(self.generation)
        self.contexts: dict[int, Context] = {}
        self._placements = process.state(Placements)
        self.last_error = 0

    def gpu_of(self, kind: HandleKind, handle: int) -> Gpu | None:
        return self._placements.ask(Vendor.NVIDIA, kind, handle, series="NVPM")

    def open_context(self, call: Call, gpu: Gpu | None) -> int:
        refusals = (Preset.UNSUPPORTED_GPU, Preset.MIG, Preset.VGPU)
        if gpu is None or any(call.preset(preset, gpu.index) for preset in refusals):
            raise answer(call, "ERROR_GPU_UNSUPPORTED")
        context = Context(call, gpu, self.catalog, self)
        handle = call.new_handle(context)
        self.contexts[handle] = context
        return handle

    def context(self, call: Call, handle: int) -> Context:
        found = call.resolve(handle, Context, code(call, "ERROR_INVALID_CONTEXT"))
        if handle not in self.contexts:
            raise answer(call, "ERROR_INVALID_CONTEXT")
        return found

    def close_context(self, call: Call, handle: int) -> None:
        context = self.contexts[handle]
        context.fire(call, Event.CLOSE, "came in the middle of an experiment")
        context.free_counters(call)
        del self.contexts[handle]
        call.destroy_handle(handle)


class FlatLibrary(NvpmLibrary):
    generation = FLAT


class TableLibrary(NvpmLibrary):
    generation = TABLE
