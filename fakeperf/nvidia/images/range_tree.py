"""The tree of range names in a counter data image."""

from collections.abc import Sequence


class RangeTree:
    """Nodes are (parent, name), with -1 above the top level. A node that has a row is a range."""

    def __init__(self, max_nodes: int, max_ranges: int, name_length: int) -> None:
        self.nodes: list[tuple[int, bytes]] = []
        self.range_nodes: list[int] = []
        """The node of each range, by range index."""
        self.rows_by_level: dict[int, list[int]] = {}
        self.records = bytearray()
        """The nodes as the image has them."""
        self._levels = {-1: 0}
        self._max_nodes = max_nodes
        self.max_ranges = max_ranges
        self.longest_name = max(name_length - 1, 0)
        self._children: dict[tuple[int, bytes], int] = {}
        self._rows: dict[int, int] = {}

    def append_node(self, parent: int, name: bytes) -> int:
        self._children.setdefault((parent, name), len(self.nodes))
        self._levels[len(self.nodes)] = self._levels[parent] + 1
        self.nodes.append((parent, name))
        return len(self.nodes) - 1

    def child(self, parent: int, name: bytes) -> int | None:
        """The node for `name` under `parent`, made if need be; None if there is no room.

        As in the real library, a name that had to be cut never matches itself, and gets a new node each time.
        """
        node = self._children.get((parent, name))
        if node is None and len(self.nodes) < self._max_nodes:
            return self.append_node(parent, name[: self.longest_name])
        return node

    def node(self, path: Sequence[bytes]) -> int | None:
        node: int | None = -1
        for name in path:
            node = None if node is None else self.child(node, name)
        return node

    def row(self, node: int) -> int | None:
        """The range index of a node, given out if need be; None if there is no room."""
        if node not in self._rows and len(self.range_nodes) < self.max_ranges:
            self._rows[node] = row = len(self.range_nodes)
            self.rows_by_level.setdefault(self._levels[node], []).append(row)
            self.range_nodes.append(node)
        return self._rows.get(node)

    def path(self, node: int) -> list[bytes]:
        names = []
        while node >= 0:
            node, name = self.nodes[node]
            names.append(name)
        return names[::-1]
