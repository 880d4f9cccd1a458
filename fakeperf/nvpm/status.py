"""NVPM's results by name, since their numbers differ between the generations."""

from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import Rule
from fakeperf.nvpm.rules import RESULTS

_NEAREST = {
    **dict.fromkeys(
        (
            "ERROR_NOT_IN_EXPERIMENT",
            "ERROR_EXPERIMENT_RUNNING",
            "ERROR_NOT_IN_PASS",
            "ERROR_IN_PASS",
            "ERROR_NOT_IN_OBJECT",
            "ERROR_IN_OBJECT",
        ),
        "ERROR_STATE_MACHINE",
    ),
    "WARNING_DUPLICATE": "OK",
    "WARNING_ENDED_EARLY": "OK",
    "ERROR_GPU_UNSUPPORTED": "FAILURE",
}
"""What a generation answers where it lacks a result."""


def code(call: Call, result: str) -> int:
    statuses = call.surface.statuses
    return statuses[f"NVPM_{result if f'NVPM_{result}' in statuses else _NEAREST[result]}"]


def answer(call: Call, result: str) -> Answer:
    """Raise this for an ordinary "no"."""
    return Answer(code(call, result))


def refuse(call: Call, rule: Rule, message: str) -> Answer:
    """Raise this for a mistake that has a result of its own."""
    return call.refuse(rule, code(call, RESULTS[rule]), message)
