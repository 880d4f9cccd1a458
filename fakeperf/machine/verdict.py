"""Decides whether what happened in a test is a failure."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from types import TracebackType
from typing import Self

from fakeperf.core.errors import EmulatorError, FakeperfWarning, ViolationError, unknown
from fakeperf.core.log import Log
from fakeperf.core.records import Violation
from fakeperf.core.rules import ERROR, RULES, UNMATCHED
from fakeperf.machine.allowance import Allowance
from fakeperf.machine.known_names import every_rule

POLICIES = ("fail", "warn", "ignore")
LEFT_OPEN = ("-LEFT-OPEN", "-LEFT-LOCKED")
"""How the ids of the rules about what was never ended end."""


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
    def __init__(self, policy: str, allow: Sequence[Allowance], settle: Callable[[], None], after_call: int) -> None:
        if policy not in POLICIES:
            raise unknown("way to treat violations", str(policy), POLICIES)
        self.policy = policy
        self.allow = allow
        self.after_call = after_call
        """The last call before this test."""
        self.log = Log()
        self.crash: BaseException | None = None
        """The first that was raised as an EmulatorError."""
        self.expectations: list[Expectation] = []
        self.excused: Counter[int] = Counter()
        self.endings = ExitStack()
        """Closed once all of the test's violations are known."""
        self._settle = settle
        self.stopped: BaseException | None = None
        """Why the test did not run to its end."""

    def violations(self) -> list[Violation]:
        self._settle()
        violations = list(self.log.violations.values())
        for violation in violations:
            violation.allowed = any(allowance.covers(violation) for allowance in self.allow)
        return violations

    def expect(self, rule: str) -> Expectation:
        if rule not in RULES and rule not in every_rule():
            raise unknown("rule", rule, RULES)
        self.expectations.append(expectation := Expectation(rule, self))
        return expectation

    def unexpected(self) -> list[Violation]:
        expected = {expectation.rule for expectation in self.expectations}
        new = (v for v in self.violations() if v.count > self.excused[id(v)])
        return [v for v in new if v.rule not in expected and not v.allowed]

    def hand_over(self, test: "Verdict") -> None:
        """Let the next test fail for what a wider fixture or an import did, since they cannot fail themselves."""
        unexpected = set(map(id, self.unexpected()))
        for key in [key for key, violation in self.log.violations.items() if id(violation) in unexpected]:
            test.log.violations[key] = self.log.violations.pop(key)
            self.excused.pop(id(test.log.violations[key]), None)
        test.log.crash, self.log.crash = self.log.crash, None

    def judge(self, error: BaseException | None, *, final: bool) -> None:
        """Raise for what has not been judged yet; or, if the test has failed with `error`, add that to it.

        Only the `final` judgement can tell that something expected never came.
        """
        __tracebackhide__ = True
        stopped = self.stopped = self.stopped or (error if final else None)
        self._raise_crash()
        new = self.unexpected() if self.policy != "ignore" else []
        self.excused.update({id(violation): violation.count - self.excused[id(violation)] for violation in new})
        if error and not is_early_exit(error):
            for violation in new:
                error.add_note(violation.with_history())
            return
        awaited = self.expectations if final and not stopped else []
        seen = {violation.rule for violation in self.violations()} if awaited else set()
        failures = [f"expected {each.rule}, and it did not happen" for each in awaited if each.rule not in seen]
        for violation in filter(self._stands_alone, new):
            if violation.severity is ERROR and self.policy == "fail":
                failures.append(violation.with_history())
            else:
                file, line = violation.caller if isinstance(violation.caller, tuple) else ("fakeperf", 0)
                warnings.warn_explicit(str(violation), FakeperfWarning, file, line)
        if failures:
            raise ViolationError("\n".join(failures))

    def _stands_alone(self, violation: Violation) -> bool:
        """False for what only follows from a test that stopped early."""
        if self.stopped is None:
            return True
        left_behind = violation.rule.endswith((*LEFT_OPEN, "-LEAKED")) and violation.pid == os.getpid()
        failed = not is_early_exit(self.stopped)
        return not (violation.rule == UNMATCHED.id or (left_behind and failed))

    def _raise_crash(self) -> None:
        __tracebackhide__ = True
        crash, self.log.crash = self.log.crash, None
        if crash:
            self.crash = self.crash or crash
            raise EmulatorError("fakeperf failed while serving a call; please report this") from crash


def is_early_exit(error: BaseException) -> bool:
    """Whether it ends a test or a program without failing it, and so could hide a violation."""
    pytest, unittest = sys.modules.get("pytest"), sys.modules.get("unittest")
    skips = [
        *([pytest.skip.Exception, pytest.xfail.Exception] if pytest else []),
        *([unittest.SkipTest] if unittest else []),
    ]
    return isinstance(error, tuple(skips)) or (isinstance(error, SystemExit) and not error.code)
