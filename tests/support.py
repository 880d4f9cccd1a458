"""Helpers that several test modules share."""


def rules(machine):
    """The ids of the rules broken so far, in order."""
    return [violation.rule for violation in machine.violations]


def status(params):
    """An NVPW call's status without its prefix."""
    return params.status.removeprefix("NVPA_STATUS_")
