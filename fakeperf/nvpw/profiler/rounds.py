"""A round: every pass of a config at every nesting level, with the level as the inner loop."""

from typing import NamedTuple

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.model.ranges import Pushes, spell
from fakeperf.nvpw.images import Config
from fakeperf.nvpw.params import Params
from fakeperf.nvpw.profiler import rules


class Position(NamedTuple):
    pass_index: int
    level: int


class Rounds:
    """What SetConfig set, and how far its current round has come."""

    def __init__(self, call: Call, p: Params, config: Config, resumable: bool) -> None:
        """A `resumable` round starts at the given pass and level, as application replay needs."""
        self.config = config
        self.config_address: int = p.pConfig
        first = max(p.minNestingLevel, 1)
        self.levels = range(first, first + max(p.numNestingLevels, 1))
        self.start = self.position = Position(0, first)
        self._first_pass: tuple[Position, Pushes] | None = None

        asked = Position(p.passIndex, p.targetNestingLevel)
        if not p.minNestingLevel or not p.numNestingLevels:
            message = f"was given minNestingLevel {p.minNestingLevel} and numNestingLevels {p.numNestingLevels}"
            call.flag(rules.BAD_POSITION, message)
        elif not resumable and not asked.level:
            call.flag(rules.TARGET_LEVEL_UNSET, "was given targetNestingLevel 0")
        elif asked.level not in self.levels:
            message = f"was given targetNestingLevel {asked.level}, outside levels {first} to {self.levels[-1]}"
            call.flag(rules.BAD_POSITION, message)
        elif asked.pass_index >= len(config.passes):
            message = f"was given passIndex {asked.pass_index} for a config of {len(config.passes)} passes"
            call.flag(rules.BAD_POSITION, message)
        elif resumable:
            self.position = asked

    @property
    def under_way(self) -> bool:
        """Whether this session has run a part of the current round."""
        return self._first_pass is not None

    def finish_pass(self, call: Call, pushes: Pushes) -> bool:
        """Move on to the next pass. True if that ended the round."""
        profiled = {path: count for path, count in pushes.items() if len(path) in self.levels}
        if self._first_pass is None:
            self._first_pass = (self.position, profiled)
        elif profiled != self._first_pass[1]:
            call.flag(rules.RANGES_DIFFER, self._difference(profiled, *self._first_pass))
        index, level = self.position
        self.position = Position(index, level + 1) if level + 1 in self.levels else Position(index + 1, self.levels[0])
        if self.position.pass_index < len(self.config.passes):
            return False
        self.position, self._first_pass = self.start, None
        return True

    def _difference(self, now: Pushes, earlier_position: Position, earlier: Pushes) -> str:
        path = next(path for path in (*earlier, *now) if now.get(path) != earlier.get(path))
        return (
            f"ended pass {self.position.pass_index} at level {self.position.level} with {now.get(path, 0)} of "
            f"{quote(spell(path))}, where pass {earlier_position.pass_index} at level {earlier_position.level} "
            f"had {earlier.get(path, 0)}"
        )
