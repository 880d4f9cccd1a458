"""Makes the machine for a test, a module or a session, from the ini file and the markers."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from fakeperf.core.errors import SettingError
from fakeperf.machine import Machine
from fakeperf.machine.apis import surfaces
from fakeperf.machine.doors import load_drop_ins
from fakeperf.machine.machine import read_options
from fakeperf.machine.scenario import Scenario

Node = pytest.Item | pytest.Collector


class Shared(NamedTuple):
    """A machine that outlives a test, and the node whose markers it already has."""

    machine: Machine
    node: Node | None


def _ini_layer(config: pytest.Config) -> dict[str, Any]:
    names = ("devices", "seed", "violations", "scenario", "nvpw", "gpa", "cupti", "catalogs")
    layer: dict[str, Any] = {name: value for name in names if (value := config.getini(f"fakeperf_{name}"))}
    if not config.getini("fakeperf_drop_ins"):
        layer["drop_ins"] = False
    if "seed" in layer:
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
    paths = {name: layer[name] for name in ("scenario", "catalogs") if isinstance(layer.get(name), str | os.PathLike)}
    return layer | {name: folder / path for name, path in paths.items()}


def _merge(layers: list[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        merged |= Scenario(layer["scenario"]).options() if layer.get("scenario") else {}
        merged |= layer
    return merged


def open_machine(config: pytest.Config, node: Node | None, shared: Shared | None) -> AbstractContextManager[Machine]:
    """A scope on the shared machine, unless there is none or the markers ask for other hardware."""
    ini = _ini_layer(config)
    given = _merge([ini, *_marker_layers(node)])
    options, _ = read_options(**given)
    if shared and shared.machine.settings == options.settings:
        own = _merge(_marker_layers(node, below=shared.node))
        return shared.machine.scope(**{name: own.get(name) for name in ("seed", "violations", "scenario")})
    if options.drop_ins and _EXPORTS_FIXED not in config.stash:
        # The ini file decides this process's exports, not whichever test happens to run first.
        load_drop_ins(surfaces(read_options(**_merge([ini]))[0].settings))
        config.stash[_EXPORTS_FIXED] = True
    return Machine(**given)


_EXPORTS_FIXED = pytest.StashKey[bool]()
