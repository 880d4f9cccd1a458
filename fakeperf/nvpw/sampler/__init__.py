"""The GPU periodic sampler. Importing this registers the handlers."""

from fakeperf.nvpw.sampler import calls, devices, images  # noqa: F401
