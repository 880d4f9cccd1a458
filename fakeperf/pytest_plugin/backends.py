"""Which libraries a perf_backend test runs against, and why it skips the others."""

from collections.abc import Iterator
from typing import Any

import pytest

from fakeperf.abi.layout import NATIVE
from fakeperf.contract.backend import Backend
from fakeperf.contract.libraries import (
    NONE_FOUND,
    RealLibrary,
    find_libraries,
    has_gpu,
    real_required,
    version_setting,
    versioned_surfaces,
)
from fakeperf.core.errors import SettingError, unknown
from fakeperf.core.surface import Surface
from fakeperf.machine.apis import surfaces

_LIBRARIES = pytest.StashKey[list[RealLibrary]]()
_FAKE_FIXTURES = {"fake_gpu", "fake_gpu_module", "fake_gpu_session"}
_USUAL_LIBRARY = {"nvpw": "libnvperf_host.so", "gpa": "libGPUPerfAPIVK.so", "nvpm": "libNVPerfSDK.so"}


def real_libraries(config: pytest.Config) -> list[RealLibrary]:
    if _LIBRARIES not in config.stash:
        try:
            given = [config.invocation_params.dir / path for path in config.getoption("perf_library")]
            config.stash[_LIBRARIES] = find_libraries(given)
        except SettingError as error:
            raise pytest.UsageError(f"fakeperf: {error}") from None
    return config.stash[_LIBRARIES]


def _marker_arguments(node: pytest.Item, name: str) -> list[str]:
    marker = node.get_closest_marker(name)
    return list(map(str, marker.args)) if marker else []


def parameters(metafunc: pytest.Metafunc) -> Iterator[Any]:
    """For fakeperf a library's name, and otherwise a RealLibrary."""
    node = metafunc.definition
    wanted, versions = [*_marker_arguments(node, "perf_api"), "nvpw"][0], _marker_arguments(node, "perf_version")
    api, soname, surface = _resolve(wanted, versions)
    settings = version_setting(api, versions[0]) if versions else {}
    yield pytest.param(soname, id="fakeperf", marks=pytest.mark.fakeperf(**settings))
    fake_only = node.get_closest_marker("perf_fake_only") or _FAKE_FIXTURES.intersection(metafunc.fixturenames)
    libraries = [library for library in real_libraries(metafunc.config) if library.surface.name == surface.name]
    for library in libraries:
        reasons = (
            (fake_only, "runs on fakeperf only"),
            (versions and library.version not in versions, f"needs {' or '.join(versions)}, not {library.version}"),
            (
                node.get_closest_marker("perf_gpu") and not has_gpu(library.vendor),
                f"needs a real {library.vendor.name} GPU",
            ),
        )
        skips = [pytest.mark.skip(reason=reason) for applies, reason in reasons if applies]
        yield pytest.param(library, id=f"real-{library.version}", marks=skips[:1])
    if not libraries and not fake_only:
        reason = f"{NONE_FOUND} with --perf-library ({soname})"
        required = real_required() and api == "nvpw"
        yield pytest.param(None, id="real", marks=() if required else pytest.mark.skip(reason=reason))


def _resolve(wanted: str, versions: list[str]) -> tuple[str, str, Surface]:
    every = list(versioned_surfaces())
    api = next((api for api, surface in every if wanted == api or surface.is_named(wanted)), None)
    if api is None:
        raise unknown("API or library", wanted, [*_USUAL_LIBRARY, *(name for _, s in every for name in s.names)])
    known = {surface.abi.version: surface for name, surface in every if name == api}
    for version in versions:
        if version not in known:
            raise unknown(f"version of {api}", version, known)
    if wanted == "nvpm" and versions:
        wanted = known[versions[0]].sonames[0]
    name = _USUAL_LIBRARY.get(wanted, wanted)
    surface = next(surface for _, surface in every if surface.is_named(name))
    return api, surface.name_on(NATIVE, name), surface


def open_backend(request: pytest.FixtureRequest) -> Backend:
    if request.param is None:
        pytest.fail(f"FAKEPERF_REQUIRE_REAL is set, and there is {NONE_FOUND}", pytrace=False)
    if isinstance(request.param, RealLibrary):
        return Backend(str(request.param.path), request.param.surface.abi, None)
    machine = request.getfixturevalue("fake_gpu")
    surface = next(surface for surface in surfaces(machine.settings) if surface.is_named(request.param))
    return Backend(request.param, surface.abi, machine)
