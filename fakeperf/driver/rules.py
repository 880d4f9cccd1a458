"""What fakeperf says about submissions, which no real library can see."""

from fakeperf.core.rules import INFERRED, WARNING, Rule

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
