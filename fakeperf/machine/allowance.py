"""Known mistakes that a run may make and still pass."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import NamedTuple

from fakeperf.core.errors import SettingError, unknown
from fakeperf.core.records import Violation
from fakeperf.core.rules import RULES
from fakeperf.machine.known_names import every_function, every_rule


class Allowance(NamedTuple):
    rule: str
    function: str

    @classmethod
    def parse(cls, text: object) -> "Allowance":
        if not isinstance(text, str):
            raise SettingError(f"allow takes RULE or RULE:FUNCTION, not {text!r}")
        rule, colon, function = (part.strip() for part in text.partition(":"))
        if rule.upper() not in RULES:
            _require_match("rule", rule.upper(), every_rule())
        if colon:
            _require_match("function", function, every_function())
        return cls(rule.upper(), function or "*")

    def covers(self, violation: Violation) -> bool:
        return fnmatchcase(violation.rule, self.rule) and fnmatchcase(violation.function, self.function)


def _require_match(kind: str, glob: str, known: Collection[str]) -> None:
    if glob not in known and not any(fnmatchcase(name, glob) for name in known):
        raise unknown(kind, glob, known)
