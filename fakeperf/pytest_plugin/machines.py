"""Makes the machine for a test, a module or a session, from the ini file and the markers."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from fakeperf.core.errors import SettingError
from fakeperf.core.setting_list import SETTINGS, Form
from fakeperf.machine.apis import surfaces
from fakeperf.machine.doors import load_drop_ins
from fakeperf.machine.loaded import Machine
from fakeperf.machine.machine import read_options
from fakeperf.machine.options import check_names, listed, merged
from fakeperf.machine.scenario import Scenario
from fakeperf.native.hub import hub
from fakeperf.native.toolchain import Progress
from fakeperf.pytest_plugin import ini

Node = pytest.Item | pytest.Collector

_INI = pytest.StashKey[dict[str, Any]]()
_EXPORTS_FIXED = pytest.StashKey[bool]()


class Shared(NamedTuple):
    """A machine that outlives a test, and the node whose markers it already has."""

    machine: Machine
    node: Node | None
    parameters: tuple[dict[str, Any], ...] = ()
    """What its fixtures were given indirectly."""
    fixture: str = ""


def parameter_of(request: pytest.FixtureRequest) -> dict[str, Any]:
    """The settings that `parametrize(..., indirect=True)` gives a fixture."""
    if (given := getattr(request, "param", {})) == {}:
        return {}
    if isinstance(given, dict) and all(isinstance(name, str) for name in given):
        return _with_paths_from(
            request.node.path.parent if request.scope != "session" else request.config.rootpath, given
        )
    if given and all(isinstance(name, str) for name in listed(given)):
        return {"devices": given}
    raise SettingError(
        f"{request.fixturename} takes a device's name, a list of them or a dict of settings, not {given!r}"
    )


def _ini_layer(config: pytest.Config) -> dict[str, Any]:
    values = {name: ini.read(config, f"fakeperf_{name}") for name in ini.NAMES}
    layer = {name: value for name, value in values.items() if value not in (None, "", [])}
    if isinstance(layer.get("seed"), str):
        try:
            layer["seed"] = int(layer["seed"])
        except ValueError:
            raise SettingError(f"fakeperf_seed must be a whole number, not {layer['seed']!r}") from None
    return _with_paths_from(config.inipath.parent if config.inipath else config.rootpath, layer)


def _marker_layers(node: Node | None, below: Node | None = None) -> list[dict[str, Any]]:
    """From the outermost marker to the closest."""
    chain = node.listchain() if node else []
    layers = []
    for owner in chain[chain.index(below) + 1 :] if below in chain else chain:
        for marker in reversed([marker for marker in owner.own_markers if marker.name == "fakeperf"]):
            layer = {"devices": marker.args[0] if len(marker.args) == 1 else marker.args} if marker.args else {}
            layers.append(_with_paths_from(owner.path.parent, layer | dict(marker.kwargs)))
    return layers


def _with_paths_from(folder: Path, layer: dict[str, Any]) -> dict[str, Any]:
    names = (name for name, setting in SETTINGS.items() if setting.form is Form.PATH)
    paths = {name: layer[name] for name in names if isinstance(layer.get(name), str | os.PathLike)}
    return layer | {name: folder / path for name, path in paths.items()}


def _merge(layers: list[dict[str, Any]]) -> dict[str, Any]:
    files = (Scenario(layer["scenario"]).options() if layer.get("scenario") else {} for layer in layers)
    return merged(*(part for pair in zip(files, layers, strict=True) for part in pair))


def _show_past_capture(config: pytest.Config, line: str) -> None:
    capture = config.pluginmanager.getplugin("capturemanager")
    with capture.global_and_fixture_disabled() if capture else nullcontext():
        print(line, file=sys.stderr, flush=True)


def _prepare_run(config: pytest.Config) -> None:
    config.stash[_INI] = _ini_layer(config)
    Progress.show = partial(_show_past_capture, config)
    config.add_cleanup(hub.stop_listening)
    config.add_cleanup(partial(setattr, hub, "lingers", hub.lingers))
    hub.lingers = True


def open_machine(
    config: pytest.Config, node: Node | None, shared: Shared | None, parameter: dict[str, Any]
) -> AbstractContextManager[Machine]:
    """A scope on the shared machine, unless there is none or the test asks for other hardware."""
    if _INI not in config.stash:
        _prepare_run(config)
    base, own = [config.stash[_INI]], [*_marker_layers(node, below=shared.node if shared else None), parameter]
    given = _merge([*base, *([*_marker_layers(shared.node), *shared.parameters] if shared else []), *own])
    check_names(given)
    if shared and shared.machine.settings == read_options(**given)[0].settings:
        per_test = {name: value for name, value in _merge(own).items() if SETTINGS[name].per_test}
        return shared.machine.scope(**per_test)
    if _EXPORTS_FIXED not in config.stash and read_options(**given)[0].drop_ins:
        # The ini file decides this process's exports, not whichever test happens to run first.
        load_drop_ins(surfaces(read_options(**_merge(base))[0].settings))
        config.stash[_EXPORTS_FIXED] = True
    return Machine(**given)
