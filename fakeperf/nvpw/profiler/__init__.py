"""The range profiler, in each of its spellings. Importing this registers the handlers."""

from fakeperf.nvpw.profiler import cupti, data_images, graphics  # noqa: F401
