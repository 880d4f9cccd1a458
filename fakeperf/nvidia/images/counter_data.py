"""Counter data images. They hold no pointer, and are read and written in place, a row at a time if need be."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from fakeperf.nvidia.images.descriptions import parse
from fakeperf.nvidia.images.gpu_facts import FORMAT_1_SPEEDS, UNITS, GpuFacts
from fakeperf.nvidia.images.header import VERSION, Buffer, Kind, damaged, read_sealed
from fakeperf.nvidia.images.range_tree import RangeTree
from fakeperf.nvidia.images.shape import NODE, STATES, ImageShape, Rows

_ROW_HEAD = struct.Struct("<II")
_STEP = 120 << 10
"""Bytes that are copied at a time: few enough to stay in the processor's cache, and in memory that malloc reuses."""
_ANCESTOR_BYTES = 32 << 10
_REMEMBERED_HEADS = 16


class _Head(NamedTuple):
    """The bytes before the nodes, and what they say."""

    data: bytes
    version: int
    shape: ImageShape
    counts: tuple[int, ...]
    gpu: GpuFacts


_heads: dict[int, _Head] = {}
"""By address. Most calls meet an image as the call before did, which one read shows."""


def _read_head(buffer: Buffer, address: int, size: int | None) -> _Head:
    header, description = read_sealed(buffer, address, size, Kind.COUNTER_DATA)
    shape, sealed = parse(ImageShape, header.chip, description), header.data + description
    if (shape.values is None) != (header.version == 1):
        raise damaged(Kind.COUNTER_DATA, "has a description which cannot be understood")
    codec = STATES[header.version]
    state = buffer.read(address + len(sealed), codec.size)
    capacity, ranges, nodes, completed, wraps, *facts, crc = codec.unpack(state)
    if crc != zlib.crc32(state[:-4]) or not ranges <= capacity <= shape.max_ranges or nodes > shape.max_nodes:
        raise damaged(Kind.COUNTER_DATA, "has overwritten counts")
    speeds = facts[len(UNITS) :] or FORMAT_1_SPEEDS.get(shape.chip, (0, 0, 0))
    gpu = GpuFacts(tuple(facts[: len(UNITS)]), *speeds)
    return _Head(sealed + state, header.version, shape, (capacity, ranges, nodes, completed, wraps), gpu)


class CounterData:
    """An image in a buffer. Changes to the counts and the GPU take effect with `save_state`."""

    capacity: int
    """The rows that the image has: fewer than `max_ranges` once trimmed."""
    num_ranges: int
    """The rows in use; for samples, the last slot written plus one."""
    wraps: int
    """How often a circular image has returned to slot 0."""

    def __init__(self, buffer: Buffer, address: int, head: _Head) -> None:
        data, self._version, self.shape, counts, self.gpu = head
        self.capacity, self.num_ranges, self.num_nodes, self.num_completed, self.wraps = counts
        self.address = address
        self._buffer = buffer
        self._nodes_at = address + len(data)
        self._rows_at = self._nodes_at + self.shape.max_nodes * self.shape.node_size

    @classmethod
    def initialize(cls, buffer: Buffer, address: int, shape: ImageShape) -> Self:
        """Write an empty image over `shape.size` bytes."""
        buffer.read(address + shape.size - 1, 1)
        for start in range(0, shape.size, _STEP):
            buffer.write(address + start, bytes(min(_STEP, shape.size - start)))
        buffer.write(address, sealed := shape.to_bytes())
        head = _Head(sealed + bytes(STATES[VERSION].size), VERSION, shape, (shape.max_ranges, 0, 0, 0, 0), GpuFacts())
        image = cls(buffer, address, head)
        image.save_state()
        return image

    @classmethod
    def open(cls, buffer: Buffer, address: int, size: int | None = None) -> Self:
        if (head := _heads.get(address)) and buffer.read_up_to(address, len(head.data)) == head.data:
            image = cls(buffer, address, head)
            if size is None or size >= image.size:
                return image
        if len(_heads) >= _REMEMBERED_HEADS:
            _heads.clear()
        _heads[address] = head = _read_head(buffer, address, size)
        image = cls(buffer, address, head)
        if size is not None and size < image.size:
            raise damaged(Kind.COUNTER_DATA, f"is cut to {size} of its {image.size} bytes")
        return image

    @property
    def size(self) -> int:
        return self._rows_at - self.address + self.capacity * self.shape.row_size

    @property
    def num_populated(self) -> int:
        """The rows that hold something: all of them, once a circular image has wrapped."""
        return self.capacity if self.wraps else self.num_ranges

    def save_state(self) -> None:
        counts = (self.capacity, self.num_ranges, self.num_nodes, self.num_completed, self.wraps)
        codec, speeds = STATES[self._version], self.gpu[1:] if self._version > 1 else ()
        state = codec.pack(*counts, *self.gpu.counts, *speeds, 0)[:-4]
        self._buffer.write(self._nodes_at - codec.size, state + zlib.crc32(state).to_bytes(4, "little"))

    def row_bytes(self, index: int) -> bytes:
        """Of one below `capacity`. One that was never written is all zeros."""
        size = self.shape.row_size
        data = self._buffer.read(self._rows_at + index * size, size)
        if _ROW_HEAD.unpack_from(data)[0] != self.shape.check_of(data):
            raise damaged(Kind.COUNTER_DATA, "has overwritten values")
        return data

    def rows(self, start: int, count: int) -> Rows:
        """A copy of some rows below `capacity`."""
        return np.frombuffer(self.rows_bytes(start, count), self.shape.row_type)

    def rows_bytes(self, start: int, count: int) -> bytearray:
        data, size = bytearray(), self.shape.row_size
        for _, piece in self._pieces(self._rows_at + start * size, count * size):
            data += piece
        if np.frombuffer(data, self.shape.row_type)["crc"].tolist() != self.shape.checks_of(data):
            raise damaged(Kind.COUNTER_DATA, "has overwritten values")
        return data

    def write_rows(self, start: int, rows: Rows) -> None:
        """Also sets the checks of `rows`."""
        data, address = rows.view(np.uint8).data, self._rows_at + start * self.shape.row_size
        rows["crc"] = self.shape.checks_of(data)
        for offset in range(0, len(data), _STEP):
            self._buffer.write(address + offset, bytes(data[offset : offset + _STEP]))

    def _pieces(self, address: int, size: int) -> Iterator[tuple[int, bytes]]:
        for offset in range(0, size, _STEP):
            yield offset, self._buffer.read(address + offset, min(_STEP, size - offset))

    def holds(self, tree: RangeTree, rows: bytearray) -> bool:
        """Whether these are its nodes and its rows in use, byte for byte. That is quicker to see than their checks."""
        counts = (len(tree.nodes), len(tree.range_nodes), tree.max_ranges)
        return counts == (self.num_nodes, self.num_ranges, self.capacity) and all(
            known.startswith(piece, offset)
            for address, known in ((self._nodes_at, tree.records), (self._rows_at, rows))
            for offset, piece in self._pieces(address, len(known))
        )

    def tree(self, rows: Rows | None = None) -> RangeTree:
        """The whole tree. Pass the rows in use if they have been read already."""
        size, tree = self.shape.node_size, RangeTree(self.shape.max_nodes, self.capacity, self.shape.name_length)
        tree.records += (data := self._buffer.read(self._nodes_at, self.num_nodes * size))
        for index in range(self.num_nodes):
            record = data[index * size : (index + 1) * size]
            tree.append_node(_parent_in(index, record), record[NODE.size :].partition(b"\0")[0])
        for node in (self.rows(0, self.num_ranges) if rows is None else rows)["node"].tolist():
            tree.row(self._checked_node(node))
        if len(tree.range_nodes) < self.num_ranges:
            raise damaged(Kind.COUNTER_DATA, "has two ranges for one name")
        return tree

    def write_tree(self, tree: RangeTree) -> None:
        """Store the nodes that `tree` has gained, and an empty row for each range that it has gained."""
        rows = np.zeros(len(tree.range_nodes) - self.num_ranges, self.shape.row_type)
        rows["node"] = tree.range_nodes[self.num_ranges :]
        self.write_rows(self.num_ranges, rows)
        self.write_nodes(tree)

    def write_nodes(self, tree: RangeTree) -> None:
        """As `write_tree`, once the new rows are written."""
        size, stored = self.shape.node_size, len(tree.records)
        for parent, name in tree.nodes[self.num_nodes :]:
            record = NODE.pack(0, parent)[4:] + name.ljust(size - NODE.size, b"\0")
            tree.records += zlib.crc32(record).to_bytes(4, "little") + record
        self._buffer.write(self._nodes_at + stored, bytes(tree.records[stored:]))
        self.num_nodes, self.num_ranges = len(tree.nodes), len(tree.range_nodes)
        self.save_state()

    def name_addresses(self, index: int) -> list[int]:
        """Where the names of a range below `num_ranges` lie in the image, from the root down."""
        addresses, size = [], self.shape.node_size
        node = self._checked_node(_ROW_HEAD.unpack_from(self.row_bytes(index))[1])
        first, records = node, self._buffer.read(self._nodes_at + node * size, size)
        while node >= 0:
            if node < first:
                # Parents come before their children, so one read usually brings several.
                first = max(node - _ANCESTOR_BYTES // size, 0)
                records = self._buffer.read(self._nodes_at + first * size, (node + 1 - first) * size)
            addresses.append(self._nodes_at + node * size + NODE.size)
            node = _parent_in(node, records[(node - first) * size : (node + 1 - first) * size])
        return addresses[::-1]

    def _checked_node(self, node: int) -> int:
        if node >= self.num_nodes:
            raise damaged(Kind.COUNTER_DATA, "has a range with no name")
        return node


def _parent_in(index: int, record: bytes) -> int:
    crc, parent = NODE.unpack_from(record)
    if crc != zlib.crc32(record[4:]) or not -1 <= parent < index:
        raise damaged(Kind.COUNTER_DATA, "has overwritten range names")
    return int(parent)
