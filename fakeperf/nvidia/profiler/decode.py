"""Adds ended passes to a counter data image."""

import numpy as np
from numpy.typing import NDArray

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.core.lifetimes import Shared
from fakeperf.core.rules import Rule
from fakeperf.driver.ranges import RangePath, spell
from fakeperf.nvidia.images import CounterData, GpuFacts, ImageShape
from fakeperf.nvidia.images.shape import EVERY_PASS, Rows
from fakeperf.nvidia.profiler import rules
from fakeperf.nvidia.profiler.trace_buffer import EndedPass
from fakeperf.nvidia.stored import require_writable

Indices = NDArray[np.intp]
_Nodes = dict[RangePath, int | None]
_VALUES_AT_ONCE = 1 << 16


class _Copy:
    """The ranges of an image, as the last pass left them."""

    def __init__(self, image: CounterData) -> None:
        self.shape, self.data = image.shape, image.rows_bytes(0, image.num_ranges)
        self.tree = image.tree(self.rows)
        self._nodes: _Nodes = {(): -1}
        """By path. One with a name that was cut is left out, since it is never found again."""
        self._last: tuple[list[RangePath], Indices] = ([], np.zeros(0, np.intp))
        """The latest ranges with no such name, and their rows."""

    @property
    def rows(self) -> Rows:
        """A view, which must be gone before `place`."""
        return np.frombuffer(self.data, self.shape.row_type)

    def place(self, paths: list[RangePath]) -> tuple[Indices, list[RangePath]]:
        """The row of each range, or -1 where the image is full; and the ranges with a name that was cut."""
        if paths == self._last[0]:
            return self._last[1], []
        cut: _Nodes = {}
        nodes, old = self.tree.range_nodes, len(self.tree.range_nodes)
        rows = np.array([self._row(path, cut) for path in paths], np.intp)
        shortened = [path for path in paths if path in cut] if cut else []
        # The real library looks each name up a second time, and misses the ones that it cut.
        cut = {}
        for path in shortened:
            self._row(path, cut)
        self.data += bytes((len(nodes) - old) * self.shape.row_size)
        self.rows["node"][old:] = nodes[old:]
        self._last = self._last if shortened else (paths, rows)
        return rows, shortened

    def _row(self, path: RangePath, cut: _Nodes) -> int:
        known = path
        while known not in self._nodes and known not in cut:
            known = known[:-1]
        nodes = cut if known in cut else self._nodes
        node = nodes[known]
        for depth in range(len(known), len(path)):
            name = path[depth].encode()
            nodes = cut if len(name) > self.tree.longest_name else nodes
            nodes[path[: depth + 1]] = node = None if node is None else self.tree.child(node, name)
        return -1 if node is None or (row := self.tree.row(node)) is None else row


class Decoder(Shared):
    """What one session has done to its images."""

    def __init__(self) -> None:
        self._own: dict[tuple[int, int], set[str]] = {}
        """The counters that it has put into each image, by address and level."""
        self._copy: _Copy | None = None

    def decode(self, call: Call, image: CounterData, ended: EndedPass, full: Rule) -> None:
        """`full` is the rule for no room."""
        require_writable(call, image)
        shape, paths, level = image.shape, ended.kept.paths, ended.position.level
        # A call that fails on the way leaves no copy.
        copy, self._copy = self._copy, None
        if not (copy and copy.shape is shape and image.holds(copy.tree, copy.data)):
            copy = _Copy(image)
        own, tree = self._own.setdefault((image.address, level), set()), copy.tree
        if new := [shape.columns[name] for name in ended.counters if name in shape.columns and name not in own]:
            _compare_with_earlier_sessions(call, copy, ended, new)

        placed, cut = copy.place(paths)
        if cut:
            message = f"cut a name in {quote(spell(cut[0]))} to {tree.longest_name} bytes"
            call.flag(rules.NAME_TRUNCATED, message, guess=ended.caveat)
        if not (fits := placed >= 0).all():
            message = f"lost {np.sum(~fits)} ranges from {quote(spell(paths[fits.argmin()]))} on"
            room = f"the image holds {shape.max_ranges} ranges and {shape.max_nodes} nodes"
            call.flag(full, f"{message}: {room}", guess=ended.caveat)

        sheet, rows, target = ended.values.sheet, copy.rows, placed[fits]
        source = np.fromiter(map(sheet.rows.__getitem__, paths), np.intp, len(paths))
        _add(shape, rows, target, ended, source[fits])
        if len(changed := np.append(target, np.arange(image.num_ranges, len(rows)))):
            image.write_rows(first := int(changed.min()), rows[first : changed.max() + 1])
        image.gpu = GpuFacts.of(sheet.device)
        image.write_nodes(tree)
        own.update(ended.counters)
        self._copy = copy


def _add(shape: ImageShape, rows: Rows, target: Indices, ended: EndedPass, source: Indices) -> None:
    """Add one collection of the pass's raw counters to the `target` rows, from these rows of its sheet."""

    def add(raws: list[str], target: Indices, source: Indices) -> None:
        names, step = shape.names_of(raws), max(_VALUES_AT_ONCE // max(len(target), 1), 1)
        places = _as_slice(target) or target[:, np.newaxis]
        counts[places, [shape.columns[raw] for raw in raws]] += 1
        for some in (names[start : start + step] for start in range(0, len(names), step)):
            added = ended.values.table(some, source)
            with np.errstate(all="ignore"):
                values[places, [shape.value_columns[name] for name in some]] += added

    counts, values = rows["counts"], rows["values"]
    if shared := [raw for raw in dict.fromkeys(ended.counters) if raw in shape.columns]:
        add(shared, target, source)
        # Time counts once for each round, as the raw counters do, however many passes the round has.
        collected = counts[_as_slice(target) or target]
        if (untimed := collected[:, :-1].max(axis=1) > collected[:, -1]).any():
            add([EVERY_PASS], target[untimed], source[untimed])


def _as_slice(rows: Indices) -> slice | None:
    """For rows that follow each other, which is quicker to index by."""
    return slice(rows[0], rows[-1] + 1) if len(rows) and (np.diff(rows) == 1).all() else None


def _compare_with_earlier_sessions(call: Call, copy: _Copy, ended: EndedPass, columns: list[int]) -> None:
    """`columns` are those of the counters that are new to this session."""
    tree, rows = copy.tree, np.array(copy.tree.rows_by_level.get(ended.position.level, []), np.intp)
    has_values = copy.rows["counts"][rows[:, np.newaxis], columns].min(axis=1) > 0
    if not (len(rows) if ended.resumed else has_values.any()):
        return
    paths = (tuple(name.decode(errors="replace") for name in tree.path(tree.range_nodes[row])) for row in rows)
    earlier = dict(zip(paths, has_values, strict=True))
    if ended.resumed:
        # Application replay: each pass has a session of its own, and only the image remembers the ranges.
        if not ended.kept.ranges_dropped and (odd := sorted(earlier.keys() ^ set(ended.kept.paths))):
            message = (
                f"found {quote(spell(odd[0]))} in only one of pass {ended.position.pass_index} and the earlier ones"
            )
            call.flag(rules.RANGES_DIFFER, message, guess=ended.caveat)
    elif stale := [path for path, is_stale in earlier.items() if is_stale]:
        call.flag(rules.STALE_IMAGE, f"found values for {quote(spell(stale[0]))} from an earlier session")
