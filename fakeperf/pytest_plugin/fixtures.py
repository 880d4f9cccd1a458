"""The fake_gpu fixtures, and the hooks that make a violation a failed test."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from faker import Faker

    from fakeperf.machine import Machine
    from fakeperf.pytest_plugin.machines import Shared

PRELOADED: pytest.StashKey[Shared] = pytest.StashKey()
ISOLATED: pytest.StashKey[bool] = pytest.StashKey()
"""On a test that runs against a real library, and on the config of the process where it does."""
_WIDER = ("fake_gpu_module", "fake_gpu_session")
_MACHINE: pytest.StashKey[Machine] = pytest.StashKey()
_FAILURE: pytest.StashKey[BaseException] = pytest.StashKey()
# fake_gpu, and the function-scoped fixtures that were set up after it.
_FIXTURES: pytest.StashKey[list[tuple[pytest.FixtureDef[Any], Any]]] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("fakeperf_devices", "the emulated GPUs", type="args")
    parser.addini("fakeperf_seed", "decides the values that nothing declares")
    parser.addini("fakeperf_violations", "fail (the default), warn or ignore")
    parser.addini("fakeperf_scenario", "a TOML file of settings, work, pins and faults")
    parser.addini("fakeperf_nvpw", "the NVPW version, such as cuda-12.4")
    parser.addini("fakeperf_gpa", "the GPA version: 3.7, 3.17 or 4.3")
    parser.addini("fakeperf_catalogs", "a folder made by `fakeperf capture`")
    parser.addini("fakeperf_cupti", "also stand in for libcupti", type="bool", default=False)
    parser.addini("fakeperf_drop_ins", "load the drop-in libraries into pytest's process", type="bool", default=True)


def pytest_configure(config: pytest.Config) -> None:
    signature = "fakeperf(devices, seed, violations, scenario, nvpw, gpa, cupti, catalogs, drop_ins)"
    config.addinivalue_line("markers", f"{signature}: run with fake_gpu, and set up its machine")


def _shared_machine(request: pytest.FixtureRequest, wider: tuple[str, ...]) -> Shared | None:
    from fakeperf.pytest_plugin.machines import Shared

    for name in wider:
        if name in request.fixturenames:
            node = request.node.getparent(pytest.Module) if name == "fake_gpu_module" else None
            return Shared(request.getfixturevalue(name), node)
    return request.config.stash.get(PRELOADED, None)


@pytest.fixture
def fake_gpu(request: pytest.FixtureRequest) -> Iterator[Machine]:
    """Emulated GPUs for one test, which fails if its client breaks a rule."""
    __tracebackhide__ = True
    from fakeperf.pytest_plugin.machines import open_machine

    context = open_machine(request.config, request.node, _shared_machine(request, _WIDER))
    request.node.stash[_MACHINE] = machine = context.__enter__()
    yield machine
    del request.node.stash[_MACHINE]
    failure = request.node.stash.get(_FAILURE, None)
    context.__exit__(failure and type(failure), failure, failure and failure.__traceback__)


@pytest.fixture(scope="module")
def fake_gpu_module(request: pytest.FixtureRequest) -> Iterator[Machine]:
    """A machine whose libraries keep their state through a module. Violations, faults and pins stay per test."""
    from fakeperf.pytest_plugin.machines import open_machine

    with open_machine(request.config, request.node, _shared_machine(request, _WIDER[1:])) as machine:
        yield machine


@pytest.fixture(scope="session")
def fake_gpu_session(request: pytest.FixtureRequest) -> Iterator[Machine]:
    """A machine whose libraries keep their state through the run. Violations, faults and pins stay per test."""
    from fakeperf.pytest_plugin.machines import open_machine

    with open_machine(request.config, None, _shared_machine(request, ())) as machine:
        yield machine


@pytest.fixture
def gpu_faker(faker: Faker) -> Faker:
    """Faker's own seeded fixture, with fakeperf's `gpu_*` methods."""
    from fakeperf.machine.faker_provider import GpuProvider

    if not hasattr(faker, "gpu_device"):
        for generator in faker.factories:
            generator.add_provider(GpuProvider)
    return faker


def _implies_fake_gpu(item: pytest.Item) -> bool:
    names = getattr(item, "fixturenames", None)
    if names is None or ISOLATED in item.stash or ISOLATED in item.config.stash:
        return False
    return (
        PRELOADED in item.config.stash
        or any(name in names for name in _WIDER)
        or bool(item.get_closest_marker("fakeperf"))
    )


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if _implies_fake_gpu(item) and "fake_gpu" not in (names := getattr(item, "fixturenames", [])):
        # A new list, since the cases of a parametrized test share theirs.
        item.fixturenames = [*names, "fake_gpu"]  # type: ignore[attr-defined]


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
) -> Generator[None, Any, Any]:
    if request.scope == "function":
        stash = request.node.stash
        if fixturedef.argname == "fake_gpu" and _MACHINE not in stash:
            stash[_FIXTURES] = []
        elif _MACHINE not in stash and _FIXTURES not in stash and _implies_fake_gpu(request.node):
            # Such a test's fixtures may use the GPU without asking for it, so its machine comes first.
            request.getfixturevalue("fake_gpu")
        if _FIXTURES in stash:
            stash[_FIXTURES].append((fixturedef, request))
    return (yield)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, Any]:
    """Ends the machine as part of the test, since at teardown a violation would be an error and not a failure."""
    __tracebackhide__ = True
    try:
        return (yield)
    except BaseException as failure:
        if _MACHINE in item.stash:
            item.stash[_FAILURE] = failure
        raise
    finally:
        if _MACHINE in item.stash:
            _finish_fixtures(item)


def _finish_fixtures(item: pytest.Item) -> None:
    """Finishing fake_gpu finishes the fixtures that asked for it. Others go early only if they may have to tidy up."""
    __tracebackhide__ = True
    fixtures = item.stash[_FIXTURES]
    with ExitStack() as stack:
        for fixturedef, request in fixtures if item.stash[_MACHINE].left_open() else fixtures[:1]:
            stack.callback(fixturedef.finish, request)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, Any, Any]:
    try:
        return (yield)
    finally:
        if _FIXTURES in item.stash:
            del item.stash[_FIXTURES]
        if _FAILURE in item.stash:
            del item.stash[_FAILURE]
