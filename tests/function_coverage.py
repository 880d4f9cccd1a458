"""With --every-function, fails a run that leaves some function of some library uncalled."""

import pytest

from fakeperf.core.dispatch import Dispatcher
from scripts.generate_docs import every_surface
from tests.support import identity
from tests.vulkan.system import has_lavapipe


class FunctionCoverage:
    def __init__(self):
        self.called = set()
        self.missed = None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self):
        """Only a call through one of the doors reaches dispatch."""
        dispatch = Dispatcher.entrance

        def recording(dispatcher, process, surface, function, memory):
            self.called.add(identity(surface, function))
            return dispatch(dispatcher, process, surface, function, memory)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Dispatcher, "entrance", recording)
            return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node):
        self.called.update(getattr(node, "workeroutput", {}).get("called", ()))

    def pytest_sessionfinish(self, session):
        config = session.config
        if hasattr(config, "workeroutput"):
            config.workeroutput["called"] = sorted(self.called)
        elif config.getoption("every_function") and not session.exitstatus:
            surfaces = [surface for surface in every_surface() if surface.name != "vulkan" or has_lavapipe()]
            exported = {identity(surface, function) for surface in surfaces for function in surface.emulated}
            self.missed = sorted(exported - self.called)
            if self.missed:
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        if self.missed is not None:
            terminalreporter.line(f"functions that no test called: {', '.join(self.missed) or 'none'}")
