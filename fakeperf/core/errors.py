"""What fakeperf raises to the author of a test."""

import json
from collections.abc import Collection, Iterable


class SettingError(ValueError):
    """A device, fault, pin or other setting that cannot be used."""


class ViolationError(AssertionError):
    """The client broke a rule, or did not break one that the test expected."""


class FakeperfWarning(UserWarning):
    """A violation that fails nothing, or a sign that the client is not reaching fakeperf."""


class EmulatorError(Exception):
    """fakeperf itself failed while serving a call. The cause holds the traceback."""


def quote(text: str) -> str:
    """Someone's text in double quotes, with anything that a terminal would act on escaped."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def printable(text: str) -> str:
    """Someone's text, quoted if a terminal would act on it."""
    return text if text.isprintable() else quote(text)


def spelled(kind: str, name: object, known: Collection[str]) -> str:
    """The one of `known` that `name` is, in any letter case."""
    for candidate in known:
        if isinstance(name, str) and candidate.casefold() == name.casefold():
            return candidate
    raise unknown(kind, str(name), known)


def unknown(kind: str, name: str, known: Iterable[str]) -> SettingError:
    """The error for a name that is not among `known`, with the nearest that is."""
    import difflib  # Slow to import, and only errors need it.

    by_folded = {candidate.casefold(): candidate for candidate in known}
    # A metric that lacks only its suffix is nearer than any other spelling.
    completed = [candidate for candidate in by_folded if candidate.startswith(f"{name.casefold()}.")]
    nearest = difflib.get_close_matches(name.casefold(), completed or by_folded, n=1, cutoff=0)
    library, _, rest = name.casefold().partition("_")
    if nearest and name[: len(library)].isupper() and not nearest[0].startswith(f"{library}_"):
        # NVPW_EndSession is an NVPW name with its middle left out, however like GPA's it looks.
        by_ending = {each.rpartition("_")[2]: each for each in sorted(by_folded) if each.startswith(f"{library}_")}
        nearest = [by_ending[ending] for ending in difflib.get_close_matches(rest, by_ending, n=1)] or nearest
    hint = f"; the nearest is {quote(by_folded[nearest[0]])}" if nearest else ""
    return SettingError(f"unknown {kind} {quote(name)}{hint}")
