"""The pytest plugin. Every pytest run imports it, so it imports the emulator only when a test asks for it."""

pytest_plugins = [f"fakeperf.pytest_plugin.{name}" for name in ("fixtures", "preload", "contract")]
