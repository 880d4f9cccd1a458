"""What both kinds of config keep: the passes so far, and the image made from them."""

from collections.abc import Sequence

from fakeperf.core.call import Call
from fakeperf.nvpw import rules as shared_rules
from fakeperf.nvpw.catalog import PLACEHOLDER, Activity, Chip, Family, RawCounters
from fakeperf.nvpw.catalog.scheduler import Constraints, Passes, members
from fakeperf.nvpw.config import rules
from fakeperf.nvpw.images import Config, copy_out
from fakeperf.nvpw.params import Params
from fakeperf.nvpw.status import Status


def chosen_activity(call: Call, p: Params, accepted: Sequence[Activity]) -> Activity:
    if p.activityKind not in accepted:
        raise call.refuse(shared_rules.BAD_VALUE, Status.INVALID_ARGUMENT, f"was given activityKind {p.activityKind}")
    return Activity(p.activityKind)


class Schedule:
    def __init__(self, chip: Chip, family: Family, activity: Activity, *, sampled: bool) -> None:
        self.chip, self.family, self.activity, self.sampled = chip, family, activity, sampled
        self.ended: Passes = ()
        """The passes of the groups that were ended. Later groups never share them."""
        self.open: Passes = ()
        self._generated: Passes = ()
        self._image: bytes | None = None

    @property
    def raw(self) -> RawCounters:
        return self.chip.raw_counters(self.family)

    @property
    def constraints(self) -> Constraints:
        return self.chip.constraints(self.family, sampled=self.sampled)

    def first_unknown(self, names: Sequence[str]) -> str | None:
        raw = self.raw
        return next((name for name in names if name not in raw), None)

    def placed(self, names: Sequence[str]) -> Passes:
        """What the open passes would be with these raw counters added."""
        return self.constraints.place(self.open, map(self.raw.position, names))

    def count(self, open_passes: Passes) -> int:
        """The passes in all, were these the open ones."""
        return max(1, len(self.ended) + len(open_passes))

    def generate(self) -> None:
        self._generated = self.ended + self.open
        names = self.raw.names
        first, *rest = [tuple(names[at] for at in members(taken.counters)) for taken in self._generated] or [()]
        # The first pass of a real image lists the placeholder, whether or not it was added.
        self._image = Config(self.chip.name, self.family, self.activity, ((PLACEHOLDER, *first), *rest)).to_bytes()

    def serve_image(self, call: Call, p: Params, status_if_none: int) -> None:
        if self._image is None:
            raise call.refuse(rules.NOT_GENERATED, status_if_none, "came before GenerateConfigImage")
        if self._generated != self.ended + self.open:
            call.flag(rules.IMAGE_OUTDATED, "gave the image of the config as it was at the last GenerateConfigImage")
        copy_out(call, p, self._image)
