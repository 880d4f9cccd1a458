"""Finds the ranges that a pass went without, and what became of their command buffers.

Clients record ranges whether or not anything profiles them, and record frames ahead. So a buffer is a suspect only if
it has a range whose name the pass lacks, and is blamed only if it was plainly meant for that pass.
"""

from collections.abc import Iterable
from typing import NamedTuple

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.driver import rules
from fakeperf.driver.commands import Commands, Submission
from fakeperf.driver.gpu import Gpu

_NOT_MEANT = "the pass had other ranges, and these may not be meant for it"


class _Suspect(NamedTuple):
    commands: Commands
    name: str
    """Of a range that the pass lacked."""
    empty_pass: bool
    recorded_for_it: bool


class Strays:
    """For one queue, during one session."""

    def __init__(self, queue: int, call_number: int) -> None:
        self._queue = queue
        self._since = call_number
        """The end of the last pass, or else the start of the session."""
        self._between_passes: dict[int, Commands] = {}
        """Only the latest of each buffer, since no pass may come for a long time."""
        self._in_pass: dict[Commands, None] = {}
        self._ran: set[Commands] = set()
        self._suspects: dict[frozenset[str], _Suspect] = {}
        """Those that could still be submitted, by their names. Frames in flight share those."""

    def touch(self, commands: Commands, *, in_pass: bool) -> None:
        """It was given a range, or was submitted."""
        if in_pass:
            self._in_pass[commands] = None
        else:
            self._between_passes[commands.buffer] = commands

    def submitted(self, call: Call, commands: Commands, submission: Submission) -> None:
        """For a buffer with ranges, on any queue."""
        if submission.in_pass and submission.queue == self._queue:
            self._ran.add(commands)
        if suspect := self._suspects.pop(frozenset(commands.first_pushes), None):
            if suspect.commands.discarded:
                self._blame(call, suspect, None)
            elif not submission.in_pass or (suspect.empty_pass and suspect.recorded_for_it):
                self._blame(call, suspect, submission)

    def end_pass(self, call: Call, began: int, gpu: Gpu, others: list[Gpu], alive: Iterable[Commands]) -> None:
        """`others` are the GPUs of other sessions. `alive` is read only if the pass was empty."""
        had = {name for commands in self._ran for name in commands.first_pushes}
        records_ahead = any(_first_push(commands) < began for commands in self._ran)
        candidates = [*(() if had else alive), *self._between_passes.values(), *self._in_pass]
        found: dict[frozenset[str], _Suspect] = {}
        # Of alike buffers, the one that was touched last.
        for commands in candidates:
            lacking = next((name for name in commands.first_pushes if name not in had), None)
            submission = self._recent(commands)
            if lacking is not None and commands.gpu not in others and not (submission and submission.in_pass):
                for_it = commands.gpu is gpu and _first_push(commands) > began and not records_ahead
                found[frozenset(commands.first_pushes)] = _Suspect(commands, lacking, not had, for_it)
        for names, suspect in found.items():
            if submission := self._recent(suspect.commands):
                self._blame(call, suspect, submission)
            else:
                self._suspects.setdefault(names, suspect)
        for names in [names for names, suspect in self._suspects.items() if suspect.commands.discarded]:
            self._blame(call, self._suspects.pop(names), None)
        self.drop_pass()
        self._since, self._between_passes = call.number, {}

    def drop_pass(self) -> None:
        self._in_pass, self._ran = {}, set()

    def end_session(self, call: Call) -> None:
        for suspect in self._suspects.values():
            self._blame(call, suspect, None)

    def _recent(self, commands: Commands) -> Submission | None:
        submission = commands.submission
        return submission if submission and submission.origin.number > self._since else None

    def _blame(self, call: Call, suspect: _Suspect, submission: Submission | None) -> None:
        is_sure = suspect.empty_pass or suspect.recorded_for_it
        if submission is None:
            rule, fate = rules.NEVER_SUBMITTED, "was not submitted"
        elif submission.queue == self._queue:
            rule, fate = rules.OUTSIDE_PASS, f"was submitted outside that pass, in {submission.origin}"
        else:
            # An engine marks the work of all its queues, and profiles one.
            rule, is_sure = rules.WRONG_QUEUE, suspect.empty_pass
            fate = f"went to the queue {submission.queue:#x}, not {self._queue:#x}, in {submission.origin}"
        commands, name = suspect.commands, suspect.name
        pushed = f"{quote(name)}, pushed by {commands.first_pushes[name]}"
        message = f"found that a pass went without {pushed}: its command buffer {commands.buffer:#x} {fate}"
        call.flag(rule, message, guess="" if is_sure else _NOT_MEANT)


def _first_push(commands: Commands) -> int:
    return next(iter(commands.first_pushes.values())).number
