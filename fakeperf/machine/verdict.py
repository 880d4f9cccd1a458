"""Decides whether what happened in a test is a failure."""

import warnings
from collections import Counter
from collections.abc import Callable
from types import TracebackType
from typing import Self

from fakeperf.core.errors import EmulatorError, FakeperfWarning, ViolationError, unknown
from fakeperf.core.log import Log
from fakeperf.core.records import Violation
from fakeperf.core.rules import ERROR, RULES

POLICIES = ("fail", "warn", "ignore")


class Expectation:
    """By itself it covers the whole test. As a `with` block, it covers only the block, and is checked at its end."""

    def __init__(self, rule: str, verdict: "Verdict") -> None:
        self.rule = rule
        self._verdict = verdict
        self._before: Counter[int] = Counter()
        self.violations: list[Violation] = []
        """After the block: what it caught."""

    def __enter__(self) -> Self:
        self._verdict.expectations.remove(self)
        self._before = Counter({id(violation): violation.count for violation in self._verdict.violations()})
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        __tracebackhide__ = True
        new = [violation for violation in self._verdict.violations() if violation.count > self._before[id(violation)]]
        self.violations = [violation for violation in new if violation.rule == self.rule]
        for violation in self.violations:
            self._verdict.excused[id(violation)] += violation.count - self._before[id(violation)]
        if not self.violations and kind is None:
            raise ViolationError(
                "\n".join([f"expected {self.rule} in this block, and it did not happen", *map(str, new)])
            )


class Verdict:
    def __init__(self, policy: str, settle: Callable[[], None], after_call: int) -> None:
        if policy not in POLICIES:
            raise unknown("way to treat violations", str(policy), POLICIES)
        self.policy = policy
        self.after_call = after_call
        """The last call before this test."""
        self.log = Log()
        self.expectations: list[Expectation] = []
        self.excused: Counter[int] = Counter()
        self._settle = settle

    def violations(self) -> list[Violation]:
        self._settle()
        return list(self.log.violations.values())

    def expect(self, rule: str) -> Expectation:
        if rule not in RULES:
            raise unknown("rule", rule, RULES)
        self.expectations.append(expectation := Expectation(rule, self))
        return expectation

    def unexpected(self) -> list[Violation]:
        expected = {expectation.rule for expectation in self.expectations}
        return [v for v in self.violations() if v.rule not in expected and v.count > self.excused[id(v)]]

    def hand_over(self, test: "Verdict") -> None:
        """Let the next test fail for what a wider fixture or an import did, since they cannot fail themselves."""
        unexpected = set(map(id, self.unexpected()))
        for key in [key for key, violation in self.log.violations.items() if id(violation) in unexpected]:
            test.log.violations[key] = self.log.violations.pop(key)
            self.excused.pop(id(test.log.violations[key]), None)
        test.log.crash, self.log.crash = self.log.crash, None

    def enforce(self) -> None:
        __tracebackhide__ = True
        if isinstance(self.log.crash, Exception):
            raise EmulatorError("fakeperf failed while serving a call; please report this") from self.log.crash
        if self.log.crash:
            raise self.log.crash
        seen = {violation.rule for violation in self.violations()}
        failures = [f"expected {e.rule}, and it did not happen" for e in self.expectations if e.rule not in seen]
        for violation in self.unexpected() if self.policy != "ignore" else ():
            if violation.severity is ERROR and self.policy == "fail":
                failures.append(violation.with_history())
            else:
                file, line = violation.caller if isinstance(violation.caller, tuple) else ("fakeperf", 0)
                warnings.warn_explicit(str(violation), FakeperfWarning, file, line)
        if failures:
            raise ViolationError("\n".join(failures))

    def conclude(self, error: BaseException | None) -> None:
        """Enforce; or, if the test has already failed with `error`, add to it what may explain it."""
        __tracebackhide__ = True
        if error is None or self.log.crash:
            self.enforce()
        elif self.policy != "ignore":
            for violation in self.unexpected():
                error.add_note(violation.with_history())
