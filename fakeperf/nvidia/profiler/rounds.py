"""A round: every pass of a config at every nesting level, with the level as the inner loop."""

from typing import NamedTuple

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.driver.guess import Guess, Reading
from fakeperf.driver.ranges import Pushes, spell
from fakeperf.driver.rules import GUESSED, SUBMIT_ADVICE
from fakeperf.driver.tallies import compare_passes
from fakeperf.nvidia.images import Config
from fakeperf.nvidia.profiler import rules


class Position(NamedTuple):
    pass_index: int
    level: int


class Plan(NamedTuple):
    """What SetConfig was given."""

    config: Config
    config_address: int
    first_level: int
    levels: int
    asked: Position
    resumable: bool
    """Whether the round starts at `asked`, as application replay needs."""


def caveat(*guesses: Guess) -> str:
    """What a finding about these passes' ranges rests on, if on any guess."""
    unsure = [
        guess.doubt or "not every recorded command buffer need have run" for guess in guesses if not guess.certain
    ]
    return f"{unsure[0]}; {SUBMIT_ADVICE}" if unsure else ""


class Rounds:
    """How far a plan's current round has come."""

    def __init__(self, call: Call, plan: Plan) -> None:
        self.config, self.config_address, first_level, levels, asked, resumable = plan
        self._plan = plan
        first = max(first_level, 1)
        self.levels = range(first, first + max(levels, 1))
        self.start = self.position = Position(0, first)
        self._first_pass: tuple[Position, Reading] | None = None
        self._doubt = ""
        self._all_in_doubt = True

        if not first_level or not levels:
            message = f"was given minNestingLevel {first_level} and numNestingLevels {levels}"
            call.flag(rules.BAD_POSITION, message)
        elif not resumable and not asked.level:
            call.flag(rules.TARGET_LEVEL_UNSET, "was given targetNestingLevel 0")
        elif asked.level not in self.levels:
            message = f"was given targetNestingLevel {asked.level}, outside levels {first} to {self.levels[-1]}"
            call.flag(rules.BAD_POSITION, message)
        elif asked.pass_index >= len(self.config.passes):
            message = f"was given passIndex {asked.pass_index} for a config of {len(self.config.passes)} passes"
            call.flag(rules.BAD_POSITION, message)
        elif resumable:
            self.position = asked

    @property
    def under_way(self) -> bool:
        """Whether this session has run a part of the current round."""
        return self._first_pass is not None

    def is_resumed_by(self, plan: Plan) -> bool:
        """Whether a plan only repeats this one, from where it has come to."""
        same = plan._replace(asked=self._plan.asked, config_address=self.config_address) == self._plan
        return self.under_way and plan.resumable and same and plan.asked == self.position

    def finish_pass(self, call: Call, reading: Reading) -> bool:
        """Move on to the next pass. True if that ended the round."""
        self._first_pass, guess = self._first_pass or (self.position, reading), reading.guess
        position, first = self._first_pass
        if reading.pushes is not first.pushes and (now := self._profiled(reading)) != (then := self._profiled(first)):
            message = self._difference(now, position, then)
            call.flag(rules.RANGES_DIFFER, message, guess=caveat(guess, first.guess))
        elif first.tallies is not None and reading.tallies is not None:
            compare_passes(call, first.tallies, reading.tallies)
        # A pass that is beyond doubt bears out the guesses about those before it.
        self._doubt = guess.doubt or ("" if self._all_in_doubt else self._doubt)
        self._all_in_doubt &= bool(guess.doubt)
        index, level = self.position
        self.position = Position(index, level + 1) if level + 1 in self.levels else Position(index + 1, self.levels[0])
        if self.position.pass_index < len(self.config.passes):
            return False
        self.position, self._first_pass = self.start, None
        self.report_doubt(call)
        return True

    def report_doubt(self, call: Call) -> None:
        """For the passes so far, once no more of their round will come."""
        if self._doubt:
            call.flag(GUESSED, f"has values that rest on a guess: {self._doubt}")
        self._doubt, self._all_in_doubt = "", True

    def _profiled(self, reading: Reading) -> Pushes:
        return {path: count for path, count in reading.pushes.items() if len(path) in self.levels}

    def _difference(self, now: Pushes, earlier_position: Position, earlier: Pushes) -> str:
        path = next(path for path in (*earlier, *now) if now.get(path) != earlier.get(path))
        return (
            f"ended pass {self.position.pass_index} at level {self.position.level} with {now.get(path, 0)} of "
            f"{quote(spell(path))}, where pass {earlier_position.pass_index} at level {earlier_position.level} "
            f"had {earlier.get(path, 0)}"
        )
