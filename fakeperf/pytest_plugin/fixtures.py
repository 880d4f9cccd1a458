"""The fake_gpu fixtures, and the hooks that charge each violation to its test."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest

from fakeperf.core.errors import ViolationError
from fakeperf.core.setting_list import SETTINGS
from fakeperf.pytest_plugin import ini

if TYPE_CHECKING:
    from faker import Faker

    from fakeperf.machine import Machine
    from fakeperf.pytest_plugin.machines import Shared

PRELOADED: pytest.StashKey[Shared] = pytest.StashKey()
ISOLATED: pytest.StashKey[bool] = pytest.StashKey()
"""On the config of a process in which one test runs against a real library."""
_WIDER = ("fake_gpu_module", "fake_gpu_session")
_MACHINE: pytest.StashKey[Machine] = pytest.StashKey()
_ENDING: pytest.StashKey[ExitStack] = pytest.StashKey()
_WIDER_MACHINES: pytest.StashKey[list[Shared]] = pytest.StashKey()
"""Those that outlive a test and are running now."""


def pytest_addoption(parser: pytest.Parser) -> None:
    ini.add_settings(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"fakeperf({', '.join(SETTINGS)}): run with fake_gpu, and set up its machine")


def _shared_machine(request: pytest.FixtureRequest, wider: tuple[str, ...]) -> Shared | None:
    for name in wider:
        if name in request.fixturenames:
            machine, running = request.getfixturevalue(name), request.config.stash.get(_WIDER_MACHINES, [])
            # A module's fixture may be a scope on the session's machine.
            return [shared for shared in running if shared.machine is machine and shared.fixture == name][-1]
    return request.config.stash.get(PRELOADED, None)


@pytest.fixture(autouse=True)
def _fakeperf_ending(request: pytest.FixtureRequest) -> None:
    """Set up before a test's other fixtures, and so ends its machine after they are all torn down."""
    __tracebackhide__ = True
    stash = request.node.stash
    stash[_ENDING] = ExitStack()
    request.addfinalizer(partial(_end, stash))  # noqa: PT021 - also if the machine fails to start
    if _implies_fake_gpu(request):
        # Such a test's fixtures may use the GPU without asking for it, so its machine comes first.
        request.getfixturevalue("fake_gpu")


def _end(stash: pytest.Stash) -> None:
    ending = stash[_ENDING]
    del stash[_ENDING]
    try:
        ending.close()
    except ViolationError as error:
        # The message says where. The frames are only those of contextlib.
        raise error.with_traceback(None) from None


@pytest.fixture
def fake_gpu(request: pytest.FixtureRequest) -> Machine:
    """Emulated GPUs for one test, which fails if its client breaks a rule."""
    __tracebackhide__ = True
    from fakeperf.pytest_plugin.machines import open_machine, parameter_of

    stash, shared = request.node.stash, _shared_machine(request, _WIDER)
    context = open_machine(request.config, request.node, shared, parameter_of(request))
    machine: Machine = stash[_ENDING].enter_context(context)
    stash[_MACHINE] = machine
    return machine


@contextmanager
def _wider_machine(request: pytest.FixtureRequest, name: str, node: pytest.Collector | None) -> Iterator[Machine]:
    from fakeperf.pytest_plugin.machines import Shared, open_machine, parameter_of

    outer, parameter = _shared_machine(request, _WIDER[_WIDER.index(name) + 1 :]), parameter_of(request)
    running = request.config.stash.setdefault(_WIDER_MACHINES, [])
    with open_machine(request.config, node, outer, parameter) as machine:
        running.append(shared := Shared(machine, node, (*(outer.parameters if outer else ()), parameter), name))
        try:
            yield machine
        finally:
            running.remove(shared)


@pytest.fixture(scope="module")
def fake_gpu_module(request: pytest.FixtureRequest) -> Iterator[Machine]:
    """A machine whose libraries keep their state through a module. Violations, faults and pins stay per test."""
    with _wider_machine(request, "fake_gpu_module", request.node) as machine:
        yield machine


@pytest.fixture(scope="session")
def fake_gpu_session(request: pytest.FixtureRequest) -> Iterator[Machine]:
    """A machine whose libraries keep their state through the run. Violations, faults and pins stay per test."""
    with _wider_machine(request, "fake_gpu_session", None) as machine:
        yield machine


@pytest.fixture
def gpu_faker(faker: Faker) -> Faker:
    """Faker's own seeded fixture, with fakeperf's `gpu_*` methods."""
    from fakeperf.machine.faker_provider import GpuProvider

    if not hasattr(faker, "gpu_device"):
        for generator in faker.factories:
            generator.add_provider(GpuProvider)
    return faker


def _implies_fake_gpu(request: pytest.FixtureRequest) -> bool:
    if ISOLATED in request.config.stash:
        return False
    return (
        PRELOADED in request.config.stash
        or any(name in request.fixturenames for name in _WIDER)
        or bool(request.node.get_closest_marker("fakeperf"))
    )


def _judge_after(item: pytest.Item, *, passed_too: bool) -> Generator[None, Any, Any]:
    __tracebackhide__ = True
    try:
        result = yield
    except BaseException as error:
        if _MACHINE in item.stash:
            machine = item.stash[_MACHINE]
            machine.judge_so_far(error, stopped=True)
            for violation in machine.left_open():
                error.add_note(str(violation))
        raise
    if passed_too and _MACHINE in item.stash:
        item.stash[_MACHINE].judge_so_far()
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, Any, Any]:
    """A fixture's mistake waits for the body, which may expect it, unless the body will never run."""
    __tracebackhide__ = True
    return (yield from _judge_after(item, passed_too=False))


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, Any]:
    __tracebackhide__ = True
    return (yield from _judge_after(item, passed_too=True))


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, Any, Any]:
    """What a wider fixture did as it was torn down belongs to this test, and not to the next."""
    __tracebackhide__ = True
    if _MACHINE in item.stash:
        del item.stash[_MACHINE]
    try:
        result = yield
    except BaseException as error:
        _judge_wider_machines(item.config, error)
        raise
    _judge_wider_machines(item.config, None)
    return result


def _judge_wider_machines(config: pytest.Config, error: BaseException | None) -> None:
    __tracebackhide__ = True
    for shared in (config.stash.get(PRELOADED, None), *config.stash.get(_WIDER_MACHINES, [])):
        if shared:
            shared.machine.judge_so_far(error)
