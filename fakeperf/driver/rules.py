"""What fakeperf says about submissions, of which the real libraries say nothing."""

from fakeperf.core.rules import DOCUMENTED, ERROR, INFERRED, WARNING, Rule

SUBMIT_ADVICE = "state the submissions with `submit` or fakeperf_submit"

GUESSED = Rule(
    "SUBMISSION-GUESSED", WARNING, INFERRED,
    "The calls leave open which command buffers ran, so values rest on a guess.",
    "The real library measures what the GPU was given.",
    "State the submissions with `submit` or fakeperf_submit.",
)  # fmt: skip
UNMATCHED = Rule(
    "SUBMISSION-UNMATCHED", WARNING, INFERRED,
    "A stated submission names a command buffer with no recording, or misses the queue whose pass is running.",
    "The real library would collect nothing from it.",
    "Give the handles that the profiler's calls get. Declare a buffer that has no ranges with `reset_buffer`.",
)  # fmt: skip

# After one of these has failed, a client has to drop its frame.
_FRAME_CALLS = ("vk*", "*PushRange", "*PopRange", "G[Pp][Aa]*CommandList", "G[Pp][Aa]*Sample*", "G[Pp][Aa]*EndSession")

NEVER_SUBMITTED = Rule(
    "VULKAN-NEVER-SUBMITTED", ERROR, INFERRED,
    "A command buffer with a pass's ranges, or with GPA's samples, was never submitted.",
    "The real library silently has nothing for them.",
    "Submit the buffer, or its primary one, before it is reset. For NVPW, do so before EndPass.",
    excused_by=_FRAME_CALLS,
)  # fmt: skip
OUTSIDE_PASS = Rule(
    "VULKAN-SUBMITTED-OUTSIDE-PASS", ERROR, INFERRED,
    "A command buffer was submitted outside the pass that lacked its ranges, or after its GPA session was gone.",
    "The real NVPW silently measures nothing, and GPA's commands use freed memory.",
    "Submit between BeginPass and EndPass. Record a buffer again once its GPA session is deleted or reset.",
    excused_by=_FRAME_CALLS,
)  # fmt: skip
WRONG_QUEUE = Rule(
    "VULKAN-WRONG-QUEUE", ERROR, INFERRED,
    "Ranges were submitted to another queue than the session's, or GPA's samples recorded for another GPU.",
    "The real library silently has nothing for them.",
    "Profile the queue and device that run the work.",
    excused_by=_FRAME_CALLS,
)  # fmt: skip
NOT_RECORDING = Rule(
    "VULKAN-BUFFER-NOT-RECORDING", ERROR, INFERRED,
    "A range, sample or MiniTrace command went into a command buffer that was not recording.",
    "The real library writes into the buffer all the same, which Vulkan leaves undefined.",
    "Record them between vkBeginCommandBuffer and vkEndCommandBuffer.",
    excused_by=("vkBeginCommandBuffer",),
)  # fmt: skip
WORK_DIFFERS = Rule(
    "VULKAN-WORK-DIFFERS", WARNING, DOCUMENTED,
    "A range or sample had different draws or dispatches in two passes.",
    "The real library accepts this silently, and its metrics then mix counters of different work.",
    "Pause the scene while the passes run.",
    excused_by=_FRAME_CALLS,
)  # fmt: skip
WORK_GUESSED = Rule(
    "VULKAN-WORK-GUESSED", WARNING, INFERRED,
    "A range or sample holds an indirect, mesh or ray-tracing command, whose size fakeperf makes up.",
    "The real library measures what the GPU did.",
    "Declare its `vertices` or `blocks` with `work`.",
)  # fmt: skip
HANDLES_HIDDEN = Rule(
    "VULKAN-HANDLES-HIDDEN", WARNING, INFERRED,
    "A profiler's Vulkan handle is none that the driver has, so submissions are guessed and work is made up.",
    "A layer, such as RenderDoc's, gives the client handles of its own.",
    "Run without that layer. If there is none, the handle is stale or wrong.",
)  # fmt: skip
