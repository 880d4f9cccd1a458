"""The counters of each version, graphics API and hardware generation, read on first use."""

import gzip
import json
import uuid
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

from fakeperf.core.lifetimes import Shared
from fakeperf.gpa.tables import APIS, DATA, GENERATIONS

TIMING_EVENTS = tuple(
    f"{span}_{edge}" for span in ("BOTTOM_TO_BOTTOM", "TOP_TO_BOTTOM") for edge in ("DURATION", "START", "END")
)
_UUID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_OID, "fakeperf.gpa")


@dataclass(frozen=True, eq=False)
class Block(Shared):
    """A kind of hardware unit that counts events."""

    name: str
    instances: int
    events: int
    max_active: int
    """How many events one instance counts at once."""
    hw_block: str = ""
    """Its member of GpaHwBlock, in lower case and without the prefix, where a public counter uses the block."""
    shader_mask: str = ""
    sq_stage: str = ""
    avoids_sq_stages: bool = False
    timing: bool = False


class Input(NamedTuple):
    """One event, counted on one instance of a block."""

    block: Block
    instance: int
    event: int


@dataclass(frozen=True, eq=False)
class Counter(Shared):
    name: str
    group: str
    data_type: str
    usage: str
    source: Literal["public", "hardware", "software"]
    inputs: tuple[Input, ...] = ()
    declared_uuid: str = ""

    @property
    def uuid(self) -> uuid.UUID:
        return uuid.UUID(self.declared_uuid) if self.declared_uuid else uuid.uuid5(_UUID_NAMESPACE, self.name)


@cache
def _recorded(version: str, generation: str) -> dict[str, Any]:
    data: dict[str, Any] = json.loads(gzip.decompress((DATA / f"{version}-{generation}.json.gz").read_bytes()))
    return data


class Catalog(Shared):
    def __init__(self, version: str, api: str, generation: str) -> None:
        self.version = version
        self.api = api
        self.generation = generation
        self._file = _recorded(GENERATIONS[version][generation], generation)
        self._data = self._file["apis"][api]
        self.blocks = {row["name"]: Block(**row) for row in self._data["blocks"]}
        self.sq_max_events: int = self._data["sq_max_events"]
        self.timing_events_sharing_a_pass = ({0, 1, 2}, {3, 4, 5}) if version == "4.3" else ()
        self.public = tuple(
            Counter(name, group, data_type, usage, "public", self._inputs(rows), declared_uuid)
            for name, group, data_type, usage, declared_uuid, rows in self._data["counters"]
        )

    def _inputs(self, rows: list[list[Any]]) -> tuple[Input, ...]:
        return tuple(
            Input(self.blocks[block], instance, event)
            for block, first, count, event in rows
            for instance in range(first, first + count)
        )

    @cached_property
    def generic(self) -> tuple[Counter, ...]:
        """The public counters without the inputs that are specific to one ASIC."""
        rows = self._data.get("generic_inputs", {})
        return tuple(
            replace(counter, inputs=self._inputs(rows[counter.name])) if counter.name in rows else counter
            for counter in self.public
        )

    @cached_property
    def hardware(self) -> tuple[Counter, ...]:
        """The raw counters that a context can ask for."""
        return tuple(
            Counter(name, group, "uint64", "items", "hardware", (Input(self.blocks[block], instance, event),))
            for name, group, block, instance, event in self._file.get("hardware") or self._hardware_in_use()
            if block in self.blocks
        )

    def _hardware_in_use(self) -> list[tuple[str, str, str, int, int]]:
        """Stands in where the real list was not recorded: the inputs of the public counters, named by number."""
        order = list(self.blocks.values())
        used = {input_ for counter in self.public for input_ in counter.inputs}
        used.update(Input(self.blocks["GPUTime"], 0, event) for event in range(len(TIMING_EVENTS)))
        rows = []
        for block, instance, event in sorted(used, key=lambda input_: (order.index(input_.block), *input_[1:])):
            group = f"{block.name}{instance}" if block.instances > 1 else block.name
            suffix = TIMING_EVENTS[event] if block.timing else f"EVENT_{event}"
            rows.append((f"{group}_{suffix}", group, block.name, instance, event))
        return rows

    def number(self, input_: Input) -> int:
        """An input's place among all events of all block instances."""
        return self._first_numbers[input_.block] + input_.instance * input_.block.events + input_.event

    @cached_property
    def _first_numbers(self) -> dict[Block, int]:
        first, total = {}, 0
        for block in self.blocks.values():
            first[block] = total
            total += block.instances * block.events
        return first


@cache
def load_catalog(version: str, api: str, generation: str | None) -> Catalog | None:
    """None where this version does not profile the generation, or has no such API."""
    if api not in APIS or generation is None or generation not in GENERATIONS[version]:
        return None
    return Catalog(version, api, generation)


@cache
def software_counters(api: str, *, amd: bool) -> tuple[Counter, ...]:
    """The counters that 3.7 builds on a graphics API's own queries. The first is the timer."""
    listed = json.loads((DATA / "software.json").read_bytes())["apis"].get(api)
    if listed is None:
        return ()
    counters = []
    for name, types in listed["counters"].items():
        data_type, usage = types.split()
        counters.append(Counter(name, listed["group"], data_type, usage, "software"))
    if api == "dx11" and not amd:
        counters[0] = replace(counters[0], name="GPUTime")
    return tuple(counters)
