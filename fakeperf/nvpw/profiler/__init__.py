"""The range profiler, as the graphics APIs spell it. Importing this registers the handlers."""

from fakeperf.nvpw.profiler import data_images, graphics  # noqa: F401
