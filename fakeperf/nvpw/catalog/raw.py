"""The raw counters of one chip under one API family."""

from fakeperf.nvpw.catalog.files import Document, Shared


class RawCounters(Shared):
    """The sorted names. Constraints and domains refer to a counter by its position in them."""

    def __init__(self, part: Document) -> None:
        self.names: tuple[str, ...] = tuple(part["names"])
        self.pipelined: tuple[bool, ...] = tuple(map(bool, part["pipelined"]))
        self._positions = {name: position for position, name in enumerate(self.names)}

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def position(self, name: str) -> int:
        return self._positions[name]
