"""The pytest plugin. Every pytest run imports it, so it imports the emulator only when a test asks for it."""

pytest_plugins = ["fakeperf.pytest_plugin.fixtures", "fakeperf.pytest_plugin.preload"]
