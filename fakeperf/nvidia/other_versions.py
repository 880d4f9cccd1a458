"""Names that the chosen version lacks and another knows, which the real library would only refuse."""

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.core.rules import MEASURED, WARNING, Rule
from fakeperf.nvidia.catalog import Chip, Family, shipped_chips

OTHER_VERSION = Rule(
    "NVPW-OTHER-VERSION", WARNING, MEASURED,
    "A chip, metric or raw counter was named that only another version of the library knows.",
    "The real library refuses it as it does any unknown name.",
    "Choose that version with the nvpw setting, or use a name that this one has.",
)  # fmt: skip


def _in_words(chips: list[Chip]) -> str:
    return " and ".join(chip.catalog for chip in chips)


def _others(chip: Chip) -> list[Chip]:
    return [other for other in shipped_chips(chip.name) if other is not chip]


def versions_with_metric(chip: Chip, family: Family, name: str) -> str:
    """Nothing if `chip` has the base name itself."""
    if chip.metrics(family).find(name):
        return ""
    return _in_words([each for each in _others(chip) if each.has_evaluator(family) and each.metrics(family).find(name)])


def versions_with_raw_counter(chip: Chip, name: str) -> str:
    return _in_words([each for each in _others(chip) if any(name in each.raw_counters(family) for family in Family)])


def note_unknown_chip(call: Call, name: str) -> None:
    if others := _in_words(shipped_chips(name)):
        call.flag(OTHER_VERSION, f"met the chip {quote(name)}, which is known only to {others}")


def note_unknown_metric(call: Call, chip: Chip, family: Family, name: str) -> None:
    if others := versions_with_metric(chip, family, name):
        call.flag(OTHER_VERSION, f"was given {quote(name)}, which on {chip.name} is known only to {others}")
