"""The counters that a graphics API shows at the moment. The real library keeps one list for all its contexts."""

from functools import cached_property

from fakeperf.core.call import Call
from fakeperf.gpa import rules
from fakeperf.gpa.catalog import Catalog, Counter
from fakeperf.gpa.describe import describe
from fakeperf.gpa.dialect import GpaDialect
from fakeperf.gpa.status import Status

_NOT_FOUND = 0xFFFFFFFF
PROPERTIES = ("Name", "Group", "Description", "DataType", "UsageType", "Uuid", "SampleType")
"""What follows GetCounter in the functions that give one fact about a counter."""


class CounterList:
    def __init__(self, catalog: Catalog, counters: tuple[Counter, ...]) -> None:
        self.catalog = catalog
        self.counters = counters
        self._missed: set[str] = set()

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {counter.name.lower(): index for index, counter in enumerate(self.counters)}

    def at(self, call: Call, index: int, status: Status = Status.INDEX_OUT_OF_RANGE) -> Counter:
        if index >= len(self.counters):
            message = f"was given the counter index {index}, and there are {len(self.counters)} counters"
            raise call.refuse(rules.COUNTER_INDEX, status, message)
        return self.counters[index]

    def index(self, call: Call, name: str, output: int = 0) -> int | None:
        """Look a name up. From its second miss on, the real library writes the marker in its cache to `output`."""
        call.detail = name
        index = self._indices.get(name.lower())
        if output and (index is not None or name.lower() in self._missed):
            call.memory.write_value(output, "I", _NOT_FOUND if index is None else index)
        if index is None:
            self._missed.add(name.lower())
        return index

    def warn_if_replacing(self, call: Call, earlier: "CounterList | None") -> None:
        """`earlier` is the list that other open contexts have been using."""
        if earlier and earlier.counters != self.counters:
            sizes = f"{len(earlier.counters)} counters of an open context with {len(self.counters)} others"
            call.flag(rules.COUNTER_LIST_REPLACED, f"replaced the {sizes}")


def write_property(call: Call, dialect: GpaDialect, counter: Counter, name: str, output: int) -> None:
    memory = call.memory
    if name in ("Name", "Group", "Description"):
        text = {"Name": counter.name, "Group": counter.group}.get(name) or describe(counter)
        memory.write_value(output, "P", memory.constant_text(text))
    elif name == "Uuid":
        layout, uuid = dialect.layout("Uuid", memory.model), counter.uuid
        memory.write(output, layout.pack(**dict(zip(layout.names, (*uuid.fields[:3], uuid.bytes[8:]), strict=True))))
    elif name == "SampleType":
        memory.write_value(output, "i", dialect.number("CounterSampleType", "discrete"))
    else:
        memory.write_value(
            output, "i", dialect.number(name, counter.data_type if name == "DataType" else counter.usage)
        )
