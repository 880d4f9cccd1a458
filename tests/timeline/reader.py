"""Reads a timeline as a viewer does, and refuses what a viewer would drop."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Event:
    name: str
    kind: str
    begin: int
    end: int
    facts: dict
    is_mark: bool
    inside: list = field(default_factory=list)

    def __str__(self):
        return "!" * self.is_mark + self.name + (f"[{spelled(self.inside)}]" if self.inside else "")

    def holds(self, other):
        return self.begin <= other.begin and other.end <= self.end


def spelled(events):
    """Such as `session[pass[a; b]]`. A mark begins with `!`."""
    return "; ".join(map(str, events))


def flattened(events):
    for event in events:
        yield event
        yield from flattened(event.inside)


def _nested(raw_events):
    outermost, stack = [], []
    # Viewers sort by time alone, so of two slices that begin together the outer must come first.
    for raw in sorted(raw_events, key=lambda raw: raw["ts"]):
        assert raw["ph"] == "i" or raw["dur"] > 0, raw
        event = Event(raw["name"], raw["cat"], raw["ts"], raw["ts"] + raw.get("dur", 0), raw["args"], raw["ph"] == "i")
        while stack and stack[-1].end <= event.begin:
            stack.pop()
        assert not stack or stack[-1].holds(event), f"{event} crosses {stack[-1]}"
        (stack[-1].inside if stack else outermost).append(event)
        stack.append(event)
    return outermost


class Timeline:
    def __init__(self, path):
        names, events = {}, defaultdict(list)
        for raw in json.loads(Path(path).read_bytes())["traceEvents"]:
            if raw["ph"] != "M":
                events[raw["pid"], raw["tid"]].append(raw)
            elif raw["name"].endswith("_name"):
                id_ = raw.get("tid", raw["pid"])
                assert id_ not in names
                names[id_] = raw["args"]["name"]
        self.all_rows = [(names[pid], names[tid], _nested(some)) for (pid, tid), some in events.items()]
        self.processes = list(dict.fromkeys(process for process, _, _ in self.all_rows))

    def rows(self, beginning, process=None):
        """The outermost events of each row whose name begins so."""
        return [row for owner, name, row in self.all_rows if name.startswith(beginning) and process in (None, owner)]

    def row(self, beginning, process=None):
        [row] = self.rows(beginning, process)
        return row

    def text(self, beginning, process=None):
        return spelled(self.row(beginning, process))

    def events(self, beginning):
        return [event for row in self.rows(beginning) for event in flattened(row)]

    @property
    def marks(self):
        """In the order of time."""
        marks = [event for _, _, row in self.all_rows for event in row if event.is_mark]
        return sorted(marks, key=lambda mark: mark.begin)

    def marked_calls(self):
        calls = sorted(self.events("thread"), key=lambda call: call.end)
        return [(call.name, inner.name) for call in calls for inner in call.inside if inner.is_mark]
