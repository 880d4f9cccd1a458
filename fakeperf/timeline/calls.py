"""What a call that succeeded draws, besides what `sessions` sees: ranges, launches, recorded commands and samples."""

import re
from collections.abc import Callable
from functools import cache

from fakeperf.cuda.library import Library as Cuda
from fakeperf.cupti.contexts import ProfiledContext
from fakeperf.driver.queues import Api
from fakeperf.nvidia.profiler.cuda import CudaProfiler
from fakeperf.nvpm.library import NvpmLibrary
from fakeperf.nvpw.library import CURRENT_CONTEXTS, flavour_of
from fakeperf.timeline.buffers import Buffers
from fakeperf.timeline.client import Client, Seen
from fakeperf.timeline.command_lists import CommandLists
from fakeperf.timeline.sessions import ProfilerFollower, Sessions
from fakeperf.timeline.tracks import Level
from fakeperf.values.kernels import demangled
from fakeperf.vulkan.buffers import buffers_of_submit, buffers_of_submit_2

Draw = Callable[[Client, Seen], None]

_QUEUE = ("queue", "pCommandQueue", "pDeviceContext")
_BUFFER = ("commandBuffer", "pCommandList")
_MINI_TRACE = "MiniTrace queue ({:#x})"


def _profiler(client: Client, seen: Seen) -> ProfilerFollower | None:
    """The one that a push or a pop has reached. Outside a pass, and with auto ranges, they can succeed in vain."""
    if seen.record.function.startswith("NVPW"):
        flavour = flavour_of(seen.record.function)
        api, handle = flavour.api, CURRENT_CONTEXTS.get(flavour) or seen.field(*_QUEUE)
    else:
        api, handle = Api.CUDA, seen.field("ctx", "pRangeProfilerObject")
    for follower in client.part(Sessions).profilers:
        profiler = follower.profiler
        known_as = (api, profiler.shown_handle) if isinstance(profiler, ProfiledContext) else profiler.queue_id
        if known_as == (api, handle) and follower.stream:
            return None if isinstance(profiler, CudaProfiler) and profiler.auto_ranges else follower
    return None


def _push(client: Client, seen: Seen) -> None:
    if follower := _profiler(client, seen):
        follower.track.open(seen.place, Level.RANGE, seen.label("range", seen.record.detail))


def _pop(client: Client, seen: Seen) -> None:
    if follower := _profiler(client, seen):
        follower.pop(seen)


def _record_push(client: Client, seen: Seen) -> None:
    label = seen.label("range", seen.record.detail)
    client.part(Buffers).push(seen, flavour_of(seen.record.function).api, seen.field(*_BUFFER), label)


def _record_pop(client: Client, seen: Seen) -> None:
    client.part(Buffers).pop(seen, flavour_of(seen.record.function).api, seen.field(*_BUFFER))


def _record_mini_trace(client: Client, seen: Seen) -> None:
    label = seen.label("mini trace", seen.record.function.rpartition("_")[2])
    client.part(Buffers).add(seen, seen.field(*_BUFFER), label)


def _registered(client: Client) -> dict[int, int]:
    """The MiniTrace device state of each queue."""
    return {}


def _register(client: Client, seen: Seen) -> None:
    client.part(_registered)[queue := seen.field(*_QUEUE)] = seen.field("pDeviceState")
    client.track(_MINI_TRACE.format(queue)).open(seen.place, Level.SESSION, seen.label("session", "registered"))


def _unregister(client: Client, seen: Seen) -> None:
    registered, queue, state = client.part(_registered), seen.field(*_QUEUE), seen.field("pDeviceState")
    for each in [queue] if queue else [each for each, owner in registered.items() if owner == state]:
        registered.pop(each, None)
        client.track(_MINI_TRACE.format(each)).close(seen.place, Level.SESSION)


def _launch(client: Client, seen: Seen) -> None:
    cuda = client.process.states[seen.call.surface.make_state]
    assert isinstance(cuda, Cuda)
    context, launch = cuda.last_launch
    label = seen.label("launch", demangled(launch.kernel), blocks=launch.blocks, threads=launch.block_threads)
    client.context("CUDA", context).point(seen.place, label)


def _record_work(client: Client, seen: Seen) -> None:
    client.part(Buffers).add(seen, seen.argument(0), seen.label("work", seen.record.function.removeprefix("vkCmd")))


def _execute(client: Client, seen: Seen) -> None:
    secondaries = seen.call.memory.read_array(seen.argument(2), "P", seen.argument(1))
    client.part(Buffers).execute(seen, seen.argument(0), secondaries)


def _submit(client: Client, seen: Seen) -> None:
    read = buffers_of_submit if seen.record.function == "vkQueueSubmit" else buffers_of_submit_2
    queue, buffers = seen.argument(0), read(seen.call, seen.argument(1), seen.argument(2))
    client.part(Buffers).submit(seen.place, queue, buffers, "seen")
    client.queue(Api.VK, queue).point(seen.place, seen.label("submission", "submit", buffers=len(buffers)))


def _state_submission(client: Client, seen: Seen) -> None:
    buffers = seen.call.memory.read_array(seen.argument(1), "P", seen.argument(2))
    client.part(Buffers).state_submission(seen.place, seen.argument(0), buffers)


def _nvpm_sample(client: Client, seen: Seen) -> None:
    library = client.process.states[seen.call.surface.make_state]
    assert isinstance(library, NvpmLibrary)
    context = library.contexts.get(seen.field("context")) or next(iter(library.contexts.values()))
    client.context("NVPM", context).point(seen.place, seen.label("sample", f"sample {context.sample_count}"))


def _gpa_trace(client: Client, seen: Seen) -> None:
    track, name = client.track("GPA trace", seen.argument(0)), seen.record.function.removeprefix("Gpa")
    if name.endswith("Begin"):
        track.open(seen.place, Level.SESSION, seen.label("session", name.removesuffix("Begin")))
    else:
        track.close(seen.place, Level.SESSION)


def _on_lists(method: Callable[[CommandLists, Seen], None]) -> Draw:
    return lambda client, seen: method(client.part(CommandLists), seen)


_DRAWS: dict[str, Draw] = {
    r"NVPW_\w+_Profiler_Command(Buffer|List)_PushRange\w*": _record_push,
    r"NVPW_\w+_Profiler_Command(Buffer|List)_PopRange\w*": _record_pop,
    r"(NVPW|cupti)\w+PushRange": _push,
    r"(NVPW|cupti)\w+PopRange": _pop,
    r"NVPW_\w+_MiniTrace_Command(Buffer|List)_\w+": _record_mini_trace,
    r"NVPW_\w+_MiniTrace_Queue_Register": _register,
    r"NVPW_\w+_MiniTrace_(Queue_Unregister|DeviceState_Destroy)": _unregister,
    r"(cu|cuda|__cuda)Launch(Cooperative)?Kernel\w*": _launch,
    r"vkCmdExecuteCommands": _execute,
    r"vkCmd(?!Bind)\w+": _record_work,
    r"vkQueueSubmit\w*": _submit,
    r"fakeperf_submit": _state_submission,
    r"NVPMSample(Ex)?": _nvpm_sample,
    r"(Gpa|GPA_)BeginCommandList": _on_lists(CommandLists.begin),
    r"(Gpa|GPA_)EndCommandList": _on_lists(CommandLists.end),
    r"(Gpa|GPA_)BeginSample": _on_lists(CommandLists.begin_sample),
    r"(Gpa|GPA_)EndSample": _on_lists(CommandLists.end_sample),
    r"(Gpa|GPA_)ContinueSampleOnCommandList": _on_lists(CommandLists.continue_sample),
    r"(Gpa|GPA_)CopySecondarySamples": _on_lists(CommandLists.copy_samples),
    r"(Gpa|GPA_)(DeleteSession|ResetSession|CloseContext)": _on_lists(CommandLists.forget_dead),
    r"Gpa(Sqtt|Spm|SqttSpm)(Begin|End)": _gpa_trace,
}
"""By the name of the function. The first that matches counts."""


@cache
def draw_of(function: str) -> Draw | None:
    return next((draw for pattern, draw in _DRAWS.items() if re.fullmatch(pattern, function)), None)
