"""The handlers of libcuda and libcudart, by topic. One serves both where they mean the same."""

from fakeperf.cuda.calls import (  # noqa: F401 (they register handlers)
    contexts,
    copies,
    devices,
    entry_points,
    errors,
    functions,
    launches,
    limits,
    memory,
    modules,
    pointers,
    registration,
    streams,
)
